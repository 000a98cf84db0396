// The machine's state as an entry in the session file, so that it outlasts a restart. Anyone may have edited the file.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import { FIX_KINDS } from "../../core/fixes/kinds.ts";
import type { SavedState } from "../../core/policy/state.ts";
import { ERROR_CLASSES } from "../../core/rules/classification.ts";
import type { ThinkingLevel } from "./selection.ts";

export const STATE_ENTRY = "retrace-state";
/** The first format, which has the loan and the cool-downs alone. */
const LOAN_ENTRY = "retrace-loan";

const [text, number, flag] = [v.string(), v.number(), v.boolean()];
const [textOrNull, numberOrNull] = [v.nullable(text), v.nullable(number)];
const thinkingLevel = v.optional(v.custom<ThinkingLevel>((level) => typeof level === "string"));
const fault = v.picklist(["transient", "cap", "lasting", "request"]);
const why = v.picklist(["retry", "fix", "fallback", "backoff", "reset", "probe", "doubt"]);
const coolDowns = v.array(v.object({ model: text, wholeProvider: flag, fault, untilMs: number, strikes: number }));

export const causeSchema = v.object({
  model: text,
  errorClass: v.picklist(ERROR_CLASSES),
  reason: textOrNull,
  evidence: v.nullable(v.union([number, text])),
  fingerprint: textOrNull,
});

const setback = v.object({
  ...{
    model: text,
    cause: causeSchema,
    fault,
    atMs: number,
    hintMs: numberOrNull,
    earliestResetMs: numberOrNull,
    jitter: number,
  },
  ...{ failingSinceMs: number, cappedSinceMs: numberOrNull, doubtful: flag, unreachable: flag, piWouldRetry: flag },
  ...{ seenPosted: flag, billed: flag, billedFailures: number, strikes: number, tries: v.record(why, number) },
  fixes: v.array(v.picklist(FIX_KINDS)),
});

const call = v.object({
  ...{
    failingSinceMs: numberOrNull,
    failures: number,
    setbacks: v.array(setback),
    lastModel: textOrNull,
    lastServedBy: textOrNull,
  },
  ...{ piRetryNo: number, retriedInDoubt: flag, compacted: flag, refusedBy: textOrNull, earlyTries: number },
  ...{ carriedOn: flag, longestHintMs: number },
});

const stateEntry = v.object({
  loan: v.nullable(v.object({ own: text, fallback: text, contextWindow: numberOrNull })),
  coolDowns,
  // A step that cannot be read is no reason to lose the loan.
  due: v.fallback(
    v.optional(
      v.object({ call, spentUsd: number, cause: causeSchema, next: v.object({ model: text, why, atMs: number }) }),
    ),
    undefined,
  ),
  thinkingLevel,
  sessionId: v.optional(text),
});

const loanEntry = v.pipe(
  v.object({ model: text, fallback: text, coolDowns, thinkingLevel }),
  v.transform(({ model, fallback, ...rest }) => ({ ...rest, loan: { own: model, fallback, contextWindow: null } })),
);

export interface StateEntry extends SavedState {
  thinkingLevel?: ThinkingLevel;
  /** A fork copies the entry, but the task that waits is not the fork's. */
  sessionId?: string;
}

/** The latest saved state. Its loan has lapsed if the model was changed afterwards: the user has then chosen. */
export function readSavedState(entries: readonly SessionEntry[], sessionId: string): StateEntry | undefined {
  const index = entries.findLastIndex(
    (entry) => entry.type === "custom" && (entry.customType === STATE_ENTRY || entry.customType === LOAN_ENTRY),
  );
  const entry = entries[index];
  if (entry?.type !== "custom") return undefined;
  const { success, output } = v.safeParse(entry.customType === STATE_ENTRY ? stateEntry : loanEntry, entry.data);
  if (!success) return undefined;

  const saved: StateEntry = output;
  const later = entries.slice(index + 1);
  const wentOn = later.some((one) => one.type === "message" && one.message.role === "user");
  const chose = later.some(({ type }) => type === "model_change");
  return {
    ...saved,
    loan: chose ? null : saved.loan,
    due: saved.sessionId === sessionId && !wentOn && !chose ? saved.due : undefined,
  };
}

/** The models that have given a good reply in the session. */
export function modelsThatAnswered(entries: readonly SessionEntry[]): string[] {
  const replies = entries.flatMap((entry) =>
    entry.type === "message" && entry.message.role === "assistant" ? [entry.message] : [],
  );
  const good = replies.filter(({ stopReason }) => stopReason !== "error" && stopReason !== "aborted");
  return [...new Set(good.map(({ provider, model }) => `${provider}/${model}`))];
}
