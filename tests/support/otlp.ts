import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { JsonTraceSerializer, ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import { toSpans } from "./history.ts";

export const PROTOBUF = "application/x-protobuf";
export const asProtobuf = (entries) => Buffer.from(ProtobufTraceSerializer.serializeRequest(toSpans(entries)));
export const asJson = (entries) => Buffer.from(JsonTraceSerializer.serializeRequest(toSpans(entries)));

export async function post(url, body, type = PROTOBUF, headers = {}) {
  const response = await fetch(`${url}/v1/traces`, {
    method: "POST",
    body,
    duplex: "half",
    headers: { "content-type": type, ...headers },
  });
  return { status: response.status, headers: response.headers, body: Buffer.from(await response.arrayBuffer()) };
}

export function selfSigned(folder) {
  const [keyFile, certFile] = [`${folder}/key.pem`, `${folder}/cert.pem`];
  const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"];
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", keyFile];
  execFileSync("openssl", ["req", "-x509", ...key, "-days", "2", "-out", certFile, ...subject], { stdio: "ignore" });
  return { keyFile, certFile, tls: { key: readFileSync(keyFile), cert: readFileSync(certFile) } };
}

/** Somebody else's backend. `answer` gives `{ status, body, delayMs }`, and may be replaced as the test goes on. */
export async function startBackend({ tls, answer = () => ({}) } = {}) {
  const backend = { requests: [], answer };
  const handle = async (request, response) => {
    const raw = await buffer(request).catch(() => undefined);
    if (!raw) return;
    const body = request.headers["content-encoding"] === "gzip" ? gunzipSync(raw) : raw;
    const { status = 200, body: reply = "", delayMs = 0 } = backend.answer(body);
    await sleep(delayMs, undefined, { ref: false });
    if (status === 200) backend.requests.push({ path: request.url, headers: request.headers, body });
    response.writeHead(status, { "content-type": request.headers["content-type"] }).end(reply);
  };
  const server = tls ? createTlsServer(tls, handle) : createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const resources = () => backend.requests.flatMap(({ body }) => JSON.parse(body).resourceSpans);
  return Object.assign(backend, {
    url: `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`,
    resources,
    spans: () => resources().flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans)),
    close: () => server.close().closeAllConnections(),
  });
}

export const attributesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
