import type { ComponentChildren, VNode } from "preact";
import { windowName } from "../../../core/limits/window-length.ts";
import { Share } from "../charts/small.tsx";
import { Tally } from "../components/figures.tsx";
import { Card, Nothing, PageHeading } from "../components/layout.tsx";
import { Loaded } from "../components/loaded.tsx";
import { Scope } from "../components/scope.tsx";
import { type Column, RowName, Table } from "../components/table.tsx";
import type { LimitRow, Limits as LimitsReport, LimitUse } from "../data/rows.ts";
import { usePageData } from "../data/view.ts";
import { deadline, fromNow } from "../text/dates.ts";
import { capitalised, count, duration, money, rate, UNKNOWN } from "../text/format.ts";

function Gauge({ of }: { of: number | null }): VNode {
  return (
    <>
      <Share of={of ?? 0} /> {rate(of)}
    </>
  );
}

/** Once the window has been reset, a reading says nothing about now. */
function resetOf({ resets_at }: LimitRow): ComponentChildren {
  if (resets_at === null) return UNKNOWN;
  if (Date.parse(resets_at) <= Date.now()) return <span class="zero">It has reset since</span>;
  return (
    <>
      {deadline(resets_at)} <span class="second-line">{fromNow(resets_at)}</span>
    </>
  );
}

const WINDOW_COLUMNS: Column<LimitRow>[] = [
  {
    heading: "Window",
    cell: (row) => <RowName name={`${capitalised(windowName(row.window_ms))} limit`}>{row.provider}</RowName>,
  },
  {
    heading: "Last reading",
    isText: true,
    cell: (row) => (
      <>
        <Gauge of={row.last_used} /> <span class="second-line">{fromNow(row.last_seen_at)}</span>
      </>
    ),
  },
  { heading: "Resets", isText: true, cell: resetOf },
  { heading: "Highest", cell: (row) => rate(row.peak_used) },
  { heading: "Times full", cell: (row) => <Tally value={row.fills} /> },
  { heading: "Blocked", cell: (row) => <Tally value={row.blocked_ms} format={duration} /> },
];

function Use({ by, rows }: { by: "project" | "model"; rows: LimitUse[] }): VNode {
  return (
    <Card title={`Use by ${by}`}>
      <Table
        rows={rows}
        keyOf={({ provider, label }) => `${provider}/${label}`}
        columns={[
          {
            heading: capitalised(by),
            cell: (row) => <RowName name={row.label ?? "Not known"}>{row.provider}</RowName>,
          },
          { heading: "Share", isText: true, cell: (row) => <Gauge of={row.use_share} /> },
          { heading: "Replies", cell: (row) => count(row.replies) },
          { heading: "Tokens", cell: (row) => count(row.tokens) },
          { heading: "List price", cell: (row) => money(row.cost_usd) },
        ]}
      />
    </Card>
  );
}

export function Limits(): VNode {
  const loading = usePageData("limits", ({ get }) => get<LimitsReport>("reports/limits"));
  return (
    <>
      <PageHeading title="Limits" note="Usage windows of an hour or more, as the providers' replies report them.">
        <Scope />
      </PageHeading>
      <Loaded from={loading} size="page">
        {({ rows, projects, models }) =>
          rows.length === 0 ? (
            <Nothing>
              No reply in this range reported such a window. Subscriptions have them, and most API keys do not.
            </Nothing>
          ) : (
            <>
              <Card title="Windows">
                <Table columns={WINDOW_COLUMNS} rows={rows} keyOf={(row) => `${row.provider}/${row.window_ms}`} />
                <p class="footnote">
                  Blocked counts only the time in which the window was full. Each share below is of its provider's use,
                  by list price, or by tokens where a price is missing.
                </p>
              </Card>
              <div class="columns">
                <Use by="project" rows={projects} />
                <Use by="model" rows={models} />
              </div>
            </>
          )
        }
      </Loaded>
    </>
  );
}
