import type { VNode } from "preact";
import { usePageData } from "../api.ts";
import { Sparkline } from "../charts/bars.tsx";
import { Loaded } from "../components/loaded.tsx";
import { Card, Nothing } from "../components/parts.tsx";
import { type Column, Table } from "../components/table.tsx";
import { ago, count, duration, rate } from "../format.ts";
import { loadOverTime, type Periods, totalsOver } from "../periods.ts";
import { linkHere, linkTo, linkToError, type Params, type Route } from "../route.ts";
import type { ErrorGroup, Report, TrendRow } from "../rows.ts";
import { errorName } from "../words.ts";

const GROUPS = 50;
/** The API's own limit. */
const MOST_GROUPS = 1000;

const tasksOf =
  (params: Params = {}) =>
  ({ fingerprint }: ErrorGroup): string | null =>
    fingerprint && linkTo("tasks", { fingerprint, ...params });

function columnsWith(trends: Periods & { rows: TrendRow[] }): Column<ErrorGroup>[] {
  const rowsOf = Map.groupBy(trends.rows, (row): string | null => row.fingerprint);
  return [
    {
      heading: "Error",
      class: "text",
      cell: (group) => (
        <>
          <b>{errorName(group)}</b>
          <span class="example">{group.example ?? "no text"}</span>
        </>
      ),
      link: ({ fingerprint }) => fingerprint && linkToError(fingerprint),
    },
    {
      heading: "Trend",
      class: "minor",
      cell: (group) => (
        <Sparkline totals={totalsOver(trends, rowsOf.get(group.fingerprint) ?? [], (row) => row.errors)} />
      ),
    },
    { heading: "Count", cell: (group) => count(group.errors), link: tasksOf() },
    { heading: "Recovered", cell: (group) => rate(group.recovered_share), link: tasksOf({ outcome: "recovered" }) },
    { heading: "Time lost", cell: (group) => duration(group.lost_ms), link: tasksOf({ order: "lost" }) },
    { heading: "First seen", class: "minor", cell: (group) => ago(group.first_seen) },
    { heading: "Last seen", class: "minor", cell: (group) => ago(group.last_seen) },
  ];
}

export function Errors({ params }: Route): VNode {
  const limit = Number(params.limit) || GROUPS;
  const loading = usePageData((get) =>
    Promise.all([
      get<Report<ErrorGroup>>("reports/errors", { limit }),
      loadOverTime<TrendRow>(get, "error-trends", { limit }),
    ]),
  );
  return (
    <Loaded from={loading}>
      {([{ rows }, trends]) =>
        rows.length > 0 ? (
          <Card title="Error groups" note="the same status, code and wording">
            <Table columns={columnsWith(trends)} rows={rows} />
            {rows.length === limit && (
              <p>
                These are the {count(limit)} largest.{" "}
                {limit < MOST_GROUPS && <a href={linkHere({ limit: Math.min(MOST_GROUPS, limit * 4) })}>Show more</a>}
              </p>
            )}
          </Card>
        ) : (
          <Nothing>No errors in this range.</Nothing>
        )
      }
    </Loaded>
  );
}
