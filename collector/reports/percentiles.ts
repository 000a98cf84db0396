// Percentiles from histograms. Rollups can hold those, since they add up.
import { sum } from "../../core/common/lists.ts";
import type { Queryable, Value } from "../store/store.ts";
import { type Query, runQuery } from "./query.ts";

export interface Bucket {
  n: number;
  least: number;
  most: number;
}

/** The value at a place in sorted order, from 0. A bucket's values are taken to be spread evenly between its ends. */
function valueAt(buckets: readonly Bucket[], place: number): number {
  let before = 0;
  for (const { n, least, most } of buckets) {
    if (place < before + n) return n === 1 ? least : least + ((most - least) * (place - before)) / (n - 1);
    before += n;
  }
  return Number.NaN;
}

/** Interpolates between neighbours, so the median of two values is their mean. The buckets must be in order. */
export function percentile(buckets: readonly Bucket[], share: number): number | null {
  const count = sum(buckets, ({ n }) => n);
  if (count === 0) return null;
  const place = (count - 1) * share;
  const [below, above] = [valueAt(buckets, Math.floor(place)), valueAt(buckets, Math.ceil(place))];
  return Math.round(below + (above - below) * (place % 1));
}

export type Percentiles = (label: Value | undefined, measure: string, share: number) => number | null;

/** `file` gives buckets in order, each with its `label` and its `measure`. */
export async function percentilesOf(store: Queryable, file: string, query: Query): Promise<Percentiles> {
  const { rows } = await runQuery(store, file, query);
  const histograms = Map.groupBy(rows, ({ measure, label }) => `${measure} ${label ?? ""}`);
  return (label, measure, share) =>
    percentile((histograms.get(`${measure} ${label ?? ""}`) ?? []) as unknown as Bucket[], share);
}
