// What is drawn along a chart's time axis: its ticks, and named periods such as incidents.

import type { VNode } from "preact";
import { DAY_MS, HOUR_MS } from "../../../core/common/time.ts";
import { clock, day, month } from "../text/dates.ts";
import { type Bars, edgesOf, positionOf, stepFor } from "../time/bars.ts";
import { dayStart } from "../time/calendar.ts";

export interface Mark {
  name: string;
  href: string;
  sinceMs: number;
  untilMs: number;
}

interface AxisProps {
  bars: Bars;
  /** In pixels, of the area that the bars are in. */
  width: number;
}

const TICK_SPACE = 84;
/** On a narrow chart, every third day reads better than the one tick that weeks would leave. */
const FEWEST_EDGES = 9;
/** Enough to keep names and ticks apart without measuring them. */
const CHARACTER_WIDTH = 7;
const NAME_PADDING = 24;
const LANES = 3;

const xOf = ({ bars, width }: AxisProps, ms: number): number => (width * positionOf(bars, ms)) / bars.startsMs.length;

export function Ticks(axis: AxisProps): VNode {
  const { startsMs, endMs, step: barStep } = axis.bars;
  const [firstMs = 0] = startsMs;
  const room = Math.max(1, axis.width / TICK_SPACE);
  const fitting = stepFor(endMs - firstMs, Math.max(room, FEWEST_EDGES));
  const step = fitting.lengthMs < barStep.lengthMs ? barStep : fitting;
  const nameOf = (ms: number): string => {
    if (step.lengthMs >= 30 * DAY_MS) return month(ms);
    return ms < dayStart(ms) + Math.min(HOUR_MS, step.lengthMs) ? day(ms) : clock(ms, step.period === "second");
  };
  const fits = (ms: number): boolean => xOf(axis, ms) + nameOf(ms).length * CHARACTER_WIDTH <= axis.width;
  const edges = edgesOf(step, firstMs, endMs).filter((ms) => ms >= firstMs && fits(ms));
  const space = Math.max(TICK_SPACE, ...edges.map((ms) => (nameOf(ms).length + 1) * CHARACTER_WIDTH));
  const stepWidth = (axis.width * step.lengthMs) / (endMs - firstMs);
  const every = Math.ceil(space / stepWidth);
  const isMidnight = (ms: number): boolean => ms === dayStart(ms);
  const midnight = Math.max(0, edges.findIndex(isMidnight));
  const shown = edges.filter((_, index) => (index - midnight) % every === 0);
  return (
    <div class="ticks" aria-hidden="true">
      {shown.map((ms) => (
        <span key={ms} style={{ left: `${xOf(axis, ms)}px` }}>
          {nameOf(ms)}
        </span>
      ))}
    </div>
  );
}

export function Bands({ marks, ...axis }: AxisProps & { marks: Mark[] }): VNode[] {
  return marks.map(({ href, sinceMs, untilMs }) => (
    <span
      key={href}
      class="band"
      style={{ left: `${xOf(axis, sinceMs)}px`, width: `${xOf(axis, untilMs) - xOf(axis, sinceMs)}px` }}
    />
  ));
}

/** Names go into the lowest lane with room, in the order given. A mark with no room, or beside its namesake, has none. */
export function MarkNames({ marks, ...axis }: AxisProps & { marks: Mark[] }): VNode {
  const placed: { mark: Mark; lane: number; x: number; from: number; to: number }[] = [];
  for (const mark of marks) {
    const x = xOf(axis, mark.sinceMs);
    const width = Math.min(axis.width / 2, mark.name.length * CHARACTER_WIDTH + NAME_PADDING);
    const from = x + width > axis.width ? x - width : x;
    const to = from + width;
    const near = placed.filter((other) => other.from < to && from < other.to);
    if (near.some((other) => other.mark.name === mark.name)) continue;
    const taken = near.map(({ lane }) => lane);
    const lane = Array.from({ length: LANES }, (_, index) => index).find((index) => !taken.includes(index));
    if (lane !== undefined) placed.push({ mark, lane, x, from, to });
  }
  return (
    <div class="mark-names" style={{ "--lanes": Math.max(0, ...placed.map(({ lane }) => lane + 1)) }}>
      {placed.map(({ mark, lane, x, from }) => (
        <a
          key={mark.href}
          href={mark.href}
          class={from < x ? "leftward" : undefined}
          style={{ "--lane": lane, ...(from < x ? { right: `${axis.width - x - 1}px` } : { left: `${x}px` }) }}
        >
          <span>{mark.name}</span>
        </a>
      ))}
    </div>
  );
}
