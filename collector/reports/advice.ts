// `report advice`, and the line of the summary that quotes it.
import { formatCount } from "../../core/common/figures.ts";
import { plural } from "../../core/common/text.ts";
import { pathsIn } from "../../core/config/paths.ts";
import { isHostModel } from "../../core/recording/messages.ts";
import { caseOf, gainsOf } from "../analysis/advice/changes.ts";
import { bestRemedy, type CutOff, cutOffRemedy, type Remedy } from "../analysis/advice/remedies.ts";
import { type Sender, sendersOf } from "../analysis/advice/senders.ts";
import {
  type AdviceRow,
  idleTimeoutRow,
  noFailureText,
  type Replies,
  rowOf,
  withoutChange,
} from "../analysis/advice/wording.ts";
import { modelOf } from "../analysis/attempt.ts";
import { chosenSettings } from "../pi/chosen-settings.ts";
import type { Queryable } from "../store/store.ts";
import { lostEpisodes, type TaskRow } from "./advice-records.ts";
import type { ReportDefinition } from "./definition.ts";
import { type Query, runQuery } from "./query.ts";
import { rowsOf } from "./typed-rows.ts";

/** The summary has to stay quick on a large store, so it replays fewer tasks. */
const MOST_TASKS = { report: 2000, summary: 100 };

const COLUMNS: (keyof AdviceRow)[] = [
  "id",
  "setting",
  "value",
  "owner",
  "tasks_saved",
  "tasks_possibly_saved",
  "resumes_saved",
  "extra_requests",
  "extra_wait_ms",
  "command",
  "text",
  "fallback_cost_usd",
];

/** If it quotes a row of the report, it has that row's other keys too. */
export type Advice = Remedy & Partial<AdviceRow>;

interface Findings {
  rows: AdviceRow[];
  /** What is left to say if no row saves a task. Undefined if one does, or if nothing went wrong. */
  remedy?: Remedy;
  /** Whether every failed task in the range was looked at. */
  complete: boolean;
}

const savesTasks = (row: AdviceRow): boolean => row.tasks_saved + row.tasks_possibly_saved > 0;

async function findings(store: Queryable, { filters = {}, overlap }: Query, mostTasks: number): Promise<Findings> {
  // A fallback is another model than the one that is asked about, and a timeout holds for them all.
  const ofAnyModel = { ...filters, provider: undefined, model: undefined };
  const [failed, latest] = await Promise.all([
    rowsOf<TaskRow>(store, "parts/advice-tasks", { filters, overlap, limit: mostTasks + 1 }),
    rowsOf<Replies>(store, "parts/advice-replies", { filters: ofAnyModel }),
  ]);
  const [tasks, complete] = [failed.slice(0, mostTasks), failed.length <= mostTasks];
  const { policy, idleTimeoutMs } = chosenSettings(pathsIn());
  const senders = sendersOf(tasks, policy);
  const cases = (await lostEpisodes(store, tasks)).flatMap((episode) => {
    const [firstTask = ""] = episode.counted;
    return caseOf(episode, senders.get(firstTask) as Sender) ?? [];
  });
  const ofLost = `${complete ? "" : "the latest "}${plural(tasks.length, "failed task")}`;
  const mostUsed = latest.filter((row) => row.replies > 0 && !isHostModel(row)).map(modelOf);
  const rows = gainsOf(cases, mostUsed)
    .map((gain) => rowOf(gain, ofLost, latest))
    .concat(idleTimeoutRow(latest, idleTimeoutMs) ?? []);
  if (rows.some(savesTasks)) return { rows, complete };

  const remedy = bestRemedy((await runQuery(store, "endings", { filters, overlap })).rows);
  const lead = withoutChange(cases) + (complete ? "" : ` That is of ${ofLost}.`);
  if (remedy) return { rows, complete, remedy: { ...remedy, text: `${lead} ${remedy.text}` } };
  const [cutOff] = await rowsOf<CutOff>(store, "parts/advice-cut-off", { filters, overlap });
  return { rows, complete, remedy: cutOff && cutOffRemedy(cutOff) };
}

/** The one change that would have saved the most of the summary's failed tasks. Null if nothing failed or stalled. */
export async function summaryAdvice(store: Queryable, query: Query = {}): Promise<Advice | null> {
  const { rows, remedy } = await findings(store, query, MOST_TASKS.summary);
  const [best] = rows;
  return remedy ?? (best ? { ...best, calls: best.tasks_saved + best.tasks_possibly_saved } : null);
}

export const advice: ReportDefinition = {
  name: "advice",
  description: "The settings that would have saved failed tasks, found by replaying them, with what each would cost.",
  async run(store, query) {
    const { rows, remedy, complete } = await findings(store, query, MOST_TASKS.report);
    const nothing = !rows.some(savesTasks) && (remedy?.text ?? noFailureText(query.filters ?? {}));
    const partial = `Only the latest ${formatCount(MOST_TASKS.report)} failed tasks were replayed; --until reaches earlier ones.`;
    const caveat = [nothing, !complete && partial].filter(Boolean).join(" ");
    return { columns: COLUMNS, rows: rows.slice(0, query.limit), ...(caveat && { caveat }) };
  },
};
