import type { VNode } from "preact";
import { usePageData } from "../api.ts";
import { StackedBars } from "../charts/bars.tsx";
import { Loaded } from "../components/loaded.tsx";
import { Card, Facts, Figure } from "../components/parts.tsx";
import { RuleToCopy } from "../components/rule-to-copy.tsx";
import { Table } from "../components/table.tsx";
import { count, duration, localTime, rate } from "../format.ts";
import { loadOverTime, type Periods, totalsOver, unitOf } from "../periods.ts";
import { linkTo, type Params, type Route } from "../route.ts";
import type { ErrorDetail, TrendRow } from "../rows.ts";
import { decided, errorName, NO_TEXT, why } from "../words.ts";

type Split = ErrorDetail["split"];

function addedUp(split: Split, keyOf: (row: Split[number]) => string): Split {
  return [...Map.groupBy(split, keyOf).values()]
    .map((rows) => ({ ...(rows[0] as Split[number]), errors: rows.reduce((total, row) => total + row.errors, 0) }))
    .sort((a, b) => b.errors - a.errors);
}

function Group({ group, split, rule, trend }: ErrorDetail & { trend: Periods & { rows: TrendRow[] } }): VNode {
  const tasks = { fingerprint: group.fingerprint };
  const tasksWith = (params: Params = {}): string => linkTo("tasks", { ...tasks, ...params });
  const totals = totalsOver(trend, trend.rows, (row) => row.errors);
  return (
    <>
      <Card title={errorName(group)} note={group.fingerprint ?? ""}>
        {group.example === null ? <p class="muted">{NO_TEXT}</p> : <pre>{group.example}</pre>}
        <Facts
          facts={[
            ["First seen", localTime(group.first_seen)],
            ["Last seen", localTime(group.last_seen)],
            ["Next", group.next_check],
          ]}
        />
      </Card>
      <div class="figures">
        <Figure name="Errors" value={count(group.errors)} href={tasksWith()}>
          See their tasks
        </Figure>
        <Figure name="Recovered" value={rate(group.recovered_share)} href={tasksWith({ outcome: "recovered" })}>
          {count(group.recovered)} in calls that ended well
        </Figure>
        <Figure name="Time lost" value={duration(group.lost_ms)} href={tasksWith({ order: "lost" })}>
          in these attempts and the waits after them
        </Figure>
      </div>
      <div class="pair">
        <Card title="Trend" note={unitOf(trend)}>
          <StackedBars
            label="Errors over time"
            periods={trend}
            tasks={tasks}
            series={[{ name: "errors", tone: "failed-fill", texture: "solid", totals, tasks }]}
          />
        </Card>
        <Card title="By model">
          <Table
            rows={addedUp(split, (row) => JSON.stringify([row.provider, row.model]))}
            columns={[
              { heading: "Model", class: "text", cell: (row) => row.model ?? "not known" },
              { heading: "Provider", class: "text", cell: (row) => row.provider ?? "not known" },
              {
                heading: "Errors",
                cell: (row) => count(row.errors),
                link: ({ provider, model }) => tasksWith({ provider, model }),
              },
            ]}
          />
        </Card>
      </div>
      <Card title="What was decided">
        <Table
          rows={addedUp(split, (row) => decided(row) + why(row))}
          columns={[
            { heading: "Decision", class: "text", cell: (row) => decided(row) },
            { heading: "Why", class: "text", cell: (row) => why(row) },
            { heading: "Errors", cell: (row) => count(row.errors), link: ({ decision }) => tasksWith({ decision }) },
          ]}
        />
      </Card>
      <Card title="A rule for this error" note="its verdict can be retryable, stop or overflow">
        {rule ? <RuleToCopy rule={rule} /> : <p class="muted">No code or wording tells this error from others.</p>}
      </Card>
    </>
  );
}

export function ErrorGroupPage({ id }: Route): VNode {
  const loading = usePageData(async (get) => {
    const detail = await get<ErrorDetail>(`errors/${id}`);
    return {
      ...detail,
      trend: await loadOverTime<TrendRow>(get, "error-trends", { fingerprint: detail.group.fingerprint }),
    };
  });
  return <Loaded from={loading}>{(data) => <Group {...data} />}</Loaded>;
}
