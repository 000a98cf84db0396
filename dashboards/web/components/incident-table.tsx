import type { VNode } from "preact";
import type { Incident } from "../data/rows.ts";
import { linkToIncident, scopeOf } from "../routing/links.ts";
import { linkTo } from "../routing/route.ts";
import { moment } from "../text/dates.ts";
import { count, dotted, duration, money } from "../text/format.ts";
import { Badge, Tally } from "./figures.tsx";
import { RowName, Table } from "./table.tsx";

export function TasksHit({ incident }: { incident: Incident }): VNode {
  return <Tally value={incident.tasks_hit} href={linkTo("tasks", { ...scopeOf(incident), result: "error" })} />;
}

export function TasksLost({ incident }: { incident: Incident }): VNode {
  const href = linkTo("tasks", { ...scopeOf(incident), result: "error", outcome: "failed" });
  return <Tally value={incident.tasks_lost} href={href} />;
}

export function Blocked({ incident }: { incident: Incident }): VNode {
  const href = linkTo("episodes", { ...scopeOf(incident), by_failure: 1, order: "blocked" });
  return <Tally value={incident.blocked_ms} format={duration} href={href} />;
}

export function IncidentTable({ incidents, brief }: { incidents: Incident[]; brief?: boolean }): VNode {
  return (
    <Table
      rows={incidents}
      keyOf={(incident) => incident.incident_id}
      columns={[
        {
          heading: "Incident",
          cell: (incident) => (
            <RowName
              href={linkToIncident(incident)}
              name={incident.title}
              badge={incident.ongoing === 1 && <Badge of="ongoing" />}
            >
              {dotted(moment(incident.started_at), duration(incident.duration_ms))}
            </RowName>
          ),
        },
        !brief && {
          heading: "Cause",
          isText: true,
          cell: ({ reason, models }) => (
            <>
              {reason} <span class="second-line">{models}</span>
            </>
          ),
        },
        !brief && { heading: "Machines", cell: (incident) => count(incident.machines) },
        !brief && { heading: "Tasks hit", cell: (incident) => <TasksHit incident={incident} /> },
        { heading: "Tasks lost", cell: (incident) => <TasksLost incident={incident} /> },
        { heading: "Blocked", cell: (incident) => <Blocked incident={incident} /> },
        !brief && { heading: "Cost", cell: (incident) => money(incident.total_cost_usd) },
      ]}
    />
  );
}
