import type { VNode } from "preact";
import type { Before } from "../../../../collector/reports/headline.ts";
import { Change, Figure, Money, Tally } from "../../components/figures.tsx";
import type { Headline, Summary } from "../../data/rows.ts";
import { linkTo, type Params } from "../../routing/route.ts";
import { count, duration, money, plural, rate } from "../../text/format.ts";
import { rescuerName } from "../../text/words.ts";

type Props = Headline & { summary: Summary };

interface RateProps {
  value: number;
  change: Before | undefined;
  format(value: number | null): string;
  unit: string;
}

/** More work alone raises a total, so it is the rate that is compared: by the arrow, its colour and the test alike. */
function Rate({ value, change, format, unit }: RateProps): VNode {
  return (
    <>
      <span>
        {format(value)} {unit}
      </span>
      {change && change.before !== null && change.now !== null && (
        <span class="compared">
          <Change now={change.now} before={change.before} couldBeChance={change.could_be_chance} /> from{" "}
          {format(change.before)}
          {change.could_be_chance && change.now !== change.before && ", could be chance"}
        </span>
      )}
    </>
  );
}

function BlockedTime(props: Props): VNode {
  const { tasks, blocked_ms, idle_ms, episodes, median_blocked_ms, manual_resumes } = props.summary;
  const total = <Tally value={blocked_ms} format={duration} href={linkTo("episodes", { order: "blocked" })} />;
  return (
    <Figure name="Blocked time" value={total}>
      {tasks > 0 && (
        <Rate
          value={(100 * blocked_ms) / tasks}
          change={props.before?.blocked_ms}
          format={duration}
          unit="per 100 tasks"
        />
      )}
      {episodes > 0 && (
        <span>
          <Tally value={episodes} href={linkTo("episodes")} /> {episodes === 1 ? "episode" : "episodes"}, median{" "}
          {duration(median_blocked_ms)}
        </span>
      )}
      {idle_ms > 0 && (
        <span>
          {duration(idle_ms)} of it idle{manual_resumes > 0 && `, ${plural(manual_resumes, "manual resume")}`}
        </span>
      )}
    </Figure>
  );
}

/** Counts of tasks in one line. Those of zero are left out. */
function Tallies({ of }: { of: [value: number, words: string, selection: Params][] }): VNode[] {
  return of
    .filter(([value]) => value > 0)
    .map(([value, words, selection]) => (
      <span class="listed" key={words}>
        <Tally value={value} href={linkTo("tasks", selection)} /> {words}
      </span>
    ));
}

function LostTasks(props: Props): VNode {
  const { ok, recovered, failed, task_failure_rate, no_answer, cancelled, unfinished, child_tasks } = props.summary;
  return (
    <Figure name="Lost tasks" value={<Tally value={failed} href={linkTo("tasks", { outcome: "failed" })} />}>
      {task_failure_rate !== null && (
        <Rate
          value={task_failure_rate}
          change={props.before?.failed}
          format={rate}
          unit={`of ${plural(ok + recovered + failed, "finished task")}`}
        />
      )}
      {no_answer + cancelled + unfinished > 0 && (
        <span>
          Also{" "}
          <Tallies
            of={[
              [no_answer, "with no answer", { no_answer: 1 }],
              [cancelled, "cancelled", { outcome: "cancelled" }],
              [unfinished, "unfinished", { outcome: "unfinished" }],
            ]}
          />
        </span>
      )}
      {child_tasks > 0 && (
        <span>
          <Tally value={child_tasks} href={linkTo("tasks", { child: 1 })} /> of all tasks{" "}
          {child_tasks === 1 ? "was" : "were"} started by another
        </span>
      )}
    </Figure>
  );
}

export function RecoverySpent({ recovery_cost_usd }: Summary): VNode {
  return (
    <Figure name="Recovery spent" value={<Money usd={recovery_cost_usd} />}>
      on fallbacks and its own failed attempts
    </Figure>
  );
}

function Smaller({ summary: row, rescues }: Props): VNode {
  return (
    <dl class="figures">
      <Figure
        name="Tasks rescued"
        value={<Tally value={row.recovered} href={linkTo("tasks", { outcome: "recovered" })} />}
      >
        <span>
          <Tallies
            of={rescues.map(({ rescued_by, tasks }) => [tasks, `by ${rescuerName(rescued_by)}`, { rescued_by }])}
          />
        </span>
      </Figure>
      <Figure
        name="Failed attempts"
        value={<Tally value={row.failed_attempts} href={linkTo("attempts", { result: "error" })} />}
      >
        <span>
          {rate(row.attempt_failure_rate)} of {count(row.ok_attempts + row.failed_attempts)}
        </span>
        {row.lost_ms > 0 && <span>{duration(row.lost_ms)} lost, with waits</span>}
      </Figure>
      <Figure name="Retry cost" value={<Money usd={row.retry_cost_usd} />}>
        {row.total_cost_usd !== null && <span>{money(row.total_cost_usd)} spent in all</span>}
        {Boolean(row.cache_miss_cost_usd) && <span>Cache misses ~{money(row.cache_miss_cost_usd)}</span>}
        {Boolean(row.estimated_cost_usd) && <span>Broken streams ~{money(row.estimated_cost_usd)}</span>}
        {row.cut_off_calls > 0 && (
          <span>
            {money(row.cut_off_cost_usd)} on {plural(row.cut_off_calls, "tool call")} cut off
          </span>
        )}
        {row.unpriced_attempts > 0 && <span>Without {plural(row.unpriced_attempts, "unpriced attempt")}</span>}
      </Figure>
      {Boolean(row.recovery_cost_usd) && <RecoverySpent {...row} />}
    </dl>
  );
}

export function HeadlineFigures(props: Props): VNode {
  return (
    <>
      <dl class="figures large">
        <BlockedTime {...props} />
        <LostTasks {...props} />
      </dl>
      <Smaller {...props} />
    </>
  );
}
