import { reportedCost, usageOf } from "../../../extension/recording/cost.ts";
import { diagnosisOf, examine } from "../../../extension/recording/diagnose.ts";
import { attemptKey, derivedId, digest } from "../../../extension/recording/identity.ts";
import { outputLength, providerText, type Reply, textsOf } from "../../../extension/recording/messages.ts";
import type { Diagnosis, Entry } from "../../../extension/recording/records.ts";
import { type Observation, TaskRecorder } from "../../../extension/recording/task-recorder.ts";
import { shippedRules } from "../../../extension/rules/builtin/index.ts";
import type { Decision } from "../../../extension/rules/decide.ts";
import { hasMarker, RETRY_MARKER, STOP_MARKER } from "../../../extension/rules/markers.ts";
import type { Header, SessionEntry } from "./entries.ts";

/** The user's rules of today say nothing of what happened then. */
const RULES = shippedRules();
const UNKNOWN_SETTING = { max_retries: null, endpoint_host: null, pi_version: null, mode: null };
/** A prompt is written to the file at once. One that took longer was waiting in pi's queue. */
const QUEUED_FOR_MS = 100;
/** An extension's message that comes later than this after the last reply found pi idle. */
const IDLE_AFTER_MS = 1000;
/** How pi's own tools, and its loop, end a result when the user stops them. */
const TOOL_ABORTED = /(?:Command|Operation) aborted\s*$/;

type EntryOf<T> = Extract<SessionEntry, { type: T }>;

/** What happened since the last reply. It decides how that reply ended, so an error waits here until it is known. */
interface Aftermath {
  reply: EntryOf<"reply">;
  error?: Observation & { diagnosis: Diagnosis };
  /** pi took the reply out of the context, which it does just before repeating it. */
  omitted: boolean;
  compaction?: EntryOf<"compaction">;
  input: boolean;
  extensionSpoke: boolean;
  abortedTools: string[];
}

/** Infers from a session file's entries what live events would have told the recorder. */
export class ImportedTask {
  readonly #header: Header;
  readonly #emit: (entry: Entry) => void;
  #startedAtMs?: number;
  #recorder?: TaskRecorder;
  #since?: Aftermath;
  #lastAtMs = 0;
  #cancelled = false;
  #noAttemptFollows = false;
  #prompt: unknown;
  #userMessageAtMs: number | null;

  constructor(header: Header, userMessageAtMs: number | null, emit: (entry: Entry) => void) {
    this.#header = header;
    this.#userMessageAtMs = userMessageAtMs;
    this.#emit = emit;
  }

  get userMessageAtMs(): number | null {
    return this.#userMessageAtMs;
  }

  /** Nothing in a file marks the end of a task. A message that was not queued during it starts the next. */
  isEndedBy(entry: SessionEntry): boolean {
    const since = this.#since;
    const stopped = this.#cancelled || since?.reply.reply.stopReason === "aborted";
    if (entry.type === "user") {
      if (!since || stopped) return true;
      const steeredInBackoff = since.omitted && entry.atMs - entry.sentAtMs >= QUEUED_FOR_MS;
      return entry.sentAtMs >= this.#lastAtMs && !steeredInBackoff;
    }
    if (entry.type === "reply") return stopped;
    const running = !since || since.omitted || since.input || since.reply.reply.stopReason === "toolUse";
    return entry.type === "extension message" && !running && entry.atMs - this.#lastAtMs > IDLE_AFTER_MS;
  }

  add(entry: SessionEntry): void {
    const since = this.#since;
    if (entry.type === "user") {
      this.#startedAtMs ??= entry.sentAtMs;
      this.#userMessageAtMs = entry.sentAtMs;
      this.#prompt = entry.content;
      if (since) since.input = true;
    } else if (entry.type === "no attempt follows") this.#noAttemptFollows = true;
    else if (entry.type === "reply") this.#addReply(entry);
    else if (!since) return;
    else if (entry.type === "tool result") this.#addToolResult(entry, since);
    else if (entry.type === "omission") since.omitted ||= entry.targetId === since.reply.id;
    else if (entry.type === "compaction") since.compaction = entry;
    else if (entry.type === "extension message") since.extensionSpoke = true;
  }

