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

  constructor(earlier: readonly SessionEntry[]) {
    this.#seen = new Set(earlier.map(({ id }) => id));
  }

  /** A compaction after an overflow has a column of its own. It is known by its cost, since its entry may come later. */
  leaveOutCompaction(costUsd: number | null): void {
    if (costUsd !== null) this.#countedCompactions.push(costUsd);
  }

  /** What has been spent since the last call. It walks back over the new entries alone, however long the session. */
  take({ sessionManager }: ExtensionContext, leafId = sessionManager.getLeafId()): number | null {
    let totalUsd: number | null = null;
    for (let id = leafId; id && !this.#seen.has(id); ) {
      this.#seen.add(id);
      const entry = sessionManager.getEntry(id);
      if (entry && !this.#wasCounted(entry)) totalUsd = plus(totalUsd, otherCostOf(entry));
      id = entry?.parentId ?? null;
    }
    return totalUsd;
  }

  #wasCounted(entry: SessionEntry): boolean {
    const index = entry.type === "compaction" ? this.#countedCompactions.indexOf(otherCostOf(entry) ?? 0) : -1;
    return index >= 0 && this.#countedCompactions.splice(index, 1).length > 0;
  }
}
