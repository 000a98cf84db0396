import { type Context, Hono } from "hono";
import type { Clock } from "../../core/common/clock.ts";
import { plural } from "../../core/common/text.ts";
import { HOUR_MS, isoTime } from "../../core/common/time.ts";
import type { Config } from "../../core/config/load.ts";
import type { Rule } from "../../core/rules/schema.ts";
import { summaryAdvice } from "../reports/advice.ts";
import { descriptionOf, REPORT_NAMES, reportNamed, runReport } from "../reports/catalog.ts";
import { headline } from "../reports/headline.ts";
import { errorBreakdown, LIST_NAMES, listOf, waitingTasks } from "../reports/lists.ts";
import { runQuery } from "../reports/query.ts";
import { taskDetail } from "../reports/task-detail.ts";
import { draftRule, type ErrorSample } from "../rule-loop/draft-rule.ts";
import { suggestRules } from "../rule-loop/suggest.ts";
import { type Filters, LABEL_FILTERS } from "../store/filters.ts";
import type { Queryable, Row } from "../store/store.ts";
import type { Health } from "./health.ts";
import { queryFrom } from "./parameters.ts";
import { hasCookie } from "./sign-in.ts";
import type { Tokens } from "./tokens.ts";

/** A starting point. Whether retrying is hopeless takes more evidence than one group has; `rules suggest` weighs that. */
function ruleToCopy(group: Row): Rule | null {
  const verdict = group.compact ? "overflow" : group.stopped_by_rule ? "stop" : "retryable";
  const sample = { ...group, error_text: group.example } as unknown as ErrorSample;
  return draftRule(sample, verdict, Boolean(group.blocked_by_pi)) ?? null;
}

/** How far ahead of ours a sender's clock may be without its records counting as dated in the future. */
const CLOCK_SKEW_MS = HOUR_MS;

async function storedSpan(store: Queryable, nowMs: number): Promise<Row> {
  const spanOf = async (filters: Filters): Promise<Row> =>
    (await runQuery(store, "parts/stored-span", { filters })).rows[0] ?? {};
  const [whole, until] = [await spanOf({}), isoTime(nowMs + CLOCK_SKEW_MS)];
  const past = String(whole.newest_at ?? "") < until ? whole : await spanOf({ until });
  return { ...whole, newest_past_at: past.newest_at ?? null };
}

export interface ApiContext {
  tokens: Tokens | undefined;
  store: Queryable;
  health: Health;
  clock: Clock;
  config(): Config;
  /** What is known to be missing from the machine's own store. */
  localGaps(): Promise<string[]>;
}

/** docs/dashboard.md describes each route. */
export function api({ tokens, store, health, clock, config, localGaps }: ApiContext): Hono {
  const queryOf = (c: Context): ReturnType<typeof queryFrom> => queryFrom(c.req.query(), clock.now());
  const app = new Hono();
  for (const name of LIST_NAMES) app.get(`/${name}`, async (c) => c.json(await listOf(store, name, queryOf(c))));
  return app
    .get("/reports", (c) => c.json(REPORT_NAMES.map((name) => ({ name, description: descriptionOf(name) }))))
    .get("/reports/:name", async (c) => {
      const query = queryOf(c);
      return c.json(await runReport(store, reportNamed(c.req.param("name"), query), query));
    })
    .get("/headline", async (c) => c.json(await headline(store, queryOf(c))))
    .get("/best-change", async (c) => c.json({ advice: await summaryAdvice(store, queryOf(c).filters) }))
    .get("/tasks/:id", async (c) => {
      const detail = await taskDetail(store, c.req.param("id"));
      return detail ? c.json(detail) : c.json({ error: "There is no such task. It may have been pruned." }, 404);
    })
    .get("/error-trends", async (c) => {
      const query = queryOf(c);
      return c.json({ filters: query.filters, ...(await runQuery(store, "parts/error-trend", query)) });
    })
    .get("/error-timeline", async (c) => c.json(await runQuery(store, "parts/error-timeline", queryOf(c))))
    .get("/error-breakdown", async (c) => c.json(await errorBreakdown(store, queryOf(c))))
    .get("/waiting", async (c) => c.json(await waitingTasks(store, queryOf(c), clock.now())))
    .get("/errors/:fingerprint", async (c) => {
      const query = { filters: queryOf(c).filters, fingerprint: c.req.param("fingerprint") };
      const [groups, split] = await Promise.all([
        runReport(store, "errors", query),
        runQuery(store, "parts/error-split", query),
      ]);
      const [group] = groups.rows;
      return group
        ? c.json({ group, split: split.rows, rule: ruleToCopy(group) })
        : c.json({ error: "This error did not occur in this range." }, 404);
    })
    .get("/suggestions", async (c) => c.json(await suggestRules(store, queryOf(c).filters, config().rules)))
    .get("/labels", async (c) => {
      const { since, until } = queryOf(c).filters;
      const { rows } = await runQuery(store, "parts/labels", { filters: { since, until } });
      return c.json(
        Object.fromEntries(
          LABEL_FILTERS.map((label) => [label, [...new Set(rows.flatMap((row) => row[label] ?? []))]]),
        ),
      );
    })
    .get("/status", async (c) => {
      const span = await storedSpan(store, clock.now());
      const { lastArrivalAt, rejectedSpans, storeError } = health;
      const gaps = [
        ...(storeError === null ? [] : [`The store cannot be written: ${storeError}`]),
        ...(rejectedSpans > 0
          ? [`${plural(rejectedSpans, "invalid span")} rejected since this collector started.`]
          : []),
        ...(await localGaps()),
      ];
      return c.json({ ...span, last_arrival_at: lastArrivalAt, gaps, signed_in: Boolean(tokens) && hasCookie(c) });
    });
}
