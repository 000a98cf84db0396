// What a person can do about the failures that no setting would have got past.
import { sum } from "../../../core/common/lists.ts";
import { plural } from "../../../core/common/text.ts";
import { accountOfCutOffCalls } from "../../../core/policy/advice.ts";
import type { Row } from "../../store/store.ts";

export interface Remedy {
  id: string;
  /** How many failed calls it bears on. */
  calls: number;
  text: string;
}

/** An ending goes to the first of these that bears on it. */
const REMEDIES: { id: string; bearsOn(ending: Row): boolean; advise(calls: string, tasks: string): string }[] = [
  {
    id: "set-up",
    bearsOn: ({ stage }) => stage === "setup",
    advise: (_calls, tasks) =>
      `${tasks} failed before pi sent a request, for want of a model or a credential. "pi-retrace doctor" checks the set-up.`,
  },
  {
    id: "compaction",
    bearsOn: ({ stage }) => stage === "compaction",
    advise: (calls) =>
      `${calls} overflowed the context, and the request to compact it failed. "pi-retrace report endings" names that error; compact again once it has cleared.`,
  },
  {
    id: "signal",
    bearsOn: ({ stage }) => stage === "signal",
    advise: (_calls, tasks) =>
      `A signal ended ${tasks}. If that was a timeout, raise it, or set deadlineMs so that pi stops in time.`,
  },
  {
    id: "quota",
    bearsOn: ({ reason }) => reason === "quota",
    advise: (calls) =>
      `${calls} ended on an empty balance, or on a usage cap that lasts too long to wait for. Top up, raise the plan or add a fallback model; "pi-retrace report errors" shows which.`,
  },
  {
    id: "auth",
    bearsOn: ({ reason, failure_kind }) => reason === "auth" || failure_kind === "auth",
    advise: (calls) => `${calls} ended on a refused credential. Check the API key or the sign-in, and its access.`,
  },
  {
    id: "override",
    bearsOn: ({ decision }) => decision === "blocked_by_pi",
    advise: (calls) =>
      `${calls} ended because pi's lists overruled a rule. If those errors are transient, add "override": true to the rule; "pi-retrace report rules" names it.`,
  },
  {
    id: "install",
    bearsOn: ({ decision, verdict }) => decision === null && verdict === "retryable",
    advise: (calls) =>
      `${calls} in your history ended on errors that the shipped rules call transient. With the extension in pi they are retried; "pi-retrace doctor" checks that it is.`,
  },
  {
    id: "incidents",
    bearsOn: ({ decision, verdict }) =>
      decision === "exhausted" || decision === "retry_disabled" || verdict === "retryable",
    advise: (calls) =>
      `${calls} ended on transient errors; "pi-retrace report incidents" shows the outages among them.`,
  },
  {
    id: "write-rules",
    bearsOn: ({ verdict, reason }) => verdict === null && reason === null,
    advise: (calls) =>
      `${calls} ended on errors that no rule knows. Run "pi-retrace rules suggest" to see if any should be retried.`,
  },
  {
    id: "read-errors",
    bearsOn: () => true,
    advise: (calls) =>
      `${calls} ended on errors that a retry would not clear. "pi-retrace report errors" says what to check for each.`,
  },
];

/** The remedy that bears on the most failed calls, from the rows of endings.sql. Undefined if nothing failed. */
export function bestRemedy(endings: Row[]): Remedy | undefined {
  // A signal with a reason is a closed terminal, Ctrl+C or a parent that stopped its child. None of those needs advice.
  const counted = endings.filter(({ stage, reason }) => stage !== "signal" || reason === null);
  const byRemedy = Map.groupBy(counted, (ending) => REMEDIES.find((remedy) => remedy.bearsOn(ending)));
  return REMEDIES.map((remedy) => ({ remedy, calls: sum(byRemedy.get(remedy) ?? [], (row) => Number(row.calls)) }))
    .filter(({ calls }) => calls > 0)
    .sort((a, b) => b.calls - a.calls)
    .map(({ remedy, calls }) => ({
      id: remedy.id,
      calls,
      text: remedy.advise(plural(calls, "call"), plural(calls, "task")),
    }))[0];
}

/** A row of parts/advice-cut-off.sql. */
export interface CutOff {
  calls: number;
  cost_usd: number | null;
}

export function cutOffRemedy({ calls, cost_usd }: CutOff): Remedy | undefined {
  const { cause, advice } = accountOfCutOffCalls(calls, cost_usd);
  return calls > 0 ? { id: "output-limit", calls, text: `${cause} ${advice}` } : undefined;
}
