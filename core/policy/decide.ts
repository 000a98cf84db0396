// Joins the machine to pi's own retry loop, which goes by the words of an error. So the words are edited.
import {
  hasMarker,
  OVERFLOW_MARKER,
  OVERRIDE_TEXT,
  RECOVERY_MARKER,
  RETRY_MARKER,
  SPENT_MARKER,
  STOP_MARKER,
  withMarker,
} from "../errors/markers.ts";
import type { ProviderError } from "../errors/provider-error.ts";
import { fixKindOf } from "../fixes/complaint.ts";
import type { Classification } from "../rules/classification.ts";
import type { Happening, Situation, Transition } from "./events.ts";
import { reduce } from "./machine.ts";
import { type Budget, budgetAfter } from "./pi-retry-settings.ts";
import { plainSituation, stepIn } from "./play.ts";
import type { Scene } from "./scene.ts";
import { INITIAL_STATE, type State } from "./state.ts";
import { type ClassifiedError, isRecovery, type PiAction, type PolicySettings, type Step } from "./step.ts";
import { hasRetries, isShortCap, wantedAction } from "./strategies/pi-retry.ts";

export type { Budget, PiAction };

/** What pi does with an error text, budget aside. */
export type AskPi = (text: string) => PiAction;

export type Decision =
  "retry" | "compact" | "exhausted" | "retry_disabled" | "stopped_by_rule" | "blocked_by_pi" | "not_retryable";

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

export interface DecideOptions {
  askPi: AskPi;
  settings: PolicySettings;
  /** By default, the error is the first of its session, and every listed model can take the call. */
  state?: State;
  now?: Situation;
  /** The text as it reached us, with any marker that another extension has written. */
  text?: string;
  /** The text that pi got in the end, if a later extension has changed it. Null if that made it no error. */
  finalText?: string | null;
  /** What is known of the attempt besides its error. */
  attempt?: Pick<ClassifiedError, "billed" | "fix" | "fingerprint"> &
    Pick<Extract<Happening, { type: "failure" }>, "servedBy" | "costUsd">;
}

export interface Edit {
  text: string;
  /** The provider's words are gone from `text`, and must be kept elsewhere. */
  replaced: boolean;
}

export interface Decided extends Transition {
  step: Step;
  /** The smallest change to the text that makes pi go along with the step; none if it does so already, or cannot. */
  edit: Edit | undefined;
  /** What pi would do with no marker at all. */
  piAction: PiAction;
  /** What pi does with the text that it gets, budget aside. */
  action: PiAction;
  decision: Decision;
  /** The error as the machine saw it. */
  classified: ClassifiedError;
}

const PER_MODEL = /per[ _-]?model|(?:this|for|on) (?:the )?model\b|该模型|此模型/i;

function namesTheModel({ text, model }: ProviderError): boolean {
  return PER_MODEL.test(text) || (model !== null && model.length > 3 && text.includes(model));
}

export function classifiedError(
  error: ProviderError,
  classification: Classification,
  piAction: PiAction,
): ClassifiedError {
  const { status, networkCode, stage } = error;
  // A marker hides an overflow from pi, which then never compacts. Only a throttle that talks of tokens wants that.
  const mustCompact = piAction === "overflow" && status !== 429 && !classification.override;
  return {
    ...classification,
    piAction,
    piInsistsOn: mustCompact ? "overflow" : undefined,
    perModel: namesTheModel(error),
    namesPart: fixKindOf(error, classification) !== null,
    evidence: status ?? networkCode,
    unreachable: status === null && stage === "request" && classification.errorClass === "transient",
  };
}

/** An error's text, pi's reading of it, and the state before it. */
interface Exchange extends Scene {
  error: ClassifiedError;
  text: string;
  askPi: AskPi;
}

const piBudget = ({ state, settings }: Scene): Budget => budgetAfter(state.call.piRetryNo, settings.retry);

function markerFor(step: Step, exchange: Exchange): string | undefined {
  const { error, text, askPi, state, settings } = exchange;
  const { piAction } = error;
  if (step.kind === "compact") return piAction === "overflow" ? undefined : OVERFLOW_MARKER;
  const wanted = wantedAction(error, state.call, settings);
  // With its retries used up pi stops by itself, and the retry marker then only records what a rule asked for.
  const retryIsHarmless = wanted === "retry" && piBudget(exchange) !== "available" && error.piInsistsOn !== "overflow";
  if (step.kind === "retry" || retryIsHarmless) {
    if (piAction === "retry") return undefined;
    if (askPi(text + RETRY_MARKER) === "retry") return RETRY_MARKER;
  }
  if (isRecovery(step)) return RECOVERY_MARKER;
  if (step.kind === "retry" || piAction === "stop") return undefined;
  return wanted === "retry" && step.why !== "deadline" ? SPENT_MARKER : STOP_MARKER;
}

