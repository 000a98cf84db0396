// `report budget`. Its SQL takes a call to end when pi's retries do. Where recovery is on, the machine is asked instead.
import { formatCount } from "../../core/common/figures.ts";
import { groupsOf, sum } from "../../core/common/lists.ts";
import { pathsIn } from "../../core/config/paths.ts";
import { recoveryIsOn } from "../../core/policy/scene.ts";
import type { PolicySettings } from "../../core/policy/step.ts";
import { type KnownErrors, type LostEpisode, ownEpisode } from "../analysis/advice/evidence.ts";
import { surestReplay } from "../analysis/advice/replay.ts";
import { type Sender, sendersOf, settingsOf } from "../analysis/advice/senders.ts";
import { chosenSettings } from "../pi/chosen-settings.ts";
import type { Queryable, Row } from "../store/store.ts";
import { attemptsDuring, type TaskRow } from "./advice-records.ts";
import type { ReportDefinition } from "./definition.ts";
import { runQuery } from "./query.ts";
import { rowsOf } from "./typed-rows.ts";

const MOST_RETRIES = 20_000;

/** A row of parts/advice-retries.sql. Its times are those of its task. */
interface Retry extends TaskRow {
  call_id: string | null;
  retry_no: number;
  outcome: string;
  task_outcome: string;
  lost_ms: number;
  wasted_usd: number | null;
}

interface RetriedCall {
  retries: Retry[];
  episode: LostEpisode;
  settings: PolicySettings;
}

/** The calls of each task that has recovery on. */
async function callsUnderRecovery(store: Queryable, retries: Retry[]): Promise<RetriedCall[][]> {
  const senders = sendersOf(retries, chosenSettings(pathsIn()).policy);
  const senderOf = ([first]: Retry[]): Sender => senders.get(first?.task_id ?? "") as Sender;
  const tasks = groupsOf(retries, ({ task_id }) => task_id).filter((task) => recoveryIsOn(settingsOf(senderOf(task))));
  const attempts = await attemptsDuring(
    store,
    tasks.map(([first]) => first as Retry),
  );
  const known: KnownErrors = new Map();
  return tasks.map((task, index) => {
    const attemptsOf = Map.groupBy(attempts[index] ?? [], ({ call_id }) => call_id);
    return [...Map.groupBy(task, ({ call_id }) => call_id)].flatMap(([callId, ofCall]) => {
      const episode = ownEpisode(attemptsOf.get(callId) ?? [], known);
      return episode ? { retries: ofCall, episode, settings: settingsOf(senderOf(task), episode.inferred) } : [];
    });
  });
}

/** A retry that recovery would have made in pi's place saves nothing, and a call that it would have finished is not lost. */
function withRecovery(row: Row, tasks: RetriedCall[][]): Row {
  const maxRetries = Number(row.max_retries);
  const replays = tasks.map((calls) =>
    calls.flatMap(({ retries, episode, settings }) => {
      const beyond = retries.filter(({ retry_no }) => retry_no > maxRetries);
      const lower = { ...settings, retry: { ...settings.retry, maxRetries } };
      return beyond.length > 0 ? { beyond, ...surestReplay(episode, lower) } : [];
    }),
  );
  const madeAnyway = replays.flat().flatMap(({ beyond, carriedOn }) => (carriedOn ? beyond : []));
  const finished = replays.flat().flatMap(({ beyond, spared }) => (spared > 0 ? beyond : []));
  const tasksKept = replays.filter(
    (calls) => calls[0]?.beyond[0]?.task_outcome === "recovered" && calls.every(({ spared }) => spared > 0),
  );
  const retriesSaved = Number(row.retries_saved) - madeAnyway.length;
  const savedUsd = Number(row.saved_cost_usd) - sum(madeAnyway, ({ wasted_usd }) => wasted_usd ?? 0);
  return {
    ...row,
    retries_saved: retriesSaved,
    saved_ms: Number(row.saved_ms) - sum(madeAnyway, ({ lost_ms }) => lost_ms),
    saved_cost_usd: row.saved_cost_usd === null || retriesSaved === 0 ? null : Math.max(0, savedUsd),
    recoveries_lost: Number(row.recoveries_lost) - finished.filter(({ outcome }) => outcome === "ok").length,
    tasks_lost: Number(row.tasks_lost) - tasksKept.length,
    retries_left_to_recovery: madeAnyway.length,
  };
}

export const budget: ReportDefinition = {
  name: "budget",
  async run(store, query) {
    const [{ columns, rows: byPiAlone }, retries] = await Promise.all([
      runQuery(store, "budget", query),
      rowsOf<Retry>(store, "parts/advice-retries", { filters: query.filters, limit: MOST_RETRIES }),
    ]);
    const tasks = await callsUnderRecovery(store, retries);
    const rows = byPiAlone.map((row) => withRecovery(row, tasks));
    const caveat = [
      "The data cannot say what a higher retry.maxRetries would have done: those attempts were never made.",
      tasks.length > 0 &&
        "Where recovery is on, it would have made the retries that pi did not, except at 0, which turns it off.",
      tasks.length > 0 &&
        retries.length === MOST_RETRIES &&
        `That is allowed for in the latest ${formatCount(MOST_RETRIES)} retries only.`,
    ];
    return { columns: [...columns, "retries_left_to_recovery"], rows, caveat: caveat.filter(Boolean).join(" ") };
  },
  table: [
    ["attempt_no", "attempt", "count"],
    ["attempts", "made", "count"],
    ["succeeded", "succeeded", "count"],
    ["success_rate", "chance", "rate"],
  ],
};
