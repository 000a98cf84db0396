import type { VNode } from "preact";
import { Badge, Tally } from "../components/figures.tsx";
import { type Column, RowName } from "../components/table.tsx";
import { TRIGGER_OPTIONS, TriggerBadge, TriggerLegend } from "../components/triggers.tsx";
import type { Attempt } from "../data/rows.ts";
import { anyOf, ListPage, type Menu } from "../lists/list-page.tsx";
import { linkToError, linkToTask } from "../routing/route.ts";
import { moment } from "../text/dates.ts";
import { errorName } from "../text/errors.ts";
import { dotted, duration, UNKNOWN } from "../text/format.ts";
import { decided, fixName, waitName } from "../text/words.ts";

const MENUS: Menu[] = [
  ["result", "Result", anyOf("error", "ok", "cancelled", "resent")],
  ["trigger", "Trigger", [["", "Any"], ...TRIGGER_OPTIONS]],
];

function ErrorOf({ attempt }: { attempt: Attempt }): VNode {
  if (attempt.outcome !== "error") return <span class="zero">{UNKNOWN}</span>;
  const name = errorName(attempt);
  return (
    <>
      {attempt.fingerprint ? <a href={linkToError(attempt.fingerprint)}>{name}</a> : name}
      <span class="second-line">{decided(attempt)}</span>
    </>
  );
}

function TriggerOf({ attempt: { trigger, fix, wait_reason } }: { attempt: Attempt }): VNode {
  const detail = fix ? `Fixed ${fixName(fix)}` : wait_reason && waitName(wait_reason);
  return (
    <>
      <TriggerBadge of={trigger} />
      {detail && <span class="second-line">{detail}</span>}
    </>
  );
}

const COLUMNS: Column<Attempt>[] = [
  {
    heading: "Attempt",
    cell: (attempt) => (
      <RowName href={linkToTask(attempt.task_id)} name={moment(attempt.started_at, true)}>
        {dotted(attempt.project, attempt.host, attempt.model)}
      </RowName>
    ),
  },
  { heading: "Result", isText: true, cell: (attempt) => <Badge of={attempt.outcome} /> },
  { heading: "Error", isText: true, cell: (attempt) => <ErrorOf attempt={attempt} /> },
  { heading: "Trigger", isText: true, cell: (attempt) => <TriggerOf attempt={attempt} /> },
  { heading: "Try", cell: (attempt) => <Tally value={attempt.attempt_no} /> },
  { heading: "Waited", cell: (attempt) => <Tally value={attempt.wait_ms} format={duration} /> },
  { heading: "Took", cell: (attempt) => duration(attempt.duration_ms) },
];

export function Attempts(): VNode {
  return (
    <ListPage
      noun="attempt"
      menus={MENUS}
      columns={COLUMNS}
      keyOf={(attempt) => attempt.attempt_id}
      legend={(rows) => <TriggerLegend attempts={rows} />}
      footnote="An attempt is one request to the model. Each opens the task that made it."
    />
  );
}
