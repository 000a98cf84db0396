// Whose fault an error is, and for how long the model is then left alone.
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../common/time.ts";
import type { ClassifiedError } from "./step.ts";

const FIRST_COOL_DOWN_MS = 5 * MINUTE_MS;
const LONGEST_COOL_DOWN_MS = HOUR_MS;
/** A cap with a window this long, and no reset named, is unlikely to clear in one night. */
const HOPELESS_WINDOW_MS = 7 * DAY_MS;

/**
 * A `transient` fault may clear at any moment, a `cap` at its reset, and a `lasting` one when somebody acts.
 * With `request`, the model objects to what it was sent.
 */
export type Fault = "transient" | "cap" | "lasting" | "request";

/** A model that has failed, and is left alone for a while. */
export interface CoolDown {
  /** As `provider/model`. */
  model: string;
  /** Whether the provider's other models are taken to share the fault. */
  wholeProvider: boolean;
  fault: Fault;
  untilMs: number;
  /** How many calls in a row have failed on this model. */
  strikes: number;
}

export const providerOf = (model: string): string => model.split("/", 1)[0] ?? model;

/** A filter, a policy or the user's own rule forbids this call, or an unexplained 403 may. No other model may get it. */
export function isForbidden({ byUser, verdict, errorClass, evidence }: ClassifiedError): boolean {
  if (errorClass === "refusal" || (errorClass === "bad_request" && evidence === 403)) return true;
  return byUser && (verdict === "stop" || verdict === "non_retryable");
}

export function faultOf(error: ClassifiedError): Fault {
  if (isForbidden(error)) return "request";
  switch (error.errorClass) {
    case "transient":
    case "throttle":
      return error.retryOnce && error.hintMs === null ? "lasting" : "transient";
    case "cap":
      return error.hintMs === null && (error.capWindowMs ?? 0) >= HOPELESS_WINDOW_MS ? "lasting" : "cap";
    case "balance":
    case "auth":
    case "model_gone":
    case "misconfigured":
      return "lasting";
    case "unknown":
      if (error.retryOnce) return "lasting";
      return error.verdict === "retryable" || error.piAction === "retry" ? "transient" : "request";
    case "refusal":
    case "bad_request":
    case "overflow":
      return "request";
  }
}

export function hitsWholeProvider({ errorClass, perModel }: ClassifiedError): boolean {
  if (errorClass === "balance" || errorClass === "misconfigured") return true;
  return (errorClass === "cap" || errorClass === "auth") && !perModel;
}

/** The cool-down that this error earns. With no reset announced, each strike doubles it. */
export function coolDownAfter(error: ClassifiedError, model: string, strikes: number, nowMs: number): CoolDown {
  const fault = faultOf(error);
  const announcedMs = fault === "transient" || fault === "cap" ? error.hintMs : null;
  const lengthMs = announcedMs ?? Math.min(FIRST_COOL_DOWN_MS * 2 ** (strikes - 1), LONGEST_COOL_DOWN_MS);
  return { model, wholeProvider: hitsWholeProvider(error), fault, untilMs: nowMs + lengthMs, strikes };
}

export function covers(coolDown: CoolDown, model: string): boolean {
  return coolDown.model === model || (coolDown.wholeProvider && providerOf(coolDown.model) === providerOf(model));
}

/** The cool-downs that keep this model from being used now. */
export function coolDownsOn(model: string, coolDowns: readonly CoolDown[], nowMs: number): CoolDown[] {
  return coolDowns.filter((coolDown) => coolDown.untilMs > nowMs && covers(coolDown, model));
}

/** When the last cool-down on this model ends; `nowMs` if it has none. */
export function readyAtMs(model: string, coolDowns: readonly CoolDown[], nowMs: number): number {
  return Math.max(nowMs, ...coolDownsOn(model, coolDowns, nowMs).map(({ untilMs }) => untilMs));
}
