import type { VNode } from "preact";
import { usePageData } from "../api.ts";
import { Loaded } from "../components/loaded.tsx";
import { Badge, Card, Choice, Nothing } from "../components/parts.tsx";
import { type Column, Table } from "../components/table.tsx";
import { count, duration, localTime, money, UNKNOWN } from "../format.ts";
import { go, linkHere, linkToTask, type Route } from "../route.ts";
import type { Report, Task } from "../rows.ts";

const PAGE_ROWS = 50;

const anyOf = (...values: string[]): [string, string][] => [
  ["", "Any"],
  ...values.map((value): [string, string] => [value, value]),
];

const CHOICES: [param: string, name: string, options: [string, string][]][] = [
  ["outcome", "Outcome", anyOf("ok", "recovered", "failed", "cancelled", "unfinished")],
  ["trigger", "With a retry by", anyOf("marker", "native", "provider", "compaction", "extension")],
  [
    "order",
    "Order",
    [
      ["", "Newest"],
      ["lost", "Most time lost"],
      ["reported", "Most reported retry cost"],
      ["estimated", "Most estimated cost"],
    ],
  ],
];

/** Filters that only a link from another page sets. */
const CHIPS = {
  fingerprint: "with error",
  decision: "with decision",
  rule: "matched by rule",
  rescued_by: "rescued by",
  min_attempt_no: "reached attempt",
};

function retryCost({ wasted_cost_usd: wasted, compaction_cost_usd: compaction }: Task): number | null {
  return (wasted ?? compaction) === null ? null : (wasted ?? 0) + (compaction ?? 0);
}

const COLUMNS: Column<Task>[] = [
  {
    heading: "Started",
    class: "text",
    cell: (task) => localTime(task.started_at, 19),
    link: (task) => linkToTask(task.task_id),
  },
  { heading: "Outcome", class: "text", cell: (task) => <Badge of={task.outcome} /> },
  { heading: "Project", class: "text minor", cell: (task) => task.project ?? UNKNOWN },
  { heading: "Model", class: "text minor", cell: (task) => task.model ?? UNKNOWN },
  { heading: "Attempts failed", cell: (task) => `${count(task.failed_attempts)} of ${count(task.attempts)}` },
  {
    heading: "Retries",
    class: "text minor",
    cell: ({ marker_retries: marker, native_retries: native }) => (
      <>
        {marker > 0 && <Badge of="marker">{marker} marker</Badge>}{" "}
        {native > 0 && <Badge of="native">{native} native</Badge>}
      </>
    ),
  },
  { heading: "Time lost", cell: (task) => duration(task.lost_ms) },
  { heading: "Reported", class: "minor", cell: (task) => money(retryCost(task)) },
  { heading: "Estimated", class: "minor", cell: (task) => money(task.estimated_cost_usd) },
];

function Controls({ params }: Pick<Route, "params">): VNode {
  return (
    <div class="controls">
      {CHOICES.map(([param, name, options]) => (
        <Choice
          key={param}
          name={name}
          value={params[param] ?? ""}
          options={options}
          onChange={(value) => go(linkHere({ [param]: value }))}
        />
      ))}
      {Object.entries(CHIPS).map(
        ([param, words]) =>
          params[param] && (
            <a key={param} class="chip" href={linkHere({ [param]: null })} title="Remove this filter">
              {words} {params[param]} <span aria-hidden="true">✕</span>
            </a>
          ),
      )}
    </div>
  );
}

export function Tasks({ params }: Route): VNode {
  const offset = Number(params.offset) || 0;
  const narrowing = [...CHOICES.map(([param]) => param), ...Object.keys(CHIPS)].map((param) => [param, params[param]]);
  // One more than a page shows whether another page follows.
  const loading = usePageData((get) =>
    get<Report<Task>>("reports/tasks", { ...Object.fromEntries(narrowing), offset, limit: PAGE_ROWS + 1 }),
  );
  return (
    <Card title="Tasks">
      <Controls params={params} />
      <Loaded from={loading}>
        {({ rows }) =>
          rows.length > 0 ? (
            <>
              <Table columns={COLUMNS} rows={rows.slice(0, PAGE_ROWS)} />
              <nav class="pager" aria-label="Pages of tasks">
                <span class="muted">
                  {count(offset + 1)} to {count(offset + Math.min(rows.length, PAGE_ROWS))}
                </span>
                {offset > 0 && <a href={linkHere({ offset: Math.max(0, offset - PAGE_ROWS) })}>Previous</a>}
                {rows.length > PAGE_ROWS && <a href={linkHere({ offset: offset + PAGE_ROWS })}>Next</a>}
              </nav>
            </>
          ) : (
            <Nothing>No tasks match.</Nothing>
          )
        }
      </Loaded>
    </Card>
  );
}
