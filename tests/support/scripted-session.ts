// Writes a session step by step through the real recorder, for tests that state their figures as literals.

import { digest } from "../../core/common/hash.ts";
import { isoTime } from "../../core/common/time.ts";
import { TaskRecorder } from "../../core/recording/task-recorder.ts";
import { diagnose, toRecords } from "./history.ts";

export const ERRORS = {
  overloaded: diagnose('529 {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}'),
  unavailable: diagnose("503: Service unavailable"),
  throttled: diagnose('429: {"message":"Rate limit reached for requests per minute"}'),
  eof: diagnose("unexpected EOF"),
  offline: diagnose("getaddrinfo ENOTFOUND api.example.com"),
  cap: diagnose('429: {"code":"1308","message":"Usage limit reached for 5 hour"}'),
  badKey: diagnose('401: {"type":"error","error":{"type":"authentication_error","message":"invalid x-api-key"}}'),
  overflow: diagnose("400: prompt is too long"),
};

/** What is recorded of an error, by what follows it. Any other word is taken as the decision itself. */
const RETRIED_BY = {
  native: { decision: "retry", pi_action: "retry", next_step: "retry", dueRetry: "native" },
  marker: { decision: "retry", pi_action: "stop", next_step: "retry", dueRetry: "marker" },
  provider: { decision: "retry", dueRetry: "provider" },
  recovery: { decision: "retry", pi_action: "retry", next_step: "wait", dueRetry: "recovery" },
  fallback: { decision: "retry", pi_action: "retry", next_step: "switch", dueRetry: "fallback" },
  exhausted: { decision: "exhausted", pi_action: "retry", next_step: "stop" },
};

/**
 * Every method returns the session, so a story reads as one chain:
 * `session("2026-11-01T10:00Z").fail(ERRORS.eof, "marker").wait(2000).reply().end()`.
 * An attempt takes one second unless its fields say otherwise. The first step after `end` starts the next task.
 */
class ScriptedSession {
  entries = [];
  #recorder;
  #model = { provider: "acme", model: "large" };
  #labels;
  #ids = 0;

  constructor(at, labels) {
    this.nowMs = new Date(at).getTime();
    const session_id = `session-${digest(JSON.stringify([this.nowMs, labels]), 12)}`;
    this.#labels = { session_id, project: "shop", host: "laptop", source: "live", ...labels };
  }

  get records() {
    return toRecords(this.entries);
  }

  /** The current task's recorder, for the steps that have no method here. */
  get recorder() {
    this.#recorder ??= new TaskRecorder(
      {
        taskId: this.#timedId(24),
        traceId: this.#id(32),
        spanId: this.#id(16),
        parentSpanId: null,
        atMs: this.nowMs,
        labels: this.#labels,
      },
      (entry) => this.entries.push(entry),
    );
    return this.#recorder;
  }

  use(provider, model) {
    this.#model = { provider, model };
    return this;
  }

  /** Inside a task this is a wait before a retry, or a tool's work. Between tasks it is idle time. */
  wait(ms) {
    this.nowMs += ms;
    return this;
  }

  attempt(outcome, fields = {}) {
    const { duration_ms } = this.recorder.addAttempt({
      attempt_id: this.#timedId(24),
      attempt_key: this.#timedId(32),
      span_id: this.#id(16),
      startedAtMs: this.nowMs,
      duration_ms: 1000,
      max_retries: 3,
      mode: "enforce",
      outcome,
      ...this.#model,
      ...fields,
    });
    return this.wait(duration_ms);
  }

  reply(fields = {}) {
    return this.attempt("ok", { finish_reason: "stop", ...fields });
  }

  fail(error, next = "not_retryable", fields = {}) {
    return this.attempt("error", { ...error, ...(RETRIED_BY[next] ?? { decision: next }), ...fields });
  }

  /** Fails, and records that the next attempt is planned for a later time. */
  failUntil(error, atMs) {
    return this.fail(error, "recovery", { next_attempt_at: isoTime(atMs), resets_at: isoTime(atMs) });
  }

  compact({ ms = 1000, costUsd = null, error = undefined } = {}) {
    if (error) this.#delay("summary failure", ms, error);
    this.recorder.noteCompaction(ms, costUsd, !error);
    return this.wait(ms);
  }

  /** Waits because another process met this error. */
  shareWait(error, ms) {
    this.#delay("shared wait", ms, error);
    return this.wait(ms);
  }

  otherCost(costUsd) {
    this.recorder.noteOtherCost(costUsd);
    return this;
  }

  failToStart(error) {
    this.recorder.addSetupFailure({ ...error, ...this.#model });
    return this.end();
  }

  cancel(by = "user") {
    this.recorder.noteCancellation({ by, requestedAtMs: this.nowMs, confirmedAtMs: this.nowMs, tools: [] });
    return this.end();
  }

  end() {
    this.recorder.finish(this.nowMs);
    this.#recorder = undefined;
    return this;
  }

  #delay(kind, durationMs, error) {
    this.recorder.addDelay({ kind, startedAtMs: this.nowMs, durationMs, cause: { ...error, ...this.#model } });
  }

  #id(length) {
    return digest(`${this.#labels.session_id} ${++this.#ids}`, length);
  }

  /** Real ids start with their time, which keeps a store's indexes in order. */
  #timedId(length) {
    return this.nowMs.toString(16).padStart(12, "0") + this.#id(length - 12);
  }
}

export const session = (at, labels = {}) => new ScriptedSession(at, labels);

export const recordsOf = (...sessions) => toRecords(sessions.flatMap(({ entries }) => entries));
