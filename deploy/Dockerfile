FROM node:24-slim
WORKDIR /opt/pi-retrace
COPY . .
RUN npm ci --omit=dev && rm -rf .tools
USER node
EXPOSE 4318
ENTRYPOINT ["node", "dist/cli.js"]
CMD ["serve", "--host", "0.0.0.0"]
