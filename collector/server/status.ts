// What the store holds and what it lacks. Every page needs this before it can choose its range.
import { plural } from "../../core/common/text.ts";
import { runQuery } from "../reports/query.ts";
import type { Filters } from "../store/filters.ts";
import type { Queryable, Row } from "../store/store.ts";
import type { Health } from "./health.ts";

/** `newest_past_at` leaves out the records from `until` on, which a wrong clock may have dated in the future. */
export async function storedExtent(store: Queryable, until: string): Promise<Row> {
  const extentOf = async (filters: Filters): Promise<Row> =>
    (await runQuery(store, "parts/stored-span", { filters })).rows[0] ?? {};
  const whole = await extentOf({});
  const past = String(whole.newest_at ?? "") < until ? whole : await extentOf({ until });
  return { ...whole, newest_past_at: past.newest_at ?? null };
}

export function receiverGaps({ storeError, rejectedSpans }: Health): string[] {
  return [
    ...(storeError === null ? [] : [`The store cannot be written: ${storeError}`]),
    ...(rejectedSpans > 0 ? [`${plural(rejectedSpans, "invalid span")} rejected since this collector started.`] : []),
  ];
}
