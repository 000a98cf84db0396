import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { WebSocketServer } from "ws";
import { PRICES } from "../../../collector/demo/agent-folder.ts";
import { piMachine } from "../machine.ts";
import { write } from "../process.ts";
import { RESPONSE_EVENTS } from "./dialects.ts";

/** Steps of a script, beside the errors `{ status, headers, body }`. An empty script gives good replies. */
export const GOOD = {};
export const CUT = { cut: true };
/** Closes a websocket before any event, which makes pi fall back to SSE. */
export const CLOSED = { closeCode: 1011 };

/** Gives pi the time to read what was sent, since a reset would discard it. */
const READING_MS = 100;

async function answerOverHttp(dialect, { status, headers, body, cut }, response) {
  if (status) {
    response.writeHead(status, { "content-type": "application/json", ...headers });
    return response.end(typeof body === "string" ? body : JSON.stringify(body));
  }
  response.writeHead(200, { "content-type": dialect.contentType ?? "text/event-stream" }).write(dialect.opening);
  return cut ? sleep(READING_MS).then(() => response.destroy()) : response.end(dialect.closing);
}

async function answerOverSocket({ status, headers, body, cut, closeCode }, socket) {
  const send = (event) => socket.send(JSON.stringify(event));
  if (closeCode) return socket.close(closeCode);
  if (status) return send({ type: "error", status, headers, ...body });
  RESPONSE_EVENTS.opening.forEach(send);
  return cut ? sleep(READING_MS).then(() => socket.terminate()) : RESPONSE_EVENTS.closing.forEach(send);
}

/** When its script is empty, it asks `judge`, which is given the body and returns an error or nothing. */
export async function startServer(dialect) {
  const provider = { script: [], requests: [], judge: () => undefined };
  const nextStep = (bytes) => {
    const body = String(bytes);
    const step = provider.script.shift() ?? provider.judge(body) ?? GOOD;
    provider.requests.push({ atMs: Date.now(), body, status: step.status ?? 200 });
    return step;
  };
  const server = createServer(async (request, response) => {
    await answerOverHttp(dialect, nextStep(await buffer(request)), response);
  });
  if (dialect.websocket) {
    new WebSocketServer({ server }).on("connection", (socket) => {
      socket.on("message", (bytes) => answerOverSocket(nextStep(bytes), socket));
    });
  }
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(provider, { url: `http://127.0.0.1:${server.address().port}` });
}

/** A machine whose pi reaches a scripted provider through one of its adapters. */
export async function adapterMachine(dialect, modelFields = {}, { settings, env } = {}) {
  const m = await piMachine([], { settings: { ...dialect.settings, ...settings }, env: { ...dialect.env, ...env } });
  const provider = await startServer(dialect);
  const models = [{ id: "coder-large", contextWindow: 200_000, maxTokens: 8192, cost: PRICES, ...modelFields }];
  const relay = { baseUrl: provider.url, api: dialect.api, apiKey: dialect.apiKey ?? "none", models };
  write(join(m.folder, "models.json"), { providers: { relay } });
  return { ...m, provider };
}
