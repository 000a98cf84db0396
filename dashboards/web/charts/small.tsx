// Charts the size of a table's cell.
import type { VNode } from "preact";
import { count } from "../text/format.ts";

export function Sparkline({ totals }: { totals: number[] }): VNode {
  const sum = (values: number[]): string => count(values.reduce((total, value) => total + value, 0));
  const most = Math.max(1, ...totals);
  const laterHalf = totals.slice(Math.floor(totals.length / 2));
  return (
    <span class="sparkline" role="img" aria-label={`${sum(laterHalf)} of ${sum(totals)} in the later half`}>
      {totals.map((total, index) => (
        <span key={index} style={{ height: total > 0 ? `max(2px, ${(100 * total) / most}%)` : 0 }} />
      ))}
    </span>
  );
}

/**
 * A rate as a dot, on a line for its confidence interval. `scale` is the rate at the right edge, and an interval that
 * runs past it ends in an arrow.
 */
export function Interval({ rate, low, high, scale }: Record<"rate" | "low" | "high" | "scale", number>): VNode {
  const at = (value: number): number => 100 * Math.min(1, value / scale);
  return (
    <span class={high > scale ? "interval cut" : "interval"} aria-hidden="true">
      <span class="extent" style={{ left: `${at(low)}%`, width: `${at(high) - at(low)}%` }} />
      {rate <= scale && <span class="dot" style={{ left: `${at(rate)}%` }} />}
    </span>
  );
}

/** A share of the whole as a bar, beside the number that it pictures. */
export function Share({ of }: { of: number }): VNode {
  return (
    <span class="interval" aria-hidden="true">
      <span style={{ left: 0, width: `${100 * of}%` }} />
    </span>
  );
}
