// This file runs in the browser too.

/** A time zone, as the offset from UTC in milliseconds that it has at a given moment. */
export type Zone = (atMs: number) => number;

/** The moment at which the clocks of a zone show `wallMs`, a date and time counted as if it were UTC. */
export function momentInZone(wallMs: number, zone: Zone): number {
  // The offset depends on the moment, so a first estimate is needed to get past a change of the clocks.
  return wallMs - zone(wallMs - zone(wallMs));
}
