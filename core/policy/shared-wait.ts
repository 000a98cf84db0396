// What processes with one agent folder tell each other of a model that has failed, and how they take turns at it.
import { MINUTE_MS } from "../common/time.ts";
import { faultOf } from "./cool-down.ts";
import type { Effect } from "./events.ts";
import { backoffMs } from "./pi-retry-settings.ts";
import { type Scene, sharingIsOn } from "./scene.ts";
import { causeOf, type Failure } from "./setback.ts";
import type { Cause, Setback } from "./state.ts";

const [SHORTEST_GAP_MS, LONGEST_GAP_MS] = [25, 1000];
/** Longer than any pause between the requests of a process that still waits. */
const FORGOTTEN_AFTER_MS = 35 * MINUTE_MS;

export interface SharedWait {
  cause: Cause;
  /** When the latest request that failed was sent. A good reply to a later one shows that the wait is over. */
  sentAtMs: number;
  /** When it failed. */
  sinceMs: number;
  /** Until when others hold their requests. It equals `sinceMs` if the provider named no time. */
  untilMs: number;
  /** When a process last took its turn to ask the model. */
  turnAtMs: number;
}

/** A later post brings a wait up to date, and never shortens it. */
export function merged(posted: SharedWait | undefined, wait: SharedWait): SharedWait {
  if (!posted) return wait;
  const sentAtMs = Math.max(posted.sentAtMs, wait.sentAtMs);
  return { ...(posted.untilMs > wait.untilMs ? posted : wait), sentAtMs, turnAtMs: wait.turnAtMs };
}

/** False for a wait that dates from the future, or that nobody has attended to for long. */
export function isCurrent({ sinceMs, turnAtMs }: SharedWait, nowMs: number): boolean {
  return sinceMs <= nowMs + LONGEST_GAP_MS && nowMs < turnAtMs + FORGOTTEN_AFTER_MS;
}

export function postedFor(model: string, { now, settings }: Scene): SharedWait | undefined {
  return sharingIsOn(settings) ? now.postedFor(model) : undefined;
}

/** When the model was last asked, by this process or by one that probes for all. */
export function lastAskedMs(setback: Setback, scene: Scene): number {
  const posted = postedFor(setback.model, scene);
  // Another's outage or throttle says nothing of our cap, and must not keep putting its probe off.
  const sameWait = posted?.cause.errorClass === setback.cause.errorClass;
  return Math.max(setback.atMs, posted && sameWait ? posted.turnAtMs : 0);
}

/** Until when a request to this model would be held, if it were to leave at `atMs`. */
export function heldUntilMs(model: string, atMs: number, scene: Scene): number {
  const { untilMs = atMs } = postedFor(model, scene) ?? {};
  return untilMs <= atMs + scene.settings.maxWaitMs ? Math.max(atMs, untilMs) : atMs;
}

/** Tells the others of a fault that they share. An outage holds nobody, and is posted so that its end can be. */
export function postOf(failure: Failure, sentAtMs: number, { now, settings }: Scene): Effect[] {
  const { error, servedBy } = failure;
  const fault = faultOf(error);
  if (!sharingIsOn(settings) || (fault !== "transient" && fault !== "cap") || error.billed) return [];
  // A throttle that names no wait gets one too, or parallel jobs would come back in step with each other.
  const waitMs = error.hintMs ?? (error.errorClass === "throttle" ? backoffMs(1, settings.retry) : 0);
  const { nowMs } = now;
  const wait = { cause: causeOf(failure), sentAtMs, sinceMs: nowMs, untilMs: nowMs + waitMs, turnAtMs: nowMs };
  return [{ type: "post", model: servedBy, wholeKey: !error.perModel && error.errorClass !== "transient", wait }];
}

export function withdrawalOf(model: string, sentAtMs: number, scene: Scene): Effect[] {
  const posted = postedFor(model, scene);
  return posted && sentAtMs >= posted.sentAtMs ? [{ type: "withdraw", model }] : [];
}

/**
 * What holds back a request that has been ready since `sinceMs`, if anything. No request is held for longer than
 * `maxWaitMs`: a longer wait may be out of date, so the request leaves, and its own error decides.
 */
export function holdOn(sinceMs: number, hasTurn: boolean, scene: Scene): Effect | undefined {
  const { state, now, settings } = scene;
  const { selected: model, nowMs } = now;
  const posted = postedFor(model, scene);
  if (!posted || hasTurn || posted.untilMs <= posted.sinceMs || posted.sinceMs <= state.overruledAtMs) return undefined;
  const latestMs = Math.min(sinceMs + settings.maxWaitMs, settings.deadlineAtMs ?? Number.POSITIVE_INFINITY);
  if (posted.untilMs > latestMs || nowMs >= latestMs) return undefined;

  // When the wait ends, the processes resume one at a time, until one of them has a reply.
  const gapMs = Math.min(Math.max((posted.untilMs - posted.sinceMs) / 2, SHORTEST_GAP_MS), LONGEST_GAP_MS);
  const untilMs = Math.min(Math.max(posted.untilMs, Math.ceil(posted.turnAtMs + gapMs)), latestMs);
  if (nowMs >= untilMs) return { type: "claim", model, afterMs: posted.turnAtMs };
  return { type: "wait", untilMs, retryAtMs: untilMs, cause: posted.cause, why: "shared" };
}
