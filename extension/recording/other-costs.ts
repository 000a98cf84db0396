import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { otherCostOf } from "../../core/recording/cost.ts";
import { plus } from "../../core/recording/totals.ts";

/**
 * Finds the money that pi counts beside its replies. A cache refresh fires no event that carries its cost, so all of it
 * is read from the session's entries, as pi's own total is.
 */
export class OtherCosts {
  readonly #seen: Set<string>;
  readonly #countedCompactions: number[] = [];
  #totalUsd: number | null = null;

  constructor(earlier: readonly SessionEntry[]) {
    this.#seen = new Set(earlier.map(({ id }) => id));
  }

  /** A compaction after an overflow has a column of its own. It is known by its cost, since its entry may come later. */
  leaveOutCompaction(costUsd: number | null): void {
    if (costUsd !== null) this.#countedCompactions.push(costUsd);
  }

  /** Walks back over the entries that are new since the last call, however long the session. */
  readNew({ sessionManager }: ExtensionContext, leafId = sessionManager.getLeafId()): SessionEntry[] {
    const added: SessionEntry[] = [];
    for (let entry = sessionManager.getEntry(leafId ?? ""); entry && !this.#seen.has(entry.id); ) {
      this.#seen.add(entry.id);
      added.push(entry);
      entry = sessionManager.getEntry(entry.parentId ?? "");
    }
    for (const entry of added) if (!this.#wasCounted(entry)) this.#totalUsd = plus(this.#totalUsd, otherCostOf(entry));
    return added.reverse();
  }

  /** What the entries that were read since the last call have cost. */
  take(): number | null {
    const totalUsd = this.#totalUsd;
    this.#totalUsd = null;
    return totalUsd;
  }

  #wasCounted(entry: SessionEntry): boolean {
    const index = entry.type === "compaction" ? this.#countedCompactions.indexOf(otherCostOf(entry) ?? 0) : -1;
    return index >= 0 && this.#countedCompactions.splice(index, 1).length > 0;
  }
}
