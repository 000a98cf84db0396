// Records tasks whose every reply is scripted, as pi with its default retries would have run them.
import { addEntry, noRecords } from "../../core/recording/records.ts";
import { TaskRecorder } from "../../core/recording/task-recorder.ts";

export const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
export const NOON = Date.parse("2026-11-02T12:00:00Z");

const error = (error_class, reason, http_status, more = {}) => ({
  outcome: "error",
  error_class,
  reason,
  http_status,
  stage: "request",
  failure_kind: "unknown",
  verdict: "retryable",
  pi_action: "retry",
  confidence: "high",
  fingerprint: `1-${reason}`,
  error_text: `${http_status} ${reason}`,
  ...more,
});
const FINAL = { verdict: "stop", pi_action: "stop" };

export const GOOD = { outcome: "ok" };
export const DOWN = error("transient", "overloaded", 503);
export const THROTTLED = error("throttle", "rate-limit", 429);
export const OFFLINE = error("transient", "transport", null, { failure_kind: "transport" });
export const BAD_KEY = error("auth", "auth", 401, FINAL);
export const BAD_REQUEST = error("bad_request", "bad-request", 400, FINAL);
export const NO_MONEY = error("balance", "quota", 402, FINAL);
/** A cap that resets this long after the error, or that names no time. */
export const capped = (forMs = null) => error("cap", "quota", 429, { ...FINAL, retry_after_ms: forMs });

export function stories() {
  const records = noRecords();
  let lastId = 0;
  const id = (length) => (++lastId).toString(16).padStart(length, "0");

  /**
   * `replies` is a list, with good replies after its end, or a function of the time.
   * `finish` may replace the task's usual end. Each attempt takes a second.
   * An error that recovery carries on from names the next trigger in `dueRetry`, and may name a `pauseMs`.
   */
  function task(atMs, replies = [], { calls = 1, provider = "acme", model = "big", finish, ...labels } = {}) {
    const taskId = id(24);
    const start = { taskId, traceId: id(32), spanId: id(16), parentSpanId: null, atMs };
    const recorder = new TaskRecorder(
      { ...start, labels: { session_id: `session-${lastId}`, host: "laptop", source: "live", ...labels } },
      (entry) => addEntry(records, entry),
    );
    const script = Array.isArray(replies) && [...replies];
    let [nowMs, failed] = [atMs, false];
    for (let left = calls; left > 0 && !failed; ) {
      const reply = (script ? script.shift() : replies(nowMs)) ?? GOOD;
      const [retryNo, isError] = [recorder.nextRetryNo, reply.outcome === "error"];
      const retryable = reply.verdict === "retryable";
      const decision = isError ? (retryable ? (retryNo < 3 ? "retry" : "exhausted") : "not_retryable") : null;
      const seen = { attempt_id: id(24), span_id: id(16), startedAtMs: nowMs, duration_ms: SECOND, provider, model };
      const attempt = { ...seen, max_retries: 3, mode: "enforce", decision, ...reply };
      const { dueRetry = attempt.decision === "retry" ? "native" : undefined } = reply;
      recorder.addAttempt({ ...attempt, dueRetry });
      nowMs += attempt.duration_ms + (dueRetry ? (reply.pauseMs ?? 2 ** (retryNo + 1) * SECOND) : 0);
      if (!isError) left--;
      failed = isError && !dueRetry;
    }
    if (finish) finish(recorder, nowMs);
    else recorder.finish(nowMs);
    return { taskId, endMs: nowMs, failed };
  }

  return { records, task };
}
