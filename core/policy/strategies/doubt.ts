// A stop that rests on a status or on general words may be wrong, so it is put to the test.
import { baseDelayMs } from "../pi-retry-settings.ts";
import { triesOf } from "../setback.ts";
import type { Try } from "../state.ts";
import type { Strategy } from "./strategy.ts";

/** With pi's defaults, two seconds and then two minutes. */
export const DOUBT_PAUSES_IN_BASE_DELAYS = [1, 60];

export const doubt: Strategy = ({ setbacks, settings }) =>
  setbacks.flatMap((setback): Try[] => {
    const { model, doubtful, fault, atMs } = setback;
    const delays = DOUBT_PAUSES_IN_BASE_DELAYS[triesOf(setback, "doubt")];
    if (!doubtful || delays === undefined || (fault !== "lasting" && fault !== "request")) return [];
    return [{ model, why: "doubt", atMs: atMs + delays * baseDelayMs(settings.retry) }];
  });
