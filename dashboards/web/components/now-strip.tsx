import type { VNode } from "preact";
import { DAY_MS, LONGEST_TASK_MS } from "../../../core/common/time.ts";
import { useLoad } from "../data/load.ts";
import { request } from "../data/request.ts";
import type { List, Waiter } from "../data/rows.ts";
import { currentRoute, LABELS, linkTo, linkToTask, pick } from "../routing/route.ts";
import { deadline, fromNow } from "../text/dates.ts";
import { modelName } from "../text/words.ts";
import { Tally } from "./figures.tsx";

const LONGEST_TASK = `${LONGEST_TASK_MS / DAY_MS}d`;
const SHOWN = 3;
const TIMEOUT_MS = 30_000;

function Waiting(waiter: Waiter): VNode {
  const { task_id, parent_task_id, project, host, waiting_until, reason, wait_reason } = waiter;
  return (
    <li>
      <a href={linkToTask(task_id)}>{[project, host].filter(Boolean).join(" on ") || "A task"}</a>
      {parent_task_id && ", a child task,"} {wait_reason === "shared" ? "shares another pi's wait" : "is waiting"} for{" "}
      {modelName(waiter)} {reason && `(${reason})`} {wait_reason === "probe" ? "and probes it at" : "until"}{" "}
      <b>{deadline(waiting_until)}</b>, {fromNow(waiting_until)}
    </li>
  );
}

/** Who is waiting at this moment, whatever the range. It takes no room while nobody is. */
export function NowStrip(): VNode | null {
  const params = { ...pick(currentRoute().params, LABELS), limit: SHOWN };
  const { data, error } = useLoad(JSON.stringify(["waiting", params]), (signal) =>
    request<List<Waiter>>("waiting", params, signal, TIMEOUT_MS),
  );
  // An old answer says nothing about now.
  if (error || !data?.total) return null;
  return (
    <section class="now" data-tone="waiting" aria-label="Now">
      <h2>Now</h2>
      <ul>
        {data.rows.map((waiter) => (
          <Waiting key={waiter.task_id} {...waiter} />
        ))}
        {data.total > SHOWN && (
          <li>
            In all,{" "}
            <Tally value={data.total} href={linkTo("tasks", { waiting: 1, since: LONGEST_TASK, until: null })} /> tasks
            are waiting.
          </li>
        )}
      </ul>
    </section>
  );
}
