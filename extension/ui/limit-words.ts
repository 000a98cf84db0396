import { groupsOf } from "../../core/common/lists.ts";
import { oneLine } from "../../core/common/text.ts";
import { MINUTE_MS } from "../../core/common/time.ts";
import { type Reading, runsOutAtMs } from "../../core/limits/tracker.ts";
import { windowName } from "../../core/limits/window-length.ts";
import { shortTime } from "./words.ts";

/** Such as "5-hour limit 96% used, resets 17:00, runs out about 14:20". A narrow footer cuts it from the end. */
export function describeLimit(reading: Reading, nowMs: number): string {
  const { lengthMs, subject, used, resetsAtMs } = reading;
  const name = [lengthMs && windowName(lengthMs), subject.replace(/(token|request)s$/, "$1"), "limit"];
  const share = used === 1 ? "used up" : `${Math.min(Math.round(100 * used), 99)}% used`;
  const outAtMs = used < 1 && reading.isLong ? runsOutAtMs(reading) : undefined;
  return [
    `${name.filter(Boolean).join(" ")} ${share}`,
    resetsAtMs && `resets ${shortTime(resetsAtMs, nowMs)}`,
    // Once that time has passed, the user has not kept the pace.
    outAtMs &&
      outAtMs > nowMs - MINUTE_MS &&
      `runs out about ${shortTime(Math.max(outAtMs, nowMs), nowMs)} at this pace`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** For `/retries`. */
export function listLimits(readings: readonly Reading[], nowMs: number): string[] {
  const groups = groupsOf(readings, ({ provider }) => provider);
  return groups.flatMap((ofProvider) => [
    `Limits of ${oneLine(ofProvider[0]?.provider ?? "")}:`,
    ...ofProvider.map((reading) => {
      const model = reading.wholeAccount ? "" : ` (${oneLine(reading.model ?? "")})`;
      return `  ${describeLimit(reading, nowMs)}${model}`;
    }),
  ]);
}
