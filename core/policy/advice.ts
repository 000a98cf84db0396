// What to tell a person about a task that ended badly. pi's notices, stderr, `show`, `check` and the dashboard all
// take their words from here. `inPi` says that the reader can type pi's own commands.
import { formatMoney } from "../common/figures.ts";
import { plural } from "../common/text.ts";
import type { FixKind } from "../fixes/kinds.ts";
import { adviceOn } from "../rules/advice.ts";
import type { Classification } from "../rules/classification.ts";

export interface Account {
  cause: string;
  advice: string;
}

const RAISE_THE_LIMIT = "Raise the model's maxTokens, lower its thinking level, or ask for less at once.";

/** For `tasks.no_answer`. Undefined if the last reply was an answer. */
export function accountOfNoAnswer(noAnswer: string | null): Account | undefined {
  if (noAnswer === null) return undefined;
  return noAnswer === "truncated"
    ? {
        cause: "The output limit cut off the model's last reply, so the task may not be done.",
        advice: RAISE_THE_LIMIT,
      }
    : { cause: "The model's last reply was empty, so the task may not be done.", advice: "Run it again." };
}

export function accountOfCutOffCalls(calls: number, costUsd: number | null): Account {
  const cost = costUsd ? ` Those replies cost ${formatMoney(costUsd)}.` : "";
  return {
    cause: `The output limit cut off ${plural(calls, "tool call")}, which pi did not run.${cost}`,
    advice: RAISE_THE_LIMIT,
  };
}

/** What the provider refused. With `setUp`, the fault is in the model's entry, and otherwise in the session's history. */
const REFUSED: Record<FixKind, { what: string; setUp?: string }> = {
  image: { what: "an image in the session" },
  "payload-size": { what: "the size of the request" },
  thinking: { what: "reasoning that is stored in the session" },
  "tool-pairing": { what: "a tool call or result in the session that has no partner" },
  "tool-arguments": { what: "a tool call that is stored in the session" },
  "empty-content": { what: "an empty message in the session" },
  text: { what: "characters in the session" },
  "max-tokens": { what: "the output limit", setUp: "lower the model's maxTokens in models.json" },
  parameter: { what: "a parameter", setUp: "check the model's compat settings in models.json" },
};

export interface LastError {
  classification: Pick<Classification, "rule" | "errorClass">;
  /** The kind of fix that the error points to, from `fixKindOf`. */
  fixKind?: FixKind | null;
  /** Whether `fixRequests` was on, so that fixing has had its chance. */
  fixWasTried?: boolean;
}

/** The next thing to do about the error that ended a task. */
export function adviceOnEnding({ classification, fixKind, fixWasTried }: LastError, inPi: boolean): string {
  if (!fixKind) return adviceOn(classification, inPi);
  const { what, setUp } = REFUSED[fixKind];
  const refused = `The provider refused ${what}, and will do so again.`;
  const goBack = inPi ? "go back with /tree to before it, or start a new session" : "start a new session";
  if (fixWasTried) return `${refused} No fix helped, so ${setUp ?? goBack}.`;
  const fix = inPi ? "Run /retries fix" : 'Run "pi-retrace set fixRequests true" and resume the session';
  return `${refused} ${fix}, or ${setUp ?? goBack}.`;
}
