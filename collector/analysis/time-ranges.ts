export interface TimeRange {
  startMs: number;
  endMs: number;
}

export const overlaps = (a: TimeRange, b: TimeRange): boolean => a.startMs < b.endMs && a.endMs > b.startMs;

/** Gathers the ranges that overlap, or lie at most `gapMs` apart, in order of time. */
export function clusters<T extends TimeRange>(ranges: readonly T[], gapMs = 0): (TimeRange & { parts: T[] })[] {
  const found: (TimeRange & { parts: T[] })[] = [];
  for (const range of ranges.toSorted((a, b) => a.startMs - b.startMs)) {
    const last = found.at(-1);
    if (last && range.startMs - last.endMs <= gapMs) {
      last.endMs = Math.max(last.endMs, range.endMs);
      last.parts.push(range);
    } else found.push({ startMs: range.startMs, endMs: range.endMs, parts: [range] });
  }
  return found;
}
