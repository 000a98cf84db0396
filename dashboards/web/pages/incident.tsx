import type { VNode } from "preact";
import { MINUTE_MS } from "../../../core/common/time.ts";
import { chartNote, ErrorChart, loadErrorTimeline } from "../charts/error-chart.tsx";
import { Breakdown } from "../components/breakdown.tsx";
import { CopyButton } from "../components/copy.tsx";
import { ErrorTable } from "../components/error-table.tsx";
import { Badge, Figure, Money, Tally } from "../components/figures.tsx";
import { Blocked, TasksHit, TasksLost } from "../components/incident-table.tsx";
import { Card, PageHeading } from "../components/layout.tsx";
import { Loaded } from "../components/loaded.tsx";
import { LabelChips } from "../components/scope.tsx";
import type { ErrorGroup, Incident, List, Report, Task } from "../data/rows.ts";
import { rangeForApi, usePageData } from "../data/view.ts";
import { scopeOf } from "../routing/links.ts";
import { linkTo, type Route } from "../routing/route.ts";
import { deadline, fromNow, rangeText } from "../text/dates.ts";
import { dotted, duration, money, plural } from "../text/format.ts";
import { parseRange, type Range } from "../time/range.ts";
import { TaskTable } from "./tasks.tsx";

const TASKS_SHOWN = 8;

const rangeOf = (incident: Incident): Required<Range> => ({
  sinceMs: Date.parse(incident.started_at),
  untilMs: Date.parse(incident.ended_at),
});

function Cost({ total_cost_usd, recovery_cost_usd, estimated_cost_usd }: Incident): VNode {
  return (
    <Figure name="Cost" value={<Money usd={total_cost_usd} />}>
      {Boolean(recovery_cost_usd) && <span>{money(recovery_cost_usd)} spent by recovery</span>}
      {Boolean(estimated_cost_usd) && <span>{money(estimated_cost_usd)} of it estimated</span>}
    </Figure>
  );
}

function Summary({ incident }: { incident: Incident }): VNode {
  const errors = linkTo("attempts", { ...scopeOf(incident), result: "error" });
  return (
    <section class="card" aria-label="What happened" data-tone={incident.ongoing ? "ongoing" : undefined}>
      <p class="lead">
        {incident.ongoing === 1 && <Badge of="ongoing" />} {incident.explanation}
      </p>
      <dl class="figures">
        <Figure name={incident.ongoing ? "So far" : "Lasted"} value={duration(incident.duration_ms)}>
          {incident.resets_at && `resets at ${deadline(incident.resets_at)}, ${fromNow(incident.resets_at)}`}
        </Figure>
        <Figure name="Blocked time" value={<Blocked incident={incident} />} />
        <Figure name="Tasks lost" value={<TasksLost incident={incident} />} />
        <Figure name="Tasks hit" value={<TasksHit incident={incident} />}>
          {incident.machines !== null && `on ${plural(incident.machines, "machine")}`}
        </Figure>
        <Figure name="Errors" value={<Tally value={incident.errors} href={errors} />}>
          in {plural(incident.attempts, "attempt")}
        </Figure>
        <Cost {...incident} />
      </dl>
    </section>
  );
}

/** With some time either side, so that its start and its end can be seen. */
function Timeline({ incident }: { incident: Incident }): VNode {
  const loading = usePageData(`timeline ${incident.ended_at}`, (view) => {
    const { sinceMs, untilMs } = rangeOf(incident);
    const marginMs = Math.max(MINUTE_MS, incident.duration_ms / 4);
    const around = { sinceMs: Math.round(sinceMs - marginMs), untilMs: Math.round(untilMs + marginMs) };
    return loadErrorTimeline(view, { ...scopeOf(incident), ...rangeForApi(around) }, view.bars(around));
  });
  return (
    <Card title="Timeline" note={chartNote(loading.data)}>
      <Loaded from={loading}>
        {(timeline) => (
          <ErrorChart
            {...timeline}
            incidents={[incident]}
            zoomTo={(range) => linkTo("", { ...scopeOf(incident), ...range })}
          />
        )}
      </Loaded>
    </Card>
  );
}

function Details({ incident }: { incident: Incident }): VNode {
  const scope = scopeOf(incident);
  const hit = { ...scope, result: "error", order: "lost" };
  const errors = usePageData(`errors ${incident.ended_at}`, ({ get }) =>
    get<Report<ErrorGroup>>("reports/errors", scope),
  );
  const tasks = usePageData(`tasks ${incident.ended_at}`, ({ get }) =>
    get<List<Task>>("tasks", { ...hit, limit: TASKS_SHOWN }),
  );
  return (
    <>
      <Summary incident={incident} />
      <Timeline incident={incident} />
      <div class="columns">
        <Card title="Errors">
          <Loaded from={errors}>{({ rows }) => <ErrorTable groups={rows} scope={scope} />}</Loaded>
        </Card>
        <Breakdown of="host" selection={scope} />
      </div>
      <Card title="Tasks" note="most time lost first" action={<a href={linkTo("tasks", hit)}>All of them</a>}>
        <Loaded from={tasks}>{({ rows }) => <TaskTable tasks={rows} />}</Loaded>
      </Card>
    </>
  );
}

export function IncidentPage({ id, params }: Route): VNode {
  const loading = usePageData("incident", async ({ get }) => {
    const { sinceMs } = parseRange({ since: params.at }, Date.now());
    const at = rangeForApi({ sinceMs, untilMs: sinceMs && sinceMs + 1 });
    const { rows } = await get<Report<Incident>>("reports/incidents", at);
    // Spans that arrive late can move an incident's start, and with it its id.
    const incident = rows.find(({ incident_id }) => incident_id === id) ?? (params.at && rows.length === 1 && rows[0]);
    if (!incident) throw new Error("There is no such incident under these filters. It may have been pruned.");
    return incident;
  });
  const incident = loading.data;
  return (
    <>
      <PageHeading
        parent={["Incidents", "incidents"]}
        title={incident?.title ?? "Incident"}
        note={incident && dotted(rangeText(rangeOf(incident)), incident.models, incident.reason)}
      >
        <div class="scope">
          <LabelChips />
          <CopyButton name="Copy link" text={() => location.href} />
        </div>
      </PageHeading>
      <Loaded from={loading} size="page">
        {(found) => <Details incident={found} />}
      </Loaded>
    </>
  );
}
