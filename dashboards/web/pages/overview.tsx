import type { VNode } from "preact";
import { usePageData } from "../api.ts";
import { type Series, StackedBars } from "../charts/bars.tsx";
import { Loaded } from "../components/loaded.tsx";
import { Card, Figure, Nothing } from "../components/parts.tsx";
import { type Column, Table } from "../components/table.tsx";
import { count, duration, money, plural, rate } from "../format.ts";
import { loadOverTime, type Periods, totalsOver, unitOf } from "../periods.ts";
import { linkTo, type Params } from "../route.ts";
import type { Report, Summary, TimelineRow } from "../rows.ts";

const tasksWith = (params: Params): string => linkTo("tasks", params);
const taskCounts = (row: Summary): string => `${count(row.failed)} of ${count(row.ok + row.recovered + row.failed)}`;
const attemptCounts = (row: Summary): string =>
  `${count(row.failed_attempts)} of ${count(row.ok_attempts + row.failed_attempts)}`;

function Figures({ row }: { row: Summary }): VNode {
  return (
    <div class="figures">
      <Figure name="Task failure rate" value={rate(row.task_failure_rate)} href={tasksWith({ outcome: "failed" })}>
        {taskCounts(row)} tasks. Not counted: {count(row.cancelled)} cancelled, {count(row.unfinished)} unfinished
      </Figure>
      <Figure name="Attempt failure rate" value={rate(row.attempt_failure_rate)} href={linkTo("errors")}>
        {attemptCounts(row)} attempts
      </Figure>
      <Figure
        name="Rescued by a marker"
        value={count(row.rescued_by_marker)}
        href={tasksWith({ rescued_by: "marker" })}
      >
        tasks that pi alone would have failed
      </Figure>
      <Figure name="Rescued by pi" value={count(row.rescued_by_pi)} href={tasksWith({ rescued_by: "pi" })}>
        tasks that recovered with no marker
      </Figure>
      <Figure name="Time lost" value={duration(row.lost_ms)} href={tasksWith({ order: "lost" })}>
        in failed attempts, waits and overflow compaction
      </Figure>
      <Figure name="Reported retry cost" value={money(row.retry_cost_usd)} href={tasksWith({ order: "reported" })}>
        {row.retry_cost_usd === null && "No failed attempt reported a cost. "}
        All attempts: {money(row.cost_usd)}
        {row.unpriced_attempts > 0 && `. Incomplete: ${plural(row.unpriced_attempts, "unpriced attempt")}`}
      </Figure>
      <Figure
        name="Estimated retry cost"
        value={money(row.estimated_cost_usd)}
        href={tasksWith({ order: "estimated" })}
      >
        for streams that broke midway; in no other figure
      </Figure>
    </div>
  );
}

type SeriesOf = Omit<Series, "totals"> & { column: Exclude<keyof TimelineRow, "period"> };

const OUTCOMES: SeriesOf[] = (
  [
    ["failed", "crossed"],
    ["recovered", "rising"],
    ["cancelled", "level"],
    ["unfinished", "falling"],
    ["ok", "solid"],
  ] as const
).map(([name, texture]) => ({ name, column: name, tone: `${name}-fill`, texture, tasks: { outcome: name } }));

const TRIGGERS: SeriesOf[] = [
  { name: "marker", column: "marker_retries", tone: "marker", texture: "rising", tasks: { trigger: "marker" } },
  { name: "native", column: "native_retries", tone: "native", texture: "solid", tasks: { trigger: "native" } },
  { name: "other", column: "other_retries", tone: "muted", texture: "level", tasks: { trigger: "other" } },
];

function Charts({ timeline }: { timeline: Periods & { rows: TimelineRow[] } }): VNode {
  const chart = (title: string, series: SeriesOf[], tasks?: Params): VNode => (
    <Card title={title} note={unitOf(timeline)}>
      <StackedBars
        label={title}
        periods={timeline}
        tasks={tasks}
        series={series.map((one) => ({
          ...one,
          totals: totalsOver(timeline, timeline.rows, (row) => row[one.column]),
        }))}
      />
    </Card>
  );
  return (
    <div class="pair">
      {chart("Tasks by outcome", OUTCOMES)}
      {chart("Retries by trigger", TRIGGERS, { min_attempt_no: 2 })}
    </div>
  );
}

const ofModel =
  (page: string, params: Params = {}) =>
  ({ label }: Summary): string | null =>
    label && linkTo(page, { ...params, model: label });

const rateOf = (value: number | null, counts: string): VNode => (
  <>
    {rate(value)} <small class="minor">{counts}</small>
  </>
);

const MODEL_COLUMNS: Column<Summary>[] = [
  { heading: "Model", class: "text", cell: (row) => row.label ?? "not known", link: ofModel("") },
  {
    heading: "Tasks failed",
    cell: (row) => rateOf(row.task_failure_rate, taskCounts(row)),
    link: ofModel("tasks", { outcome: "failed" }),
  },
  {
    heading: "Attempts failed",
    cell: (row) => rateOf(row.attempt_failure_rate, attemptCounts(row)),
    link: ofModel("errors"),
  },
  { heading: "Time lost", cell: (row) => duration(row.lost_ms), link: ofModel("tasks", { order: "lost" }) },
  {
    heading: "Marker retries",
    class: "minor",
    cell: (row) => count(row.marker_retries),
    link: ofModel("tasks", { trigger: "marker" }),
  },
  {
    heading: "Native retries",
    class: "minor",
    cell: (row) => count(row.native_retries),
    link: ofModel("tasks", { trigger: "native" }),
  },
  {
    heading: "Reported",
    class: "minor",
    cell: (row) => money(row.retry_cost_usd),
    link: ofModel("tasks", { order: "reported" }),
  },
  {
    heading: "Estimated",
    class: "minor",
    cell: (row) => money(row.estimated_cost_usd),
    link: ofModel("tasks", { order: "estimated" }),
  },
];

export function Overview(): VNode {
  const loading = usePageData((get) =>
    Promise.all([
      get<Report<Summary>>("reports/summary"),
      get<Report<Summary>>("reports/summary", { by: "model" }),
      loadOverTime<TimelineRow>(get, "reports/timeline"),
    ]),
  );
  return (
    <Loaded from={loading}>
      {([{ rows, advice }, models, timeline]) =>
        rows[0] ? (
          <>
            <Figures row={rows[0]} />
            {advice && (
              <p class="notice">
                <b>Best change:</b> {advice.text}
              </p>
            )}
            <Charts timeline={timeline} />
            <Card title="Models" note="most time lost first">
              <Table columns={MODEL_COLUMNS} rows={models.rows.toSorted((a, b) => b.lost_ms - a.lost_ms)} />
            </Card>
          </>
        ) : (
          <Nothing>No tasks in this range.</Nothing>
        )
      }
    </Loaded>
  );
}
