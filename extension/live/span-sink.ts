import { join } from "node:path";
import { messageOf } from "../common/errors.ts";
import { plural } from "../common/text.ts";
import type { Settings } from "../config/settings.ts";
import { type Destination, destinationFrom } from "../export/destination.ts";
import { Exporter } from "../export/exporter.ts";
import type { Entry } from "../recording/records.ts";
import { describeEntry } from "../spans/describe.ts";
import { Journal } from "../spans/journal.ts";
import { NO_DESTINATION } from "../spans/segments.ts";
import { resourceFromEnvironment, type SpanMaker, spanMaker, toJsonLine } from "../spans/tracer.ts";

/** Where one session's records go: into the journal at once, and from there to the exporter if there is one. */
export class SpanSink {
  /** Spans that the journal could not take. */
  unrecorded = 0;
  readonly #folder: string;
  readonly #warn: (text: string) => void;
  readonly #destination?: Destination;
  readonly #journal: Journal;
  #makeSpan?: SpanMaker;
  #exporter?: Exporter;
  #writeFailed = false;

  constructor(folder: string, warn: (text: string) => void) {
    this.#folder = folder;
    this.#warn = warn;
    try {
      this.#destination = destinationFrom(process.env);
    } catch (error) {
      warn(`Export is off: ${messageOf(error)}.`);
    }
    this.#journal = new Journal(folder, this.#destination?.id ?? NO_DESTINATION, (spans) =>
      warn(`The journal passed its cap, and its oldest ${plural(spans, "span")} went. Run pi-retrace to drain it.`),
    );
  }

  startExport(distFolder: string, { exportErrorText }: Settings): void {
    const destination = this.#destination;
    if (!destination) return;
    const setup = {
      journal: this.#folder,
      writerId: this.#journal.writerId,
      destination,
      withErrorText: exportErrorText,
    };
    this.#writing(() => {
      this.#exporter = new Exporter(join(distFolder, "export-worker.cjs"), setup);
    });
  }

  write(entry: Entry): void {
    this.#makeSpan ??= spanMaker(resourceFromEnvironment());
    const line = toJsonLine([this.#makeSpan(describeEntry(entry))]);
    if (!this.#writing(() => this.#journal.append(line))) this.unrecorded++;
  }

  flush({ exportErrorText }: Settings): void {
    this.#exporter?.flush(exportErrorText);
  }

  /** Returns a line for the user if spans are left unsent. */
  async close({ exitFlushMs }: Settings): Promise<string | undefined> {
    this.#writing(() => this.#journal.close());
    return this.#exporter?.close(exitFlushMs);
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
