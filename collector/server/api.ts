import { type Context, Hono } from "hono";
import * as v from "valibot";
import { plural } from "../../extension/common/text.ts";
import type { Config } from "../../extension/config/load.ts";
import { faultsOf, formatFault } from "../../extension/rules/faults.ts";
import type { Rule } from "../../extension/rules/schema.ts";
import { descriptionOf, REPORT_NAMES, reportNamed, runReport } from "../reports/catalog.ts";
import { LABEL_FILTERS } from "../reports/filters.ts";
import { GROUPINGS, PERIODS, type Query, runQuery, TASK_ORDERS } from "../reports/query.ts";
import { taskDetail } from "../reports/task-detail.ts";
import { parseFilters } from "../reports/time.ts";
import { draftRule, type ErrorSample } from "../rule-loop/draft-rule.ts";
import { suggestRules } from "../rule-loop/suggest.ts";
import type { Queryable, Row } from "../store/store.ts";
import { UsageError } from "../usage-error.ts";
import type { Health } from "./health.ts";

const text = v.optional(v.pipe(v.string(), v.maxLength(256, "at most 256 characters")));
const oneOf = <const T extends string>(options: readonly T[]) =>
  v.optional(v.picklist(options, `one of ${options.join(", ")}`));
const keysOf = <T extends object>(object: T) => Object.keys(object) as (keyof T & string)[];
const upTo = (max: number) =>
  v.optional(
    v.pipe(v.string(), v.regex(/^\d{1,9}$/, "a whole number"), v.transform(Number), v.maxValue(max, `at most ${max}`)),
  );

const parameters = v.object({
  ...v.entriesFromList(
    ["since", "until", "month", ...LABEL_FILTERS, "fingerprint", "outcome", "trigger", "rule", "decision"],
    text,
  ),
  by: oneOf(GROUPINGS),
  period: oneOf(keysOf(PERIODS)),
  order: oneOf(keysOf(TASK_ORDERS)),
  rescued_by: oneOf(["marker", "pi"]),
  min_attempt_no: upTo(1_000_000),
  limit: upTo(1000),
  offset: upTo(100_000_000),
});

/** Everything from the URL is one of a few known words, a number, or a bound value. None of it becomes SQL. */
function queryOf(c: Context): Query & Required<Pick<Query, "filters">> {
  const result = v.safeParse(parameters, c.req.query());
  if (!result.success) throw new UsageError(faultsOf(result.issues).map(formatFault).join("; "));
  const { output } = result;
  return {
    ...output,
    filters: parseFilters(output),
    rescuedBy: output.rescued_by,
    minAttemptNo: output.min_attempt_no,
  };
}

/** A starting point. Whether retrying is hopeless takes more evidence than one group has; `rules suggest` weighs that. */
function ruleToCopy(group: Row): Rule | null {
  const verdict = group.compact ? "overflow" : group.stopped_by_rule ? "stop" : "retryable";
  const sample = { ...group, error_text: group.example } as unknown as ErrorSample;
  return draftRule(sample, verdict, Boolean(group.blocked_by_pi)) ?? null;
}

export interface ApiContext {
  store: Queryable;
  health: Health;
  config(): Config;
  /** What is known to be missing from the machine's own store. */
  localGaps(): Promise<string[]>;
}

/** docs/dashboard.md describes each route. */
export function api({ store, health, config, localGaps }: ApiContext): Hono {
  return new Hono()
    .get("/reports", (c) => c.json(REPORT_NAMES.map((name) => ({ name, description: descriptionOf(name) }))))
    .get("/reports/:name", async (c) => {
      const query = queryOf(c);
      return c.json(await runReport(store, reportNamed(c.req.param("name"), query), query));
    })
    .get("/tasks/:id", async (c) => {
      const detail = await taskDetail(store, c.req.param("id"));
      return detail ? c.json(detail) : c.json({ error: "There is no such task. It may have been pruned." }, 404);
    })
    .get("/error-trends", async (c) => {
      const query = queryOf(c);
      return c.json({ filters: query.filters, ...(await runQuery(store, "parts/error-trend", query)) });
    })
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
      const { rows } = await runQuery(store, "parts/labels", queryOf(c));
      return c.json(
        Object.fromEntries(
          LABEL_FILTERS.map((label) => [label, [...new Set(rows.flatMap((row) => row[label] ?? []))]]),
        ),
      );
    })
    .get("/status", async (c) => {
      const { rows } = await store.query("SELECT started_at FROM attempts ORDER BY started_at DESC LIMIT 1");
      const { lastArrivalAt, rejectedSpans, storeError } = health;
      const gaps = [
        ...(storeError === null ? [] : [`The store cannot be written: ${storeError}`]),
        ...(rejectedSpans > 0
          ? [`${plural(rejectedSpans, "invalid span")} rejected since this collector started.`]
          : []),
        ...(await localGaps()),
      ];
      return c.json({ newest_attempt_at: rows[0]?.started_at ?? null, last_arrival_at: lastArrivalAt, gaps });
    });
}