function editFor(step: Step, exchange: Exchange): Edit | undefined {
  const { error, text, askPi, settings } = exchange;
  if (settings.mode === "observe") return undefined;
  const marker = markerFor(step, exchange);
  const marked = marker ? withMarker(text, marker) : text;
  if (marked !== text && (step.kind !== "compact" || askPi(marked) === "overflow"))
    return { text: marked, replaced: false };
  const replaces =
    step.kind === "retry" && error.piAction !== "retry" && (error.override || isShortCap(error, settings));
  return replaces ? { text: OVERRIDE_TEXT + RETRY_MARKER, replaced: true } : undefined;
}

function piGoesAlong({ kind }: Step, action: PiAction, scene: Scene): boolean {
  if (action === "overflow") return kind === "compact" || kind === "fix";
  return action === "retry" && piBudget(scene) === "available"
    ? kind === "retry"
    : kind !== "retry" && kind !== "compact";
}

/** Why pi went on or gave up, whatever we do next. */
function decisionOn(finalText: string, action: PiAction, exchange: Exchange, plainText: string): Decision {
  const { error, askPi, state, now, settings } = exchange;
  if (action === "overflow") return "compact";
  const budget = piBudget(exchange);
  if (action === "retry") return budget === "available" ? "retry" : budget;
  if (hasMarker(finalText, STOP_MARKER)) return "stopped_by_rule";

  const enforced = { ...settings, mode: "enforce" } as const;
  const asked = hasMarker(finalText, RETRY_MARKER) ? "retry" : wantedAction(error, state.call, enforced);
  const spent = !hasRetries(now.selected, exchange);
  const weStoppedPi = hasMarker(finalText, RECOVERY_MARKER) && error.piAction !== "stop";
  if (weStoppedPi && (asked !== "retry" || !spent)) return "stopped_by_rule";
  if (asked === "stop") return "not_retryable";
  const markerWorks = askPi(plainText + (asked === "retry" ? RETRY_MARKER : OVERFLOW_MARKER)) === asked;
  const couldRetry = asked === "retry" && (markerWorks || error.override || isShortCap(error, settings));
  if (couldRetry && spent && settings.mode === "enforce") return budget === "retry_disabled" ? budget : "exhausted";
  return markerWorks ? "not_retryable" : "blocked_by_pi";
}

/** Takes one error to the machine, and edits its text so that pi goes along with the step. */
export function decide(seen: ProviderError, classification: Classification, options: DecideOptions): Decided {
  const { askPi, settings, state = INITIAL_STATE, text = seen.text, finalText, attempt } = options;
  const { now = plainSituation(`${seen.provider ?? ""}/${seen.model ?? ""}`, seen.atMs) } = options;
  const { servedBy, costUsd, ...facts } = attempt ?? {};
  const error = { ...classifiedError(seen, classification, askPi(text)), ...facts };
  const exchange = { error, text, askPi, state, now, settings };
  // What another extension has made no error is not ours to send again.
  const allowed = finalText === null ? ({ ...settings, mode: "observe" } as const) : settings;
  const answerTo = (error: ClassifiedError): Transition =>
    reduce(state, { ...now, type: "failure", error, servedBy, costUsd }, allowed);

  let transition = answerTo(error);
  let edit = editFor(stepIn(transition), exchange);
  const action = finalText === null ? "stop" : askPi(finalText ?? edit?.text ?? text);
  // pi has the last word on its own loop, so the step follows what it will really do.
  if (!piGoesAlong(stepIn(transition), action, exchange)) {
    transition = answerTo({ ...error, piInsistsOn: action });
    if (isRecovery(stepIn(transition))) edit = editFor(stepIn(transition), exchange);
  }
  return {
    ...transition,
    step: stepIn(transition),
    edit,
    piAction: text === seen.text ? error.piAction : askPi(seen.text),
    action,
    decision:
      finalText === null ? "not_retryable" : decisionOn(finalText ?? edit?.text ?? text, action, exchange, seen.text),
    classified: error,
  };
}
