// Plays events that were recorded from real pi into the extension, on a fake clock, with no process and no build.
// tests/pi/recorded-events.test.ts makes the recordings, and fails when pi no longer sends them.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isContextOverflow } from "@earendil-works/pi-ai/utils/overflow";
import { isRetryableAssistantError } from "@earendil-works/pi-ai/utils/retry";
import { onTestFinished, vi } from "vitest";
import { PRICES } from "../../../collector/demo/agent-folder.ts";
import { decodeJson } from "../../../collector/ingest/otlp.ts";
import { pathsIn } from "../../../core/config/paths.ts";
import { register } from "../../../extension/index.ts";
import { fakeClock } from "../fake-clock.ts";
import { scratchFolder } from "../machine.ts";
import { filesIn, jsonLines, write } from "../process.ts";

const MODEL = { provider: "relay", id: "coder-large", baseUrl: "http://127.0.0.1/v1", cost: PRICES, input: ["text"] };

export const recordingPath = (scene) => join(import.meta.dirname, "events", `${scene}.jsonl`);

/** `retry` is pi's setting of that name. `settings` and `rules` are ours. With no UI, `notices` holds stderr. */
export function replayPi({ retry = {}, settings = {}, rules = [], hasUI = true, api = "openai-completions" } = {}) {
  const [agentFolder, clock, handlers] = [scratchFolder(), fakeClock(), new Map()];
  const [entries, notices, statuses] = [[], [], []];
  const paths = pathsIn(agentFolder);
  write(paths.settings, settings);
  write(paths.ruleFile, { version: 1, customRules: rules, effectiveRules: [] });
  let run = new AbortController();
  let lastReply: object;

  if (!hasUI) {
    const stderr = vi.spyOn(process.stderr, "write").mockImplementation((line) => notices.push(line.trimEnd()));
    onTestFinished(() => stderr.mockRestore());
  }

  const append = (entry) => entries.push({ ...entry, id: `entry-${entries.length}`, parentId: entries.at(-1)?.id });
  const ctx = {
    cwd: agentFolder,
    hasUI,
    model: { ...MODEL, api },
    modelRegistry: {
      find: () => MODEL,
      getAvailable: () => [MODEL],
      hasConfiguredAuth: () => true,
      isUsingOAuth: () => false,
    },
    sessionManager: {
      getSessionId: () => "session",
      getSessionFile: () => undefined,
      getEntry: (id) => entries.find((entry) => entry.id === id),
      getLeafId: () => entries.at(-1)?.id,
      getLeafEntry: () => entries.at(-1),
      getEntries: () => [...entries],
      buildSessionProjection: () => ({ messages: entries.flatMap(({ message }) => message ?? []) }),
      getBranch: () => [...entries],
    },
    ui: { notify: (text) => notices.push(text), setStatus: (_key, text) => statuses.push(text) },
    getContextUsage: () => ({ tokens: 1200 }),
    hasPendingMessages: () => false,
    get signal() {
      return run.signal;
    },
  };
  const pi = {
    on(type, handler) {
      handlers.set(type, [...(handlers.get(type) ?? []), handler]);
      return () =>
        handlers.set(
          type,
          handlers.get(type).filter((other) => other !== handler),
        );
    },
    registerCommand: () => {},
    getSettings: () => ({ retry }),
    appendEntry: (customType, data) => append({ type: "custom", customType, data }),
  };
  const predicates = { isContextOverflow, isRetryableAssistantError };
  register(pi, { predicates, version: "recorded", agentFolder, distFolder: agentFolder }, clock);

  /** As in pi, a handler's edit of a reply changes the one object that later events carry. */
  async function emit({ entries: added = [], ...event }) {
    added.forEach(append);
    if (event.type === "agent_start") run = new AbortController();
    if (event.compactionEntry) event.compactionEntry = entries.at(-1);
    if (event.type === "message_end") lastReply = event.message = { ...event.message, timestamp: clock.now() };
    if (event.type === "turn_end") Object.assign(event, { message: lastReply, entries: [] });
    for (const handler of handlers.get(event.type) ?? []) {
      const result = await clock.runUntil(handler(event, ctx));
      if (result?.message) Object.assign(event.message, result.message);
    }
  }

  /** Each record as it finally stands, in the order in which it was first written. */
  function recorded(kind, idColumn) {
    const lines = existsSync(paths.journal) ? filesIn(paths.journal).map((file) => readFileSync(file, "utf8")) : [];
    const records = lines.flatMap((text) => text.match(/.+/g) ?? []).flatMap((line) => decodeJson(line).records[kind]);
    return [...new Map(records.map((record) => [record[idColumn], record])).values()];
  }

  return {
    clock,
    ctx,
    notices,
    statuses,
    emit,
    abort: () => run.abort(),
    /**
     * `before` says what happens before each event of a type: a number of milliseconds pass, or a function runs. It gets
     * the event, which it may change, and how many of that type have come before. Time also passes while a handler waits.
     */
    async play(scene, before = {}) {
      await emit({ type: "session_start" });
      const counts = {};
      for (const event of jsonLines(recordingPath(scene))) {
        const step = before[event.type];
        counts[event.type] = (counts[event.type] ?? -1) + 1;
        const pauseMs = typeof step === "function" ? await step(event, counts[event.type]) : step;
        if (typeof pauseMs === "number") await clock.advance(pauseMs);
        await emit(event);
      }
    },
    tasks: () => recorded("tasks", "task_id"),
    attempts: () => recorded("attempts", "attempt_id"),
    failures: () => recorded("failures", "failure_id"),
  };
}
