// What a provider is told and what we keep of its answer: neither may leak.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { failure, machine, piMachine, pluck } from "../support/machine.ts";
import { write } from "../support/process.ts";

const KEY = "relay-plum-7";
const REFUSED = failure(401, `Authentication failed: ${KEY} is not valid`);
const REFUSED_MASKED = '401: {"message":"Authentication failed: [masked] is not valid"}';

function setProvider({ folder }, id, fields) {
  const file = join(folder, "models.json");
  const models = JSON.parse(readFileSync(file, "utf8"));
  Object.assign(models.providers[id], fields);
  write(file, models);
}

/** The errors of the machine's sessions, as a store that never saw them live has them. */
async function imported(m) {
  const db = ["--db", join(machine().folder, "history.db")];
  await m.cli([...db, "import", ...m.sessionFiles()]);
  return m.sql("SELECT * FROM attempts WHERE outcome = 'error' ORDER BY started_at", ...db);
}

test("a key from auth.json is masked, live and on import", async () => {
  const m = await piMachine([REFUSED]);
  write(join(m.folder, "auth.json"), { relay: { type: "api_key", key: KEY } });
  await m.print();
  expect(pluck(await m.attempts(), "error_text")).toEqual([REFUSED_MASKED]);
  expect(pluck(await imported(m), "error_text")).toEqual([REFUSED_MASKED]);
});

test("a key from a command is masked, and the command runs no more often than with pi alone", async () => {
  const m = await piMachine([REFUSED, REFUSED]);
  setProvider(m, "relay", { apiKey: "!echo run >> runs; echo relay-plum-$((3 + 4))" });
  const runs = () => readFileSync(join(m.folder, "runs"), "utf8");
  await m.print({ extensions: [], args: ["--no-session"] });
  const alone = runs();
  await m.print();
  expect(pluck(await m.attempts(), "error_text")).toEqual([REFUSED_MASKED]);
  expect(runs()).toBe(alone + alone);
});

test("an earlier prompt, a tool call, a tool result and the project's instructions are masked, live and on import", async () => {
  const [prompt, line, rule] = [
    "Plan the launch of Heron in May",
    "ACME PAYS NINE MILLION FOR IT",
    "Never name the buyer of Heron",
  ];
  const command = `echo first; echo ${line.toLowerCase()} | tr a-z A-Z; echo last`;
  const m = await piMachine([{ command }, {}, failure(400, `Invalid: <${prompt}> <${command}> <${line}> <${rule}>`)]);
  write(join(m.folder, "AGENTS.md"), `# Rules\n\n${rule}.\n`);
  await m.print({}, prompt);
  await m.print({ args: ["--continue"] }, "Go on.");
  const expected = ['400: {"message":"Invalid: <[masked]> <[masked]> <[masked]> <[masked]>"}'];
  expect(pluck(await m.attempts(), "error_text").filter(Boolean)).toEqual(expected);
  expect(pluck(await imported(m), "error_text")).toEqual(expected);
});

/** An Anthropic-style provider that refuses with this explanation, which pi then shows as the whole error. */
async function startRefusingProvider(explanation) {
  const events = [
    { type: "message_start", message: { id: "m", usage: { input_tokens: 1 } } },
    { type: "message_delta", delta: { stop_reason: "refusal", stop_details: { explanation } }, usage: {} },
    { type: "message_stop" },
  ];
  const body = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
  const server = createServer((_request, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test("a refusal is known by its stop reason, live and on import, and the fallback never sees the conversation", async () => {
  const m = await piMachine([], { env: { PI_RETRACE_FALLBACK_MODELS: "relay/coder-large" } });
  const baseUrl = await startRefusingProvider("You do not have permission for this under the terms of service.");
  setProvider(m, "direct", { baseUrl });
  await m.print({ args: ["--model", "direct/coder-fast"] });
  expect(m.provider.requests).toEqual([]);
  expect(pluck([...(await m.attempts()), ...(await imported(m))], "error_class")).toEqual(["refusal", "refusal"]);
});

test.each([
  [403, "Request blocked by DLP policy", ["coder-fast"]],
  [403, "Invalid API key", ["coder-fast", "coder-large"]],
])("after a %i %j, the models that get the conversation are %j", async (status, message, models) => {
  const m = await piMachine([failure(status, message)], { env: { PI_RETRACE_FALLBACK_MODELS: "relay/coder-large" } });
  await m.print({ args: ["--model", "direct/coder-fast"] });
  expect(m.provider.requests.map(({ body }) => body.model)).toEqual(models);
});
