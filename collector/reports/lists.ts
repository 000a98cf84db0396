// The rows behind the dashboard's figures, and the few counts that only the dashboard needs.
import type { Queryable, Row } from "../store/store.ts";
import { type Query, runQuery } from "./query.ts";
import { withTotal } from "./results.ts";

export interface List {
  rows: Row[];
  /** Of all pages. */
  total: number;
}

const LISTS = {
  tasks: ["tasks", "parts/task-list-total"],
  attempts: ["parts/attempt-list", "parts/attempt-list-total"],
  episodes: ["episodes", "parts/episode-list-total"],
} as const;

export async function listOf(store: Queryable, name: keyof typeof LISTS, query: Query): Promise<List> {
  const [page, totals] = await Promise.all(LISTS[name].map((file) => runQuery(store, file, query)));
  return { total: 0, ...totals?.rows[0], rows: page?.rows ?? [] };
}

/** By machine, or else by provider and model. */
export async function errorBreakdown(store: Queryable, query: Query): Promise<List> {
  const by = query.by === "host" ? "host" : "provider/model";
  return withTotal(await runQuery(store, "parts/error-breakdown", { ...query, by }));
}
