import { type Context, type Env, Hono } from "hono";
import type { Clock } from "../../core/common/clock.ts";
import { isoTime } from "../../core/common/time.ts";
import type { Config } from "../../core/config/load.ts";
import { LOCAL_FIELDS } from "../../core/recording/records.ts";
import { summaryAdvice } from "../reports/advice.ts";
import { descriptionOf, REPORT_NAMES, reportNamed, runReport } from "../reports/catalog.ts";
import { headline } from "../reports/headline.ts";
import { errorBreakdown, type List, listOf } from "../reports/lists.ts";
import { runQuery } from "../reports/query.ts";
import { taskDetail } from "../reports/task-detail.ts";
import { waitingTasks, withTrueWaits } from "../reports/waiting.ts";
import { ruleForGroup, suggestRules } from "../rule-loop/suggest.ts";
import { LABEL_FILTERS } from "../store/filters.ts";
import type { Queryable } from "../store/store.ts";
import type { Health } from "./health.ts";
import { type FilteredQuery, queryFrom } from "./parameters.ts";
import { hasCookie } from "./sign-in.ts";
import { receiverGaps, storedExtent } from "./status.ts";
import type { Tokens } from "./tokens.ts";

export interface ApiContext {
  tokens: Tokens | undefined;
  store: Queryable;
  health: Health;
  clock: Clock;
  config(): Config;
  /** What is known to be missing from the machine's own store. */
  localGaps(): Promise<string[]>;
}

export class NotFound extends Error {}

const LOCAL_NAMES = new Set(LOCAL_FIELDS.map(([name]) => name));

/** The machine's own store has paths and process ids, and its dashboard may be served to others. */
const withoutLocalFields = (key: string, value: unknown): unknown => (LOCAL_NAMES.has(key) ? undefined : value);

const DEFAULT_PAGE_ROWS = 50;
const EVERY_ROW = 2 ** 31 - 1;

/** SQL knows who was last seen waiting, but not whether that pi is still there. So a list of those is paged here. */
async function taskList(store: Queryable, query: FilteredQuery, nowMs: number): Promise<List> {
  const { waiting_at, offset = 0, limit = DEFAULT_PAGE_ROWS } = query;
  const list = await listOf(store, "tasks", waiting_at ? { ...query, offset: 0, limit: EVERY_ROW } : query);
  const rows = await withTrueWaits(store, list.rows, nowMs);
  if (!waiting_at) return { ...list, rows };
  const waiting = rows.filter((row) => row.waiting_until);
  return { total: waiting.length, rows: waiting.slice(offset, offset + limit) };
}

/** docs/dashboard.md describes each route. */
export function api({ tokens, store, health, clock, config, localGaps }: ApiContext): Hono {
  const app = new Hono();
  function route<Path extends string>(
    path: Path,
    answer: (query: FilteredQuery, c: Context<Env, Path>) => unknown,
  ): void {
    app.get(path, async (c) => {
      const json = JSON.stringify(await answer(queryFrom(c.req.query(), clock.now()), c), withoutLocalFields);
      return c.body(json, 200, { "Content-Type": "application/json" });
    });
  }

  route("/tasks", (query) => taskList(store, query, clock.now()));
  route("/attempts", (query) => listOf(store, "attempts", query));
  route("/episodes", (query) => listOf(store, "episodes", query));
  route("/reports", () => REPORT_NAMES.map((name) => ({ name, description: descriptionOf(name) })));
  route("/reports/:name", (query, c) => runReport(store, reportNamed(c.req.param("name"), query), query));
  route("/headline", (query) => headline(store, query));
  route("/best-change", async (query) => ({ advice: await summaryAdvice(store, query) }));
  route("/tasks/:id", async (_, c) => {
    const detail = await taskDetail(store, c.req.param("id"));
    if (!detail) throw new NotFound("There is no such task. It may have been pruned.");
    return detail;
  });
  route("/error-trends", async (query) => ({
    filters: query.filters,
    ...(await runQuery(store, "parts/error-trend", query)),
  }));
  route("/error-timeline", (query) => runQuery(store, "parts/error-timeline", query));
  route("/error-breakdown", (query) => errorBreakdown(store, query));
  route("/waiting", (query) => waitingTasks(store, query, clock.now()));
  route("/errors/:fingerprint", async ({ filters }, c) => {
    const query = { filters, fingerprint: c.req.param("fingerprint") };
    const [groups, split] = await Promise.all([
      runReport(store, "errors", query),
      runQuery(store, "parts/error-split", query),
    ]);
    const [group] = groups.rows;
    if (!group) throw new NotFound("This error did not occur in this range.");
    return { group, split: split.rows, ...(await ruleForGroup(store, filters, query.fingerprint, config().rules)) };
  });
  route("/suggestions", ({ filters }) => suggestRules(store, filters, config().rules));
  route("/labels", async ({ filters: { since, until } }) => {
    const { rows } = await runQuery(store, "parts/labels", { filters: { since, until } });
    return Object.fromEntries(
      LABEL_FILTERS.map((label) => [label, [...new Set(rows.flatMap((row) => row[label] ?? []))]]),
    );
  });
  route("/status", async ({ filters }, c) => ({
    ...(await storedExtent(store, filters.until ?? isoTime(clock.now()))),
    last_arrival_at: health.lastArrivalAt,
    gaps: [...receiverGaps(health), ...(await localGaps())],
    signed_in: Boolean(tokens) && hasCookie(c),
  }));
  return app;
}
