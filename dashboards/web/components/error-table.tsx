import type { ComponentChildren, VNode } from "preact";
import type { ErrorGroup, Impact } from "../data/rows.ts";
import { linkTo, linkToError, type Params } from "../routing/route.ts";
import { fromNow } from "../text/dates.ts";
import { distinctTitles, errorName } from "../text/errors.ts";
import { duration, rate } from "../text/format.ts";
import { Badge, Tally } from "./figures.tsx";
import { RowName, Table } from "./table.tsx";

/** The three counts of some errors, each linked to its rows. Without `selection` no link can pick those errors out. */
export function impactOf(
  { errors, tasks_hit, tasks_lost }: Impact,
  selection: Params | null,
): Record<keyof Impact, VNode> {
  const link = (list: string, more?: Params): string | null =>
    selection && linkTo(list, { ...selection, result: "error", ...more });
  return {
    errors: <Tally value={errors} href={link("attempts")} />,
    tasks_hit: <Tally value={tasks_hit} href={link("tasks")} />,
    tasks_lost: <Tally value={tasks_lost} href={link("tasks", { outcome: "failed", ended_call: 1 })} />,
  };
}

interface ErrorTableProps {
  groups: ErrorGroup[];
  /** The range and the filters that the groups were counted in, if they are not the URL's. */
  scope?: Params;
  /** Fingerprints that did not occur in the period before. */
  fresh?: Set<string | null>;
  /** With this, the table has all of its columns. */
  trendOf?(group: ErrorGroup): ComponentChildren;
}

export function ErrorTable({ groups, scope, fresh, trendOf }: ErrorTableProps): VNode {
  const impact = (group: ErrorGroup): Record<keyof Impact, VNode> =>
    impactOf(group, group.fingerprint ? { ...scope, fingerprint: group.fingerprint } : null);
  const titles = distinctTitles(groups);
  const isFull = trendOf !== undefined;
  return (
    <Table
      rows={groups}
      keyOf={(group) => group.fingerprint}
      columns={[
        {
          heading: "Error",
          cell: (group) => (
            <RowName
              href={group.fingerprint && linkToError(group.fingerprint, scope)}
              name={titles.get(group) ?? ""}
              badge={fresh?.has(group.fingerprint) && <Badge of="new" />}
            >
              {group.example && errorName(group)}
            </RowName>
          ),
        },
        isFull && { heading: "Trend", cell: trendOf },
        { heading: "Errors", cell: (group) => impact(group).errors },
        isFull && { heading: "Recovered", cell: (group) => rate(group.recovered_share) },
        isFull && { heading: "Tasks hit", cell: (group) => impact(group).tasks_hit },
        { heading: "Tasks lost", cell: (group) => impact(group).tasks_lost },
        isFull && { heading: "Time lost", cell: (group) => duration(group.lost_ms) },
        isFull && { heading: "Last seen", cell: (group) => fromNow(group.last_seen) },
      ]}
    />
  );
}
