import { Counter, Registry } from "prom-client";
import { messageOf } from "../../extension/common/errors.ts";
import { notice } from "../terminal/output.ts";

/** What this one process has seen since it started. Figures about pi come from the store instead. */
export class Health {
  readonly registry = new Registry();
  /** When spans of ours last came in, over the network or from the journal. */
  lastArrivalAt: string | null = null;
  rejectedSpans = 0;
  /** Why the latest write failed; null once one has succeeded. */
  storeError: string | null = null;
  readonly #requests = this.#counter(
    "requests_total",
    "OTLP requests, by HTTP status.",
    "status",
    [200, 400, 413, 415, 503],
  );
  readonly #spans = this.#counter(
    "spans_total",
    "Spans received. Repeats and pruned spans are among the accepted.",
    "result",
    ["accepted", "foreign", "rejected", "pruned"],
  );
  readonly #storeErrors = this.#counter("store_errors_total", "Failed uses of the store.", "operation", [
    "write",
    "sync",
    "metrics",
  ]);

  noteAccepted(spans: { accepted: number; foreign: number; rejected: number }): void {
    this.#requests.inc({ status: 200 });
    for (const [result, count] of Object.entries(spans)) this.#spans.inc({ result }, count);
    this.rejectedSpans += spans.rejected;
    if (spans.accepted > 0) this.noteArrival();
  }

  noteRefused(status: number): void {
    this.#requests.inc({ status });
  }

  noteArrival(): void {
    this.lastArrivalAt = new Date().toISOString();
    this.storeError = null;
  }

  notePruned(spans: number): void {
    this.#spans.inc({ result: "pruned" }, spans);
  }

  /** Says so once, not for each request of an outage. */
  noteStoreError(operation: "write" | "sync" | "metrics", error: unknown): void {
    this.#storeErrors.inc({ operation });
    if (operation === "metrics") return;
    if (this.storeError === null) notice(`The store cannot be written: ${messageOf(error)}`);
    this.storeError = messageOf(error);
  }

  #counter(name: string, help: string, label: string, values: (string | number)[]): Counter {
    const counter = new Counter({
      name: `pi_retrace_collector_${name}`,
      help,
      labelNames: [label],
      registers: [this.registry],
    });
    // A series that starts at its first event shows no increase for that event.
    for (const value of values) counter.inc({ [label]: value }, 0);
    return counter;
  }
}
