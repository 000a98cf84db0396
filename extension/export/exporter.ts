import { Worker } from "node:worker_threads";
import { messageOf } from "../common/errors.ts";
import { plural } from "../common/text.ts";
import { awaitsExport, countSpans, listSegments, sentOffset } from "../spans/segments.ts";
import { readStatus, writeStatus } from "./backlog.ts";
import type { Destination } from "./destination.ts";

/** How long a span may wait while its task is still running, and how soon a failed delivery is tried again. */
const FLUSH_INTERVAL_MS = 15_000;

export interface WorkerSetup {
  journal: string;
  /** Part of the name of every segment that this session writes. */
  writerId: string;
  destination: Destination;
  withErrorText: boolean;
}

export interface FlushRequest {
  request: number;
  withErrorText: boolean;
}

export interface FlushReply {
  request: number;
}

/** pi's side of the export: it tells a worker thread when to read the journal, and never touches the network. */
export class Exporter {
  readonly #setup: WorkerSetup;
  readonly #worker: Worker;
  readonly #timer: NodeJS.Timeout;
  #lastRequest = 0;
  #onIdle?: () => void;
  #crash?: string;

  constructor(workerFile: string, setup: WorkerSetup) {
    this.#setup = setup;
    if (!readStatus(setup.journal, setup.destination.id)) writeStatus(setup.journal, setup.destination, null);
    // Its output is kept from pi's own, and is not read: that would hold the process open.
    this.#worker = new Worker(workerFile, { workerData: setup, stdout: true, stderr: true, execArgv: [] });
    this.#worker.on("message", ({ request }: FlushReply) => request === this.#lastRequest && this.#onIdle?.());
    this.#worker.on("error", (error) => {
      this.#crash = messageOf(error);
      this.#onIdle?.();
    });
    this.#worker.unref();
    this.#timer = setInterval(() => this.flush(), FLUSH_INTERVAL_MS).unref();
    this.flush();
  }

  flush(withErrorText = this.#setup.withErrorText): void {
    this.#setup.withErrorText = withErrorText;
    this.#worker.postMessage({ request: ++this.#lastRequest, withErrorText } satisfies FlushRequest);
  }

  /** Gives delivery until the deadline. Returns a line for the user if some of this session's spans are left. */
  async close(deadlineMs: number): Promise<string | undefined> {
    clearInterval(this.#timer);
    if (!this.#crash) {
      const { promise, resolve } = Promise.withResolvers<void>();
      const deadline = setTimeout(resolve, deadlineMs);
      this.#onIdle = resolve;
      this.flush();
      await promise;
      clearTimeout(deadline);
    }
    void this.#worker.terminate();
    return this.#describeUnsent(deadlineMs);
  }

  #describeUnsent(deadlineMs: number): string | undefined {
    const { journal, writerId, destination } = this.#setup;
    const own = listSegments(journal).filter((segment) => segment.name.includes(writerId) && awaitsExport(segment));
    const unsent = own.reduce((sum, segment) => sum + countSpans(segment, sentOffset(segment)), 0);
    if (unsent === 0) return undefined;
    const reason =
      this.#crash ?? readStatus(journal, destination.id)?.lastError ?? `no success within ${deadlineMs} ms`;
    writeStatus(journal, destination, reason);
    return `${plural(unsent, "span")} not sent to ${destination.name} (${reason}); a later pi run or "pi-retrace flush" will send them.`;
  }
}
