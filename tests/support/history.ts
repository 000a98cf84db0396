// Makes up a history through the real recorder, for tests and benchmarks that need more tasks than pi can run.
import { readError } from "../../core/errors/provider-error.ts";
import { NO_USAGE } from "../../core/recording/cost.ts";
import { diagnose as diagnoseError } from "../../core/recording/diagnosis.ts";
import { addEntry, KINDS, noRecords } from "../../core/recording/records.ts";
import { TaskRecorder } from "../../core/recording/task-recorder.ts";
import { shippedRules } from "../../core/rules/builtin/index.ts";
import { classify } from "../../core/rules/classify.ts";
import { describeEntry } from "../../core/spans/describe.ts";
import { resourceFromEnvironment, spanMaker } from "../../core/spans/tracer.ts";

/** A small seeded generator (xorshift32). */
export function seeded(seed) {
  let state = Math.imul(seed, 2_654_435_761) | 1;
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state >>> 0;
  };
  return {
    chance: (probability) => next() / 2 ** 32 < probability,
    below: (limit) => next() % limit,
    pick: (options) => options[next() % options.length],
    hex: (length) =>
      Array.from({ length: Math.ceil(length / 8) }, () => next().toString(16).padStart(8, "0"))
        .join("")
        .slice(0, length),
  };
}

const RULES = shippedRules();
export function diagnose(text) {
  const error = readError({ text, atMs: 0, provider: null, model: null });
  return diagnoseError(error, classify(error, RULES), { secrets: [], request: [] });
}

const ERRORS = [
  ['529 {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}', "native"],
  ["503: Service unavailable", "native"],
  ['429: {"message":"Rate limit reached on tokens per minute. See billing."}', "marker"],
  ["unexpected EOF", "marker"],
  ["terminated: other side closed (UND_ERR_SOCKET)", "native"],
  ["502: Bad gateway", "provider"],
  ["400: prompt is too long", "compaction"],
  ['429: {"code":"1113","message":"Insufficient balance"}', "stopped_by_rule"],
  ['400: {"code":"E77","message":"Shard is rebalancing"}', "not_retryable"],
].map(([text, next]) => ({ diagnosis: diagnose(text), next }));

const MODELS = [
  ["anthropic", "claude-sonnet"],
  ["openai", "gpt-codex"],
  ["zai", "glm"],
  ["local", "qwen"],
];
const SETTING = { max_retries: 3, endpoint_host: "api.example.com", pi_version: "1.10.0", mode: "enforce" };

function recordTask(random, startMs, { errorRate, maxCalls, source }, emit) {
  const id = (atMs, length) => atMs.toString(16).padStart(12, "0") + random.hex(length);
  const labels = {
    session_id: `${startMs.toString(16).padStart(12, "0")}-${random.hex(8)}`,
    project: random.pick(["shop", "docs", "infra"]),
    team: random.pick(["core", "web", null]),
    host: `host-${random.below(5)}`,
    source,
  };
  const recorder = new TaskRecorder(
    {
      taskId: id(startMs, 12),
      traceId: random.hex(32),
      spanId: random.hex(16),
      parentSpanId: null,
      atMs: startMs,
      labels,
    },
    emit,
  );
  let nowMs = startMs;
  let [provider, model] = random.pick(MODELS);
  const attempt = (outcome, more = {}) => {
    const durationMs = 200 + random.below(4000);
    const priced = provider !== "local";
    const reports = outcome === "ok" || random.chance(0.2);
    const usage = reports
      ? {
          input_tokens: 1000,
          output_tokens: random.below(500),
          cache_read_tokens: 0,
          cache_write_tokens: 0,
          cost_usd: priced ? (1 + random.below(64)) / 1024 : null,
        }
      : NO_USAGE;
    const estimatedCostUsd = !reports && priced && random.chance(0.3) ? 1 / 256 : null;
    recorder.addAttempt({
      attempt_id: id(nowMs, 12),
      span_id: random.hex(16),
      attempt_key: id(nowMs, 20),
      startedAtMs: nowMs,
      duration_ms: durationMs,
      provider,
      model,
      outcome,
      finish_reason: "stop",
      ttft_ms: outcome === "ok" ? Math.floor(durationMs / 4) : null,
      ...usage,
      ...SETTING,
      estimated_cost_usd: outcome === "error" ? estimatedCostUsd : null,
      ...more,
    });
    nowMs += durationMs;
  };

  calls: for (let left = 1 + random.below(maxCalls); left > 0; left--) {
    if (random.chance(0.01)) [provider, model] = random.pick(MODELS);
    for (let rate = errorRate; random.chance(rate); rate = 0.5) {
      const { diagnosis, next } = random.pick(ERRORS);
      const retried = ["native", "marker", "provider"].includes(next);
      const decision = retried
        ? recorder.nextRetryNo < 3
          ? "retry"
          : "exhausted"
        : next === "compaction"
          ? "compact"
          : next;
      attempt("error", {
        ...diagnosis,
        decision,
        pi_action: next === "native" ? "retry" : "stop",
        dueRetry: decision === "retry" ? next : undefined,
      });
      if (decision !== "retry" && decision !== "compact") break calls;
      nowMs += 2000 + random.below(6000);
      if (decision === "compact") recorder.noteCompaction(1500, 1 / 32, true);
    }
    if (random.chance(0.01)) {
      attempt("cancelled");
      recorder.noteCancellation({ requestedAtMs: nowMs, confirmedAtMs: nowMs + 5, tools: [] });
      break;
    }
    attempt("ok");
    if (random.chance(0.04))
      recorder.addToolFailure({
        toolCallId: "call_0",
        name: random.pick(["bash", "edit"]),
        startedAtMs: nowMs,
        durationMs: 30,
        aborted: false,
      });
  }
  if (!random.chance(0.01)) recorder.finish(nowMs);
}

/** Yields each task's records, in order of time. About one task in a hundred is left unfinished. */
export function* eachTask({
  tasks,
  seed = 1,
  endMs = Date.parse("2026-11-20T00:00:00Z"),
  days = 60,
  errorRate = 0.15,
  maxCalls = 4,
  source = "live",
}) {
  const random = seeded(seed);
  for (let index = 0; index < tasks; index++) {
    const entries = [];
    const startMs = Math.floor(endMs - days * 86_400_000 * (1 - index / tasks));
    recordTask(random, startMs, { errorRate, maxCalls, source }, (entry) => entries.push(entry));
    yield entries;
  }
}

export function toRecords(entries) {
  const records = noRecords();
  for (const entry of entries) addEntry(records, entry);
  return records;
}

export const toEntries = (records) => KINDS.flatMap((kind) => records[kind].map((record) => ({ kind, record })));
export const history = (options) => toRecords([...eachTask(options)].flat());

const makeSpan = spanMaker(resourceFromEnvironment());
export const toSpans = (entries) => entries.map((entry) => makeSpan(describeEntry(entry)));

/** Writes a history of any size into a store, and returns the number of attempts. */
export async function fill(store, options, tasksOf = eachTask) {
  let [batch, attempts] = [[], 0];
  const flush = async () => {
    const records = toRecords(batch);
    [batch, attempts] = [[], attempts + records.attempts.length];
    await store.write(records);
  };
  for (const entries of tasksOf(options)) if (batch.push(...entries) >= 20_000) await flush();
  await flush();
  return attempts;
}
