import {
  hasMarker,
  OVERFLOW_MARKER,
  OVERRIDE_TEXT,
  RETRY_MARKER,
  STOP_MARKER,
  withMarker,
  withoutMarkers,
} from "./markers.ts";
import type { Rule } from "./schema.ts";

export type PiAction = "retry" | "stop" | "overflow";
/** What pi does with an error text, budget aside. */
export type AskPi = (text: string) => PiAction;

export type Decision =
  "retry" | "compact" | "exhausted" | "retry_disabled" | "stopped_by_rule" | "blocked_by_pi" | "not_retryable";

/** Whether pi's settings allow another retry of this call. */
export type Budget = "available" | "exhausted" | "retry_disabled";

interface ErrorMessage {
  role: "assistant";
  stopReason: "error";
  errorMessage: string;
  provider: string;
}

/** pi's own two functions. Their word lists change with each release, so we ask and never copy. */
export interface PiPredicates {
  isContextOverflow(message: ErrorMessage): boolean;
  isRetryableAssistantError(message: ErrorMessage): boolean;
}

export function askPiWith(pi: PiPredicates, provider: string): AskPi {
  return (errorMessage) => {
    const message = { role: "assistant", stopReason: "error", errorMessage, provider } as const;
    if (pi.isContextOverflow(message)) return "overflow";
    return pi.isRetryableAssistantError(message) ? "retry" : "stop";
  };
}

export interface Situation {
  /** As it reached us, with any marker that another extension has written. */
  text: string;
  status: number | null;
  rule: Rule | undefined;
  budget: Budget;
  askPi: AskPi;
}

export interface Edit {
  text: string;
  /** The provider's words are gone from `text`, and must be kept elsewhere. */
  replaced: boolean;
}

const EFFECTS = {
  retryable: { marker: RETRY_MARKER, action: "retry" },
  non_retryable: { marker: STOP_MARKER, action: "stop" },
  stop: { marker: STOP_MARKER, action: "stop" },
  overflow: { marker: OVERFLOW_MARKER, action: "overflow" },
  conditional: undefined,
} as const;

/** The smallest change to the text that makes pi follow the rule; none if it does already, or cannot be made to. */
export function editFor({ text, status, rule, budget, askPi }: Situation): Edit | undefined {
  const effect = rule && EFFECTS[rule.verdict];
  if (!effect) return undefined;
  const current = askPi(text);
  if (current === effect.action) return undefined;
  // A marker hides an overflow from pi, which then never compacts. Only a throttle that talks of tokens wants that.
  if (current === "overflow" && status !== 429 && !rule.override) return undefined;

  const marked = withMarker(text, effect.marker);
  if (askPi(marked) === effect.action) return { text: marked, replaced: false };
  if (effect.action !== "retry" || !rule.override) return undefined;
  if (budget === "available") return { text: OVERRIDE_TEXT + RETRY_MARKER, replaced: true };
  return undefined;
}

export interface Ruling {
  /** What pi would do with no marker at all. */
  piAction: PiAction;
  /** What pi does with the text that it finally got. */
  action: PiAction;
  decision: Decision;
}

/** Reads what pi will do from the final text, whoever edited it last. `text` is the provider's own. */
export function rulingOn(finalText: string, { text, rule, budget, askPi }: Situation): Ruling {
  const original = withoutMarkers(text);
  const piAction = askPi(original);
  const action = askPi(finalText);

  function decide(): Decision {
    if (action === "overflow") return "compact";
    if (action === "retry") return budget === "available" ? "retry" : budget;
    if (hasMarker(finalText, STOP_MARKER)) return "stopped_by_rule";
    if (rule?.verdict === "retryable" && rule.override && budget !== "available") return budget;
    const asked = hasMarker(finalText, RETRY_MARKER) ? EFFECTS.retryable : rule && EFFECTS[rule.verdict];
    return asked && askPi(original + asked.marker) !== asked.action ? "blocked_by_pi" : "not_retryable";
  }
  return { piAction, action, decision: decide() };
}

/** The ruling that follows if nobody but us edits the text. */
export function predictRuling(situation: Situation): Ruling {
  return rulingOn(editFor(situation)?.text ?? situation.text, situation);
}
