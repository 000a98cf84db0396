import type { VNode } from "preact";
import { Sparkline } from "../charts/small.tsx";
import { Choice, type Options } from "../components/controls.tsx";
import { ErrorTable } from "../components/error-table.tsx";
import { Card, Nothing, PageHeading } from "../components/layout.tsx";
import { Loaded } from "../components/loaded.tsx";
import { Scope } from "../components/scope.tsx";
import type { ErrorGroup, List, Report, TrendRow } from "../data/rows.ts";
import { usePageData } from "../data/view.ts";
import { linkHere, type Route } from "../routing/route.ts";
import { comparedWith } from "../text/dates.ts";
import { count, plural } from "../text/format.ts";
import { totalsOver } from "../time/bars.ts";

const GROUPS = 50;
/** The API's own limit. */
const MOST_GROUPS = 1000;
const TREND_BARS = 30;

const ORDERS: Options = [
  ["", "Most errors"],
  ["lost", "Most time lost"],
  ["tasks_lost", "Most tasks lost"],
  ["newest", "Last seen"],
];

export function Errors({ params }: Route): VNode {
  const limit = Number(params.limit) || GROUPS;
  const loading = usePageData("errors", async (view) => {
    const bars = view.bars(view.range, TREND_BARS);
    const [report, trends] = await Promise.all([
      view.get<Report<ErrorGroup> & List<ErrorGroup>>("reports/errors", {
        limit,
        order: params.order,
        ...view.comparison,
      }),
      // The trends are of the most frequent groups, which another order may leave far behind.
      view.get<Report<TrendRow>>("error-trends", {
        limit: params.order ? MOST_GROUPS : limit,
        period: bars.step.period,
      }),
    ]);
    return { ...report, bars, trends: Map.groupBy(trends.rows, (row): string | null => row.fingerprint) };
  });
  const before = loading.data?.comparison;
  return (
    <>
      <PageHeading title="Errors" note={before && comparedWith(before.filters, before.rows.length > 0)}>
        <Scope canCompare />
      </PageHeading>
      <Card
        title={loading.data ? plural(loading.data.total, "error group") : "Error groups"}
        note="each with the same status, code and wording"
        action={<Choice name="Order" param="order" options={ORDERS} />}
      >
        <Loaded from={loading} size="page">
          {({ rows, total, comparison, bars, trends }) =>
            total === 0 ? (
              <Nothing>No errors in this range.</Nothing>
            ) : (
              <>
                <ErrorTable
                  groups={rows}
                  fresh={
                    new Set(comparison?.rows.length ? comparison.new_errors.map((group) => group.fingerprint) : [])
                  }
                  trendOf={({ fingerprint }) => {
                    const trend = trends.get(fingerprint);
                    return trend && <Sparkline totals={totalsOver(bars, trend, (row) => row.errors)} />;
                  }}
                />
                {rows.length < total && (
                  <p class="pager">
                    <span class="muted">The first {count(rows.length)}</span>
                    {limit < MOST_GROUPS && (
                      <a href={linkHere({ limit: Math.min(MOST_GROUPS, limit * 4) })}>Show more</a>
                    )}
                  </p>
                )}
              </>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}
