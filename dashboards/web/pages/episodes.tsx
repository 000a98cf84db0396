import type { VNode } from "preact";
import { Tally } from "../components/figures.tsx";
import { type Column, RowName } from "../components/table.tsx";
import type { Episode } from "../data/rows.ts";
import { ListPage, type Menu } from "../lists/list-page.tsx";
import { linkToError, linkToTask } from "../routing/route.ts";
import { moment } from "../text/dates.ts";
import { count, dotted, duration } from "../text/format.ts";
import { endedBy } from "../text/words.ts";

const MENUS: Menu[] = [
  [
    "order",
    "Order",
    [
      ["", "Newest"],
      ["blocked", "Longest"],
    ],
  ],
];

const COLUMNS: Column<Episode>[] = [
  {
    heading: "Episode",
    cell: (episode) => (
      <RowName href={linkToTask(episode.task_id)} name={moment(episode.started_at, true)}>
        {dotted(episode.project, episode.host, episode.model)}
      </RowName>
    ),
  },
  {
    heading: "First error",
    isText: true,
    cell: ({ fingerprint, reason }) =>
      fingerprint ? <a href={linkToError(fingerprint)}>{reason ?? "unclassified error"}</a> : reason,
  },
  { heading: "Ended by", isText: true, cell: (episode) => endedBy(episode.ended_by) },
  { heading: "Failed attempts", cell: (episode) => count(episode.failed_attempts) },
  { heading: "Manual resumes", cell: (episode) => <Tally value={episode.manual_resumes} /> },
  { heading: "Idle", cell: (episode) => <Tally value={episode.idle_ms} format={duration} /> },
  { heading: "Blocked", cell: (episode) => <b>{duration(episode.blocked_ms)}</b> },
];

export function Episodes(): VNode {
  return (
    <ListPage<Episode, { blocked_ms: number }>
      noun="episode"
      menus={MENUS}
      columns={COLUMNS}
      keyOf={(episode) => episode.episode_id}
      selectors={["session", "fingerprint", "by_failure"]}
      sums={({ blocked_ms }) => `, blocked for ${duration(blocked_ms)}`}
      footnote="An episode runs from a failed attempt to the next good one in its session. Idle is the part in which pi had given up and nobody had come back yet. Time in which several children of one prompt were blocked counts once. Under a filter by model, the total is that model's share."
    />
  );
}
