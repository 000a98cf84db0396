import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { fixKindOf } from "../../core/fixes/complaint.ts";
import type { ErrorReading } from "../recording/error-reader.ts";
import type { Surroundings } from "../recording/surroundings.ts";

interface Around extends Pick<Surroundings, "config"> {
  tell(ctx: ExtensionContext, text: string, level: "warning"): void;
}

/**
 * A summary that was asked for by `/compact` or by the threshold. pi lets nobody send its request again, so after a
 * refusal we write the next one, which can then be fixed. If that fails too, the summaries are left to pi.
 */
export class RefusedSummary {
  readonly #around: Around;
  #state?: "refused" | "taken over";

  constructor(around: Around) {
    this.#around = around;
  }

  /** `byUser` means that pi will not try again by itself. */
  noteEnd(failure: ErrorReading | undefined, byUser: boolean, ctx: ExtensionContext): void {
    const isRefusal = failure && fixKindOf(failure.error, failure.classification) !== null;
    if (!isRefusal) this.#state = undefined;
    if (!isRefusal || this.#state || !this.#around.config().settings.fixRequests) return;
    this.#state = "refused";
    if (byUser)
      this.#around.tell(ctx, "The summary's request was refused. Run /compact again to have it fixed.", "warning");
  }

  /** Whether the summary that is about to be made is ours to write. */
  takeOver(): boolean {
    if (this.#state !== "refused") return false;
    this.#state = "taken over";
    return true;
  }
}
