// Reads the rows on both sides of a damaged page. A scan stops at such a page, but a search for a later time goes
// down the tree by another way, and can scan on from there in both directions.

import type { Database } from "better-sqlite3";
import { messageOf } from "../../../../core/common/errors.ts";
import { isoTime } from "../../../../core/common/time.ts";
import { FIELD_TYPES, LAST_TIME_MS } from "../../../../core/recording/field-types.ts";
import { type Entry, FIELDS, type Kind, makeRecord } from "../../../../core/recording/records.ts";
import { RECORDS } from "../../store.ts";
import { isDamage } from "../damage.ts";

type AnyRecord = Entry["record"];

/** Each try goes this much further past the damage. Small steps seldom jump over rows between two damaged pages. */
const STEP_GROWTH = 1.1;

/** A table whose definition was on a damaged page is missing altogether. */
const isUnreadable = (error: unknown): boolean => isDamage(error) || messageOf(error).startsWith("no such table");

export function unlessDamaged<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (isUnreadable(error)) return undefined;
    throw error;
  }
}

/** A page that is damaged in part can still yield rows, with NULL or nonsense in them. */
function isWhole(kind: Kind, row: Record<string, unknown>): boolean {
  const fits = FIELDS[kind].every(([column, { type, required }]) => {
    const value = row[column] ?? null;
    return value === null ? !required : FIELD_TYPES[type].fit(value) === value && !String(value).includes("\0");
  });
  return (
    fits &&
    !Number.isNaN(Date.parse(FIELD_TYPES.time.fit(row.started_at) ?? "")) &&
    /^[\da-f]{32} [\da-f]{16}$/.test(`${row.trace_id} ${row.span_id}`)
  );
}

/** Yields the whole rows that a query gives, and returns whether it reached its end. */
function* scan(db: Database, kind: Kind, condition: string, ...times: string[]): Generator<AnyRecord, boolean> {
  try {
    const rows = db.prepare<string[], Record<string, unknown>>(`SELECT * FROM ${RECORDS[kind].relation} ${condition}`);
    for (const row of rows.iterate(...times)) if (isWhole(kind, row)) yield makeRecord(kind, row);
    return true;
  } catch (error) {
    if (isUnreadable(error)) return false;
    throw error;
  }
}

/** Every record of a kind that can still be read. Some may come twice. */
export function* salvage(db: Database, kind: Kind): Generator<AnyRecord> {
  let [readUpToMs, stepMs] = [0, 0];
  while (readUpToMs + stepMs < LAST_TIME_MS) {
    const [readUpTo, from] = [isoTime(readUpToMs), isoTime(readUpToMs + stepMs)];
    const forward = scan(db, kind, "WHERE started_at >= ? ORDER BY started_at", from);
    let [next, lastMs] = [forward.next(), 0];
    try {
      for (; !next.done; next = forward.next()) {
        lastMs = Date.parse(next.value.started_at);
        yield next.value;
      }
    } finally {
      // If our caller fails, a query left open would keep the connection from closing, and hide the cause.
      forward.return(false);
    }
    const isPastDamage = next.value || lastMs > readUpToMs + stepMs;
    if (isPastDamage && stepMs > 0)
      yield* scan(db, kind, "WHERE started_at BETWEEN ? AND ? ORDER BY started_at DESC", readUpTo, from);
    if (next.value) return;
    if (isPastDamage) [readUpToMs, stepMs] = [lastMs, 1];
    else stepMs = Math.ceil(stepMs * STEP_GROWTH) + 1;
  }
}
