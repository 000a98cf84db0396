import type { ComponentChildren, VNode } from "preact";
import { Interval } from "../charts/small.tsx";
import { Choice, type Options } from "../components/controls.tsx";
import { Change, Tally } from "../components/figures.tsx";
import { Card, Nothing, PageHeading } from "../components/layout.tsx";
import { Loaded } from "../components/loaded.tsx";
import { Scope } from "../components/scope.tsx";
import { type Column, RowName, Table } from "../components/table.tsx";
import type { Comparison, ModelRow, Rate, Report } from "../data/rows.ts";
import { usePageData } from "../data/view.ts";
import { linkTo, type Params, type Route } from "../routing/route.ts";
import { comparedWith } from "../text/dates.ts";
import { duration, money, rate, UNKNOWN } from "../text/format.ts";
import { modelName } from "../text/words.ts";

/** Each is a figure of the rows, and the highest comes first. */
const ORDERS: Options = [
  ["", "Most tasks"],
  ["blocked_per_100_tasks_ms", "Most blocked"],
  ["task_failure_rate", "Most tasks failing"],
  ["attempt_failure_rate", "Most attempts failing"],
  ["median_ttft_ms", "Slowest to start"],
];

function linkOf({ provider, model }: ModelRow, page: string, params?: Params): string | null {
  return provider === null || model === null ? null : linkTo(page, { ...params, provider, model });
}

const NAME: Column<ModelRow> = {
  heading: "Model",
  cell: (row) => (
    <RowName href={linkOf(row, "")} name={row.model ?? "Not known"}>
      {row.provider}
    </RowName>
  ),
};

/** An interval that is wider than this says little about its model. */
const WIDEST_TELLING_INTERVAL = 0.4;

/** The rate at the right edge of a column's intervals. A model that was hardly used must not flatten the others. */
function scaleOf(rows: ModelRow[], key: Rate): number {
  const intervals = rows.flatMap((row) => {
    const [low, high] = [row[`${key}_low`], row[`${key}_high`]];
    return low === null || high === null ? [] : [{ low, high }];
  });
  const telling = intervals.filter(({ low, high }) => high - low <= WIDEST_TELLING_INTERVAL);
  return Math.max(0.01, ...(telling.length > 0 ? telling : intervals).map(({ high }) => high));
}

function reliabilityColumns(rows: ModelRow[], comparison: Comparison<ModelRow> | undefined): Column<ModelRow>[] {
  /** Only a change that is more than chance is worth a mark in a table. */
  const change = ({ provider, model }: ModelRow, figure: string): ComponentChildren => {
    const found = comparison?.changes.find(
      (one) => one.provider === provider && one.model === model && one.figure === figure,
    );
    return found && !found.could_be_chance && <Change now={found.now} before={found.before} />;
  };
  const rateColumn = (heading: string, key: Rate, failed: (row: ModelRow) => VNode) => {
    const scale = scaleOf(rows, key);
    const cell = (row: ModelRow): ComponentChildren => {
      const [value, low, high] = [row[key], row[`${key}_low`], row[`${key}_high`]];
      if (value === null || low === null || high === null) return UNKNOWN;
      return (
        <>
          <Interval rate={value} low={low} high={high} scale={scale} />
          <b>{rate(value)}</b> {change(row, key)}
          <span class="second-line">
            {rate(low)} to {rate(high)} · {failed(row)} failed
          </span>
        </>
      );
    };
    return { heading, cell, isText: true };
  };
  return [
    NAME,
    rateColumn("Task failure rate", "task_failure_rate", (row) => (
      <Tally value={row.failed} href={linkOf(row, "tasks", { outcome: "failed" })} />
    )),
    rateColumn("Attempt failure rate", "attempt_failure_rate", (row) => (
      <Tally value={row.failed_attempts} href={linkOf(row, "attempts", { result: "error" })} />
    )),
    { heading: "Tasks", cell: (row) => <Tally value={row.tasks} href={linkOf(row, "tasks")} /> },
    {
      heading: "Blocked per 100 tasks",
      cell: (row) => (
        <>
          {change(row, "blocked_per_100_tasks_ms")} <b>{duration(row.blocked_per_100_tasks_ms)}</b>
          <span class="second-line">
            <Tally value={row.blocked_ms} format={duration} href={linkOf(row, "episodes", { order: "blocked" })} /> in
            all
          </span>
        </>
      ),
    },
  ];
}

const SPEED_COLUMNS: Column<ModelRow>[] = [
  NAME,
  { heading: "First output, median", cell: (row) => duration(row.median_ttft_ms) },
  { heading: "First output, 95%", cell: (row) => duration(row.p95_ttft_ms) },
  { heading: "Whole reply, median", cell: (row) => duration(row.median_duration_ms) },
  { heading: "Whole reply, 95%", cell: (row) => duration(row.p95_duration_ms) },
  { heading: "Attempts", cell: (row) => <Tally value={row.attempts} href={linkOf(row, "attempts")} /> },
  { heading: "Spent", cell: (row) => money(row.cost_usd) },
];

export function Models({ params }: Route): VNode {
  const loading = usePageData("models", ({ get, comparison }) => get<Report<ModelRow>>("reports/models", comparison));
  const sortKey = (row: ModelRow): number => Number(row[(params.order ?? "tasks") as keyof ModelRow]) || 0;
  const before = loading.data?.comparison;
  return (
    <>
      <PageHeading title="Models" note={before && comparedWith(before.filters, before.rows.length > 0)}>
        <Scope canCompare />
      </PageHeading>
      <Loaded from={loading} size="page">
        {({ rows, comparison }) => {
          if (rows.length === 0) return <Nothing>No model was used in this range.</Nothing>;
          const sorted = rows.toSorted((a, b) => sortKey(b) - sortKey(a));
          return (
            <>
              <Card title="Reliability" action={<Choice name="Order" param="order" options={ORDERS} />}>
                <Table columns={reliabilityColumns(rows, comparison)} rows={sorted} keyOf={modelName} />
                <p class="footnote">
                  Each rate has its 95% interval: where two overlap widely, the data cannot tell the models apart. Time
                  lost belongs to the model that failed. ↑ and ↓ mark a change that is more than chance.
                </p>
              </Card>
              <Card title="Speed and cost" note="times are of good replies">
                <Table columns={SPEED_COLUMNS} rows={sorted} keyOf={modelName} />
              </Card>
            </>
          );
        }}
      </Loaded>
    </>
  );
}
