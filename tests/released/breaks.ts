// Compares an answer of this build with the released one. Anything may be added; nothing may go or change.
import { isDeepStrictEqual } from "node:util";
import { CORRECTIONS } from "./corrections.ts";

/** Sentences for people, which may be reworded or appear where there was none; and the version of the pi under test. */
const PROSE = /\/(description|cause|text|caveat|pi_version|advice|next_check|waitHint|notes|body\/error|errors\/\d+)$/;

const isObject = (value) => typeof value === "object" && value !== null;
const isListOfNames = (value) => Array.isArray(value) && value.every((item) => typeof item === "string");
const isSameNumber = (was, now) => typeof now === "number" && Math.abs(was - now) <= Math.abs(was) * 1e-9;

function* differences(was, now, path) {
  if (PROSE.test(path) && typeof was !== "number") {
    if (now === undefined || (was !== null && typeof was !== typeof now)) yield { path, was, now };
  } else if (isListOfNames(was) && was.length > 0 && Array.isArray(now)) {
    // Columns keep their order, so that a program that reads them by position goes on working.
    const kept = path.endsWith("/columns") ? now.slice(0, was.length) : was.filter((name) => now.includes(name));
    if (!isDeepStrictEqual(kept, was)) yield { path, was, now };
  } else if (Array.isArray(was) && was.length !== now?.length) {
    yield { path: `${path}/length`, was: was.length, now: now?.length };
  } else if (isObject(was) && isObject(now)) {
    for (const key of Object.keys(was)) yield* differences(was[key], now[key], `${path}/${key}`);
  } else if (typeof was === "number" ? !isSameNumber(was, now) : was !== now) yield { path, was, now };
}

/** Every difference that is not a listed correction, one line each. */
export function breaks(name, released, current) {
  return [...differences(released, current, name)]
    .filter(({ path, was, now }) => !CORRECTIONS.some(({ at, holds }) => at.test(path) && holds(was, now)))
    .map(({ path, was, now }) => `${path}: was ${JSON.stringify(was)}, is ${JSON.stringify(now)}`);
}
