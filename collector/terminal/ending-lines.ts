import { formatLocalTime, oneLine } from "../../core/common/text.ts";
import type { Ending } from "../analysis/ending.ts";

export type Fact = [label: string, text: string];

/** With its seconds and its offset from UTC, since a job's log is read in another zone than the job ran in. */
export function zonedTime(time: string): string {
  const date = new Date(time);
  const [clock, zone] = date.toTimeString().split(" ") as [string, string];
  return `${formatLocalTime(date).slice(0, 10)} ${clock} ${zone.replace("GMT", "UTC").replace("+0000", "")}`;
}

/** Leaves out the facts that have no text. */
export const known = (facts: [label: string, text: string | null | false][]): Fact[] =>
  facts.filter((fact): fact is Fact => Boolean(fact[1]));

function resetText(resetsAt: string, zoneKnown: boolean): string {
  return zoneKnown ? zonedTime(resetsAt) : `Perhaps at ${zonedTime(resetsAt)}; the provider named no time zone`;
}

/** What ended a task and what to do, as `show` and `check` print it. */
export function endingFacts(ending: Ending): Fact[] {
  const { cause, error_text, resets_at, reset_zone_known, waiting_until, retry_at, advice } = ending;
  return known([
    ["Why", cause],
    ["Error", error_text && oneLine(error_text, 300)],
    ["Resets", resets_at && resetText(resets_at, reset_zone_known)],
    ["Waits until", waiting_until && zonedTime(waiting_until)],
    ["Wait ends", !resets_at && retry_at !== null && zonedTime(retry_at)],
    ["What to do", advice],
  ]);
}
