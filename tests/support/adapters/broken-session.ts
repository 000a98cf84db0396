// Real pi on a session that an earlier pi, without pi-retrace, has left broken.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { until, write } from "../process.ts";
import { adapterMachine } from "./adapter-machine.ts";
import { MODEL_FIELDS, text, writer } from "./broken-histories.ts";
import { strictJudge } from "./strict-provider.ts";

export const [PROMPT, TOOL_OUTPUT] = ["Look at the page.", "The page is blank."];
export const FIXING = { PI_RETRACE_FIX_REQUESTS: "true" };

function writeSession(folder, messages) {
  const [id, timestamp] = [randomUUID(), new Date(messages[0].timestamp).toISOString()];
  const entries = [
    { type: "thinking_level_change", thinkingLevel: "medium" },
    ...messages.map((message) => ({ type: "message", message })),
  ].map((entry, index) => ({ ...entry, id: `e${index}`, parentId: index ? `e${index - 1}` : null, timestamp }));
  const file = join(folder, "sessions", "broken", `${id}.jsonl`);
  const lines = [{ type: "session", version: 3, id, timestamp, cwd: folder }, ...entries];
  write(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  return file;
}

export async function strictMachine(dialect, options) {
  const m = await adapterMachine(dialect, MODEL_FIELDS, options);
  const { provider } = m;
  return {
    ...m,
    statuses: () => provider.requests.map(({ status }) => status),
    bodies: () => provider.requests.map(({ body }) => body),
    /** Writes a session with these faults, and sets the provider up to refuse them. Returns the file. */
    breakSession(...faults) {
      const w = writer(dialect.api);
      const messages = [w.user(text(PROMPT)), ...faults.flatMap((fault) => fault.messages(w, text(TOOL_OUTPUT)))];
      provider.requests.length = 0;
      provider.judge = strictJudge(dialect.api, Object.assign({}, ...faults.map(({ rules }) => rules?.(dialect.api))));
      return writeSession(m.folder, messages);
    },
  };
}

/** Sends an RPC command, and waits for its response. */
export async function ask(pi, type, fields) {
  const answers = () => pi.of("response").filter(({ command }) => command === type);
  const before = answers().length;
  pi.send(type, fields);
  return until(() => answers()[before], `the response to ${type}`);
}