  /** `movedOn`: something else follows in the file. At its end, pi may still be at work. */
  close(movedOn: boolean): void {
    const since = this.#since;
    if (!since) return;
    const retryWasDue = this.#settle(since, false);
    if (retryWasDue && movedOn) this.#cancel(null, []);
    const midway = retryWasDue || since.input || since.reply.reply.stopReason === "toolUse";
    if (this.#cancelled || !midway) this.#recorder?.finish(this.#lastAtMs);
  }

  #addReply(entry: EntryOf<"reply">): void {
    const { reply, atMs } = entry;
    const since = this.#since;
    // After an abort in a tool, pi writes a message for a request that it never made.
    const empty = (reply.stopReason === "aborted" || reply.stopReason === "error") && outputLength(reply) === 0;
    if (empty && (this.#noAttemptFollows || since?.abortedTools.length)) {
      this.#lastAtMs = atMs;
      this.#cancel(atMs, since?.abortedTools ?? []);
      return;
    }
    if (since) this.#settle(since, true);

    const key = attemptKey(reply, this.#userMessageAtMs);
    this.#recorder ??= this.#startRecorder(key, reply.timestamp);
    const seen: Observation = {
      id: key,
      spanId: key.slice(16),
      key,
      startedAtMs: reply.timestamp,
      durationMs: atMs >= reply.timestamp ? atMs - reply.timestamp : null,
      provider: reply.provider,
      model: reply.model,
      outcome: reply.stopReason === "error" ? "error" : reply.stopReason === "aborted" ? "cancelled" : "ok",
      finishReason: reply.stopReason,
      usage: usageOf(reply),
      setting: UNKNOWN_SETTING,
    };
    this.#lastAtMs = atMs;
    this.#since = { reply: entry, omitted: false, input: false, extensionSpoke: false, abortedTools: [] };
    if (seen.outcome === "error") this.#since.error = { ...seen, diagnosis: this.#diagnose(reply, atMs) };
    else this.#recorder.addAttempt(seen);
    if (seen.outcome === "cancelled") this.#cancel(atMs, []);
  }

  #addToolResult({ toolCallId, name, failed, content, atMs }: EntryOf<"tool result">, since: Aftermath): void {
    this.#lastAtMs = atMs;
    if (!failed) return;
    const aborted = TOOL_ABORTED.test(textsOf(content).at(-1)?.slice(-40) ?? "");
    if (aborted) since.abortedTools.push(name);
    this.#recorder?.addToolFailure({ toolCallId, name, startedAtMs: since.reply.atMs, durationMs: null, aborted });
  }

  /** Tells the recorder how the last reply ended. Returns whether pi had set out to retry it. */
  #settle(since: Aftermath, anotherReply: boolean): boolean {
    const { error, omitted, compaction, reply } = since;
    const repeated = anotherReply && (omitted || !since.input);
    const compacted = repeated && compaction !== undefined && (error !== undefined || omitted);
    let decision: Decision | null = null;
    if (error) {
      const errorMessage = reply.reply.errorMessage ?? "";
      if (compacted || (!repeated && omitted && (compaction || error.diagnosis.verdict === "overflow")))
        decision = "compact";
      else if (repeated || omitted) decision = "retry";
      else if (hasMarker(errorMessage, STOP_MARKER)) decision = "stopped_by_rule";
      else if (this.#wasJustRetried(error.diagnosis)) decision = "exhausted";
      const byPi = decision === "retry" && (omitted || !since.extensionSpoke);
      const trigger = hasMarker(errorMessage, RETRY_MARKER) ? "marker" : "native";
      this.#recorder?.addAttempt({
        ...error,
        diagnosis: { ...error.diagnosis, decision },
        dueRetry: byPi ? trigger : undefined,
      });
    }
    if (compacted)
      this.#recorder?.noteCompaction(Math.max(0, compaction.atMs - reply.atMs), reportedCost(compaction.usage), true);
    if (since.input) this.#recorder?.noteInput();
    return decision === "retry";
  }

  /** pi retried this very error a moment ago, so only its budget can have stopped it now. */
  #wasJustRetried({ fingerprint }: Diagnosis): boolean {
    return this.#recorder?.dueRetry !== undefined && this.#recorder.lastAttempt?.fingerprint === fingerprint;
  }

  #cancel(confirmedAtMs: number | null, tools: string[]): void {
    this.#cancelled = true;
    this.#recorder?.noteCancellation({ requestedAtMs: null, confirmedAtMs, tools });
  }

  #diagnose(reply: Reply, atMs: number): Diagnosis {
    const sighting = {
      text: providerText(reply),
      atMs,
      diagnostics: reply.diagnostics,
      hadOutput: outputLength(reply) > 0,
    };
    return diagnosisOf(
      examine(sighting, reply, RULES, { trusted: true }),
      textsOf(this.#prompt).map((text) => text.trim()),
    );
  }

  /** Every id follows from the first attempt's key, so each copy of this task, in any file, gets the same ones. */
  #startRecorder(firstKey: string, firstReplyAtMs: number): TaskRecorder {
    const { sessionId, cwd, forkedAtMs } = this.#header;
    const atMs = Math.min(this.#startedAtMs ?? firstReplyAtMs, firstReplyAtMs);
    const ids = digest(`trace ${firstKey}`, 48);
    // The file may come from another system, with the other kind of slash.
    const project = cwd?.split(/[\\/]/).findLast(Boolean) ?? null;
    const start = {
      taskId: derivedId(atMs, firstKey),
      traceId: ids.slice(0, 32),
      spanId: ids.slice(32),
      parentSpanId: null,
      atMs,
      labels: { session_id: sessionId, project, team: null, host: null, source: "import" },
      copied: forkedAtMs !== null && atMs < forkedAtMs,
    };
    return new TaskRecorder(start, this.#emit);
  }
}
