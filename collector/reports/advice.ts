import { plural } from "../../extension/common/text.ts";
import type { Row } from "../store/store.ts";

export interface Advice {
  id: string;
  /** How many failed calls it bears on. */
  calls: number;
  text: string;
}

interface Remedy {
  id: string;
  bearsOn(ending: Row): boolean;
  advise(calls: string, endings: Row[]): string;
}

function raiseMaxRetries(calls: string, endings: Row[]): string {
  const limit = Math.max(...endings.map((ending) => Number(ending.max_retries)));
  const change = limit > 0 ? `from ${limit} to ${limit + 2}` : "(3 unless you have set it)";
  return `${calls} ran out of retries. Raise retry.maxRetries ${change} in pi's settings.json; "pi-retrace report budget" shows whether late retries succeed.`;
}

/** An ending goes to the first remedy that bears on it. */
const REMEDIES: Remedy[] = [
  {
    id: "enable-retries",
    bearsOn: ({ decision }) => decision === "retry_disabled",
    advise: (calls) =>
      `${calls} failed because pi's retries are off. Set retry.enabled to true, and retry.maxRetries above 0, in pi's settings.json.`,
  },
  { id: "raise-max-retries", bearsOn: ({ decision }) => decision === "exhausted", advise: raiseMaxRetries },
  {
    id: "enforce",
    bearsOn: ({ verdict, in_observe_mode }) => verdict === "retryable" && Number(in_observe_mode) > 0,
    advise: (calls) =>
      `${calls} ended on errors that a rule would have retried. Set "mode" to "enforce" in retrace.json.`,
  },
  {
    id: "override",
    bearsOn: ({ decision }) => decision === "blocked_by_pi",
    advise: (calls) =>
      `${calls} ended because pi's lists overruled a rule. If those errors pass, add "override": true to the rule; "pi-retrace report rules" names it.`,
  },
  {
    id: "install",
    bearsOn: ({ decision, verdict }) => decision === null && verdict === "retryable",
    advise: (calls) =>
      `${calls} in your history ended on errors that the shipped rules call passing. With the extension in pi they are retried; "pi-retrace doctor" checks that it is.`,
  },
  {
    id: "quota",
    bearsOn: ({ reason }) => reason === "quota",
    advise: (calls) =>
      `${calls} ended on a spent balance or allowance, which no retry clears. Top up or raise the plan; "pi-retrace report errors" shows which.`,
  },
  {
    id: "auth",
    bearsOn: ({ reason, failure_kind }) => reason === "auth" || failure_kind === "auth",
    advise: (calls) => `${calls} ended on a refused credential. Run /login in pi, or check the API key and its access.`,
  },
  {
    id: "write-rules",
    bearsOn: ({ verdict }) => verdict === null,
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

/** The one change that bears on the most failed calls, from the rows of endings.sql. */
export function bestAdvice(endings: Row[]): Advice | null {
  const candidates = [
    ...Map.groupBy(endings, (ending) => REMEDIES.find((remedy) => remedy.bearsOn(ending)) as Remedy),
  ].map(([remedy, rows]) => ({
    remedy,
    rows,
    calls: rows.reduce((sum, row) => sum + Number(row.calls), 0),
  }));
  const [best] = candidates.sort(
    (a, b) => b.calls - a.calls || REMEDIES.indexOf(a.remedy) - REMEDIES.indexOf(b.remedy),
  );
  return best
    ? { id: best.remedy.id, calls: best.calls, text: best.remedy.advise(plural(best.calls, "call"), best.rows) }
    : null;
}
