import { Agent, request } from "node:http";
import { isolatedEnvironment } from "../../collector/demo/agent-folder.ts";
import { eachTask } from "../support/history.ts";
import { PROTOBUF } from "../support/otlp.ts";
import { CLI, startCollector } from "../support/process.ts";
import { SAY_PEAK, timed } from "./measure.ts";

export const BATCH_SPANS = 512;

export function batchesOf(count, options = {}) {
  const entries = [];
  for (const task of eachTask({ tasks: 1e6, ...options })) if (entries.push(...task) >= count * BATCH_SPANS) break;
  return Array.from({ length: count }, (_, index) => entries.slice(index * BATCH_SPANS, (index + 1) * BATCH_SPANS));
}

export const serve = (folder, db) =>
  startCollector(
    isolatedEnvironment(folder),
    ["--db", db, "serve", "--port", "0"],
    [process.execPath, ...SAY_PEAK, CLI],
  );

const agent = new Agent({ keepAlive: true });

/** Not `fetch`: the sender shares the machine with what it measures, so it must cost little. */
export function send(url, body) {
  return new Promise((resolve, reject) => {
    request(`${url}/v1/traces`, { agent, method: "POST", headers: { "content-type": PROTOBUF } }, (response) =>
      response.resume().statusCode === 200 ? resolve() : reject(new Error(`HTTP ${response.statusCode}`)),
    )
      .on("error", reject)
      .end(body);
  });
}

/** Spans a second that a new collector acknowledges, with what it printed. */
export async function ingestRate(folder, db, bodies, senders) {
  const collector = await serve(folder, db);
  const queue = bodies.values();
  const sendAll = async () => {
    for (const body of queue) await send(collector.url, body);
  };
  const ms = await timed(() => Promise.all(Array.from({ length: senders }, sendAll))).finally(() =>
    collector.stop("SIGTERM"),
  );
  return { rate: (1000 * bodies.length * BATCH_SPANS) / ms, output: collector.output() };
}
