import { MINUTE_MS } from "../common/time.ts";
import type { Classification } from "../rules/classification.ts";
import { LONG_WINDOW_MS } from "./window-length.ts";
import type { LimitWindow } from "./windows.ts";

/** From this share on, a cap that names no reset is taken to be this window's. */
const NEARLY_USED_UP = 0.9;
/** An error's text rounds the reset, and a reset that is given as a wait arrives a little late. */
const SAME_RESET_WITHIN_MS = 2 * MINUTE_MS;
/** The recent pace is measured over this share of the window: half an hour of five, also if its length is unknown. */
const RECENT = 0.1;
/** Providers report whole percents, so a rise of one may be next to nothing. */
const SMALLEST_RISE = 0.015;

export interface Origin {
  provider: string | null;
  model: string | null;
}

/** The latest that is known of one window. */
export interface Reading extends LimitWindow, Origin {
  seenAtMs: number;
  /** It lasts for an hour or more. */
  isLong: boolean;
  /** When each recent share was first seen, oldest first. */
  steps: { atMs: number; used: number }[];
}

const holdsFor = (reading: Reading, { provider, model }: Origin): boolean =>
  reading.provider === provider && (reading.wholeAccount || reading.model === model);

/** A window that names no reset is forgotten once it must have had one. */
const endOf = ({ resetsAtMs, seenAtMs, lengthMs }: Reading): number =>
  resetsAtMs ?? seenAtMs + (lengthMs ?? LONG_WINDOW_MS);

/** The window that binds: the fullest of the long ones, if there are any. Of two as full, the later reset counts. */
export function binding(readings: readonly Reading[]): Reading | undefined {
  return readings.toSorted((a, b) => Number(b.isLong) - Number(a.isLong) || b.used - a.used || endOf(b) - endOf(a))[0];
}

/** When the window will be used up at its recent pace, or else at its average. Undefined if the reset comes first. */
export function runsOutAtMs(reading: Reading): number | undefined {
  const { used, seenAtMs, lengthMs, resetsAtMs, steps } = reading;
  const recent = steps.find((step) => used - step.used >= SMALLEST_RISE && step.atMs < seenAtMs);
  const from = recent ?? (lengthMs && resetsAtMs ? { atMs: resetsAtMs - lengthMs, used: 0 } : undefined);
  if (!from || from.atMs >= seenAtMs) return undefined;
  const atMs = seenAtMs + ((1 - used) * (seenAtMs - from.atMs)) / (used - from.used);
  return atMs < endOf(reading) ? atMs : undefined;
}

function nextReading(window: LimitWindow, origin: Origin, before: Reading | undefined, nowMs: number): Reading {
  const { lengthMs, resetsAtMs, used } = window;
  const sinceMs = nowMs - (lengthMs ?? 5 * LONG_WINDOW_MS) * RECENT;
  const steps = before && before.used <= used ? before.steps.filter(({ atMs }) => atMs >= sinceMs) : [];
  // A long rolling window moves a little with every request, and the steps should not pile up.
  if (Math.round(100 * used) !== Math.round(100 * (steps.at(-1)?.used ?? -1))) steps.push({ atMs: nowMs, used });
  // A window of unknown length is at least as long as the way to its reset ever was.
  const isLong = (lengthMs ?? (resetsAtMs ?? 0) - nowMs) >= LONG_WINDOW_MS || before?.isLong === true;
  return { ...window, provider: origin.provider, model: origin.model, seenAtMs: nowMs, isLong, steps };
}

/** What the responses of one session have said of its providers' limits. */
export class LimitTracker {
  #readings: Reading[] = [];

  /** The windows that have not reset since they were read: all of them, or those that hold for one model. */
  current(nowMs: number, origin?: Origin): Reading[] {
    return this.#readings.filter((reading) => endOf(reading) > nowMs && (!origin || holdsFor(reading, origin)));
  }

  /**
   * A good reply lists all its windows, so any other is dropped, as after a login to another account. If it lists none,
   * it still shows that none is used up. Returns the one that binds, of those that it carried.
   */
  noteGoodReply(origin: Origin, windows: LimitWindow[], nowMs: number): Reading | undefined {
    const carried = this.note(origin, windows, nowMs);
    const isStale = (reading: Reading): boolean =>
      holdsFor(reading, origin) && !carried.includes(reading) && (carried.length > 0 || reading.used === 1);
    this.#readings = this.#readings.filter((reading) => !isStale(reading));
    return binding(carried);
  }

  note(origin: Origin, windows: LimitWindow[], nowMs: number): Reading[] {
    return windows.map((window) => {
      const isSame = (reading: Reading): boolean =>
        holdsFor(reading, origin) && reading.lengthMs === window.lengthMs && reading.subject === window.subject;
      const known = this.current(nowMs);
      const reading = nextReading(window, origin, known.find(isSame), nowMs);
      this.#readings = [...known.filter((other) => !isSame(other)), reading];
      return reading;
    });
  }

  /**
   * Finds the window that a cap is about, and marks it as used up. `cap` has what the error itself named. Of several
   * that are nearly used up it is the first to reset, since too late a guess could give the task up.
   */
  noteCap(origin: Origin, cap: Pick<Classification, "resetsAtMs" | "capWindowMs">, nowMs: number): Reading | undefined {
    const fits = ({ resetsAtMs, lengthMs, used }: Reading): boolean =>
      cap.resetsAtMs === null
        ? used >= NEARLY_USED_UP && (cap.capWindowMs ?? lengthMs) === lengthMs
        : Math.abs(cap.resetsAtMs - (resetsAtMs ?? 0)) <= SAME_RESET_WITHIN_MS;
    const candidates = this.current(nowMs, origin).filter((reading) => reading.isLong && fits(reading));
    const fullest = binding(candidates);
    const isCertain = cap.resetsAtMs !== null || fullest?.used === 1;
    const reading = isCertain ? fullest : candidates.sort((a, b) => endOf(a) - endOf(b))[0];
    return reading && this.note(origin, [{ ...reading, used: 1 }], nowMs)[0];
  }
}
