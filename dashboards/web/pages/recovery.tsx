import type { ComponentChildren, VNode } from "preact";
import { sum } from "../../../core/common/lists.ts";
import { Figure, Tally } from "../components/figures.tsx";
import { Card, Nothing, PageHeading } from "../components/layout.tsx";
import { Loaded } from "../components/loaded.tsx";
import { Scope } from "../components/scope.tsx";
import { RowName, Table } from "../components/table.tsx";
import { TriggerBadge, triggerMeaning } from "../components/triggers.tsx";
import type { Headline, List, RecoveryRow, Report, Summary, Task } from "../data/rows.ts";
import { usePageData } from "../data/view.ts";
import { linkTo } from "../routing/route.ts";
import { capitalised, duration, rate } from "../text/format.ts";
import { fixName, rescuerName, waitName } from "../text/words.ts";
import { RecoverySpent } from "./overview/headline.tsx";
import { TaskTable } from "./tasks.tsx";

const OUR_RESCUERS = ["marker", "recovery", "fallback", "fix"];
const PAID_TASKS = { recovery_spent: 1, order: "recovery" };
const TASKS_SHOWN = 5;

function Rescues({ summary, rescues }: Headline & { summary: Summary }): VNode {
  return (
    <section class="card" aria-label="What it rescued and spent">
      <dl class="figures">
        {OUR_RESCUERS.map((rescued_by) => {
          const tasks = rescues.find((row) => row.rescued_by === rescued_by)?.tasks ?? 0;
          const value = <Tally value={tasks} href={linkTo("tasks", { rescued_by })} />;
          return (
            <Figure key={rescued_by} name={`Rescued by ${rescuerName(rescued_by)}`} value={value}>
              {tasks === 1 ? "task" : "tasks"}
            </Figure>
          );
        })}
        <RecoverySpent {...summary} />
      </dl>
    </section>
  );
}

interface OutcomesProps {
  title: string;
  heading: string;
  rows: RecoveryRow[];
  /** A column of the rows, and the selector of the same name. */
  by: "trigger" | "fix" | "wait_reason";
  nameOf(value: string): ComponentChildren;
}

/** How the attempts of each kind went. It takes no room if there were none. */
function Outcomes({ title, heading, rows, by, nameOf }: OutcomesProps): VNode | null {
  const kinds = [...Map.groupBy(rows, (row) => row[by])]
    .flatMap(([kind, ofKind]) => {
      const total = (column: "attempts" | "succeeded" | "wait_ms"): number => sum(ofKind, (row) => row[column]);
      return kind === null
        ? []
        : { kind, attempts: total("attempts"), succeeded: total("succeeded"), waitMs: total("wait_ms") };
    })
    .sort((a, b) => b.attempts - a.attempts);
  if (kinds.length === 0) return null;
  return (
    <Card title={title}>
      <Table
        rows={kinds}
        keyOf={({ kind }) => kind}
        columns={[
          { heading, cell: ({ kind }) => nameOf(kind) },
          {
            heading: "Attempts",
            cell: ({ kind, attempts }) => <Tally value={attempts} href={linkTo("attempts", { [by]: kind })} />,
          },
          {
            heading: "Succeeded",
            cell: ({ kind, succeeded }) => (
              <Tally value={succeeded} href={linkTo("attempts", { [by]: kind, result: "ok" })} />
            ),
          },
          { heading: "Rate", cell: ({ attempts, succeeded }) => rate(succeeded / attempts) },
          by !== "fix" && { heading: "Waited", cell: ({ waitMs }) => <Tally value={waitMs} format={duration} /> },
        ]}
      />
    </Card>
  );
}

function Attempts({ rows }: Report<RecoveryRow>): VNode {
  if (rows.length === 0) return <Nothing>Nothing was retried in this range.</Nothing>;
  return (
    <>
      <Outcomes
        title="Retries"
        heading="Made by"
        rows={rows.filter(({ trigger }) => trigger !== "initial")}
        by="trigger"
        nameOf={(trigger) => (
          <>
            <TriggerBadge of={trigger} />
            <span class="second-line">{triggerMeaning(trigger)}</span>
          </>
        )}
      />
      <Outcomes
        title="Waits and probes"
        heading="Before the attempt"
        rows={rows}
        by="wait_reason"
        nameOf={(reason) => <RowName name={waitName(reason)} />}
      />
      <Outcomes
        title="Fixes"
        heading="The provider refused"
        rows={rows}
        by="fix"
        nameOf={(fix) => <RowName name={capitalised(fixName(fix))} />}
      />
    </>
  );
}

export function Recovery(): VNode {
  const loading = usePageData("recovery", ({ get }) =>
    Promise.all([
      get<Headline>("headline"),
      get<Report<RecoveryRow>>("reports/recovery"),
      get<List<Task>>("tasks", { ...PAID_TASKS, limit: TASKS_SHOWN }),
    ]),
  );
  return (
    <>
      <PageHeading title="Recovery" note="What carried tasks on after an error, and what it cost.">
        <Scope />
      </PageHeading>
      <Loaded from={loading} size="page">
        {([{ summary, rescues }, attempts, paid]) => (
          <>
            {summary && <Rescues summary={summary} rescues={rescues} />}
            <Attempts {...attempts} />
            {paid.total > 0 && (
              <Card
                title="Where recovery spent most"
                action={paid.total > TASKS_SHOWN && <a href={linkTo("tasks", PAID_TASKS)}>All of them</a>}
              >
                <TaskTable tasks={paid.rows} />
              </Card>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
