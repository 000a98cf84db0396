import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Attributes } from "@opentelemetry/api";
import { messageOf } from "../../core/common/errors.ts";
import { plural } from "../../core/common/text.ts";
import type { Paths } from "../../core/config/paths.ts";
import type { Settings } from "../../core/config/settings.ts";
import { type Destination, destinationFrom, metricsTargetFrom } from "../../core/export/destination.ts";
import { Journal } from "../../core/journal/journal.ts";
import { NO_DESTINATION } from "../../core/journal/segments.ts";
import type { Entry } from "../../core/recording/records.ts";
import { outgoingMaker, resourceFromEnvironment, toJournalSpan, toJsonLine } from "../../core/spans/tracer.ts";
import { drainIfDue } from "./drain.ts";
import { Exporter } from "./exporter.ts";

/** The longest that a slow disk may hold pi's exit. */
const SYNC_DEADLINE_MS = 1000;

/** Where one session's records go: into the journal at once, and from there to the exporter if there is one. */
export class JournalWriter {
  /** Spans that the journal could not take. */
  unrecorded = 0;
  readonly #folder: string;
  readonly #warn: (text: string) => void;
  readonly #destination?: Destination;
  readonly #journal: Journal;
  readonly #makeSpan = outgoingMaker();
  #resource?: Attributes;
  #drainIfDue?: () => void;
  #exporter?: Exporter;
  #synced = Promise.resolve();
  #syncFailure?: string;
  #writeFailed = false;

  constructor(folder: string, warn: (text: string) => void) {
    this.#folder = folder;
    this.#warn = warn;
    this.#destination = this.#fromEnvironment("Export", destinationFrom);
    this.#journal = new Journal(folder, this.#destination?.id ?? NO_DESTINATION, (spans) =>
      warn(`The journal passed its cap, and its oldest ${plural(spans, "span")} went. Run "pi-retrace doctor".`),
    );
  }

  /** Sets up what goes on beside the session: the export, and the drain of the journal. */
  start(paths: Paths, distFolder: string, { exportErrorText }: Settings): void {
    this.#drainIfDue = () => drainIfDue(paths, distFolder);
    const [spans, metrics] = [this.#destination, this.#fromEnvironment("Export of metrics", metricsTargetFrom)];
    if (!spans && !metrics) return;
    const setup = { journal: this.#folder, writerId: this.#journal.writerId, spans, metrics };
    this.#writing(() => {
      this.#exporter = new Exporter(join(distFolder, "export-worker.cjs"), setup, exportErrorText);
    });
  }

  write(entry: Entry): void {
    this.#resource ??= resourceFromEnvironment().attributes;
    const line = toJsonLine([this.#makeSpan(toJournalSpan(entry, this.#resource))]);
    if (!this.#writing(() => this.#journal.append(line))) this.unrecorded++;
    this.#exporter?.measure(entry);
    if (entry.kind === "tasks" && entry.record.outcome !== "unfinished")
      this.#synced = this.#synced.then(() => this.#sync());
  }

  /** For the end of a task. */
  flush({ exportErrorText }: Settings): void {
    this.#exporter?.flush(exportErrorText);
    try {
      this.#drainIfDue?.();
    } catch (error) {
      // A journal that cannot be written has been reported already.
      if (!this.#writeFailed)
        this.#warn(`The journal was not moved into the store (${messageOf(error)}). Any pi-retrace report does that.`);
    }
  }

  /** Returns a line for the user if something was not delivered, or is not safely on disk. */
  async close({ exitFlushMs }: Settings): Promise<string | undefined> {
    this.#writing(() => this.#journal.close());
    const synced = Promise.race([this.#synced, sleep(SYNC_DEADLINE_MS, undefined, { ref: false })]);
    const [undelivered = []] = await Promise.all([this.#exporter?.close(exitFlushMs), synced]);
    return [...undelivered, this.#syncFailure].filter(Boolean).join(" ") || undefined;
  }

  /** A failure is told at the session's end: by the time that the disk answers, there may be no session to warn in. */
  async #sync(): Promise<void> {
    await this.#journal.sync().catch((error) => {
      this.#syncFailure = `${this.#folder} could not be synced to disk (${messageOf(error)}), so a power cut could lose its latest tasks.`;
    });
  }

  #fromEnvironment<T>(what: string, read: (env: NodeJS.ProcessEnv) => T): T | undefined {
    try {
      return read(process.env);
    } catch (error) {
      this.#warn(`${what} is off: ${messageOf(error)}.`);
      return undefined;
    }
  }

  #writing(work: () => void): boolean {
    try {
      work();
      return true;
    } catch (error) {
      if (!this.#writeFailed) {
        this.#warn(
          `Cannot write to ${this.#folder} (${messageOf(error)}). Rules still apply, but nothing is recorded until it can be written.`,
        );
      }
      this.#writeFailed = true;
      return false;
    }
  }
}
