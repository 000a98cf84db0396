// pi writes numbers as numbers, and times as ISO text or milliseconds. A file that has been through another tool may
// spell them otherwise. What has one meaning is read; of the rest, the reader says what it did.
import { isObject } from "../../../core/common/errors.ts";
import { oneLine } from "../../../core/common/text.ts";
import { LAST_TIME_MS } from "../../../core/recording/field-types.ts";
import type { Reply } from "../../../core/recording/messages.ts";

/** Tells the user of a value that changes the figures. Only the first remark on each `topic` in a file is shown. */
export type Remark = (topic: string, text: string) => void;

const DECIMAL = /^\s*\+?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?\s*$/i;
const ISO_TIME =
  /^(?<day>\d{4}-\d\d-\d\d)[T ](?<clock>\d\d:\d\d:\d\d(?:[.,]\d+)?) ?(?<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$/i;
const HTTP_TIME = /^(?:\w{3}, )?\d\d? \w{3} \d{4} \d\d:\d\d:\d\d (?:GMT|UTC?|[+-]\d{4})$/;
/** As seconds this is the year 5138, and as milliseconds 1973, so no real time can be mistaken. */
const FIRST_TIME_MS = 1e11;

export const shown = (value: unknown): string => oneLine(JSON.stringify(value) ?? "missing", 60);

export const textOf = (value: unknown): string | null => (typeof value === "string" ? value : null);

/** One of pi's words as pi spells it. Any other is left as it is, since a later pi may have more. */
export const wordOf = (text: string, words: readonly string[]): string =>
  words.includes(text) ? text : (words.find((word) => word.toLowerCase() === text.trim().toLowerCase()) ?? text);

export const isTrue = (value: unknown): boolean =>
  typeof value === "boolean" ? value : /^(?:true|1)$/i.test(String(value));

function epochMs(count: number, remark: Remark): number {
  if (count >= FIRST_TIME_MS * 1e6) return count / 1e6;
  if (count >= FIRST_TIME_MS * 1e3) return count / 1e3;
  if (count >= FIRST_TIME_MS) return count;
  remark("seconds", `the time ${count} is read as epoch seconds; if it lost its milliseconds, durations are rough`);
  return Math.round(count * 1000);
}

function writtenMs(text: string, remark: Remark): number {
  if (DECIMAL.test(text)) return epochMs(Number(text), remark);
  const { day, clock, zone } = ISO_TIME.exec(text)?.groups ?? {};
  if (!clock && !HTTP_TIME.test(text)) return Number.NaN;
  if (!clock || clock.length === 8)
    remark("seconds", `the time ${shown(text)} has no milliseconds, so durations are rough`);
  if (!clock) return Date.parse(text);
  if (!zone) remark("zone", `the time ${shown(text)} has no zone, and is read as UTC`);
  return Date.parse(`${day} ${clock.replace(",", ".")} ${zone ?? "Z"}`);
}

/** Undefined if there is none, or if it cannot be read without guessing, as `01/02/2026` cannot. */
export function timeOf(value: unknown, remark: Remark): number | undefined {
  if (value == null) return undefined;
  let ms = Number.NaN;
  if (typeof value === "number") ms = epochMs(value, remark);
  else if (typeof value === "string") {
    const isAsPiWrites = value.length === 24 && value[10] === "T" && value[23] === "Z";
    ms = isAsPiWrites ? Date.parse(value) : writtenMs(value.trim(), remark);
  }
  if (ms >= FIRST_TIME_MS && ms < LAST_TIME_MS) return Math.floor(ms);
  remark(
    "time",
    `the time ${shown(value)} is left out; expected one like 2026-12-01T08:00:00.000Z, or epoch milliseconds`,
  );
  return undefined;
}

function amountOf(value: unknown, name: string, remark: Remark): number | undefined {
  if (value == null) return undefined;
  const amount = typeof value === "string" && DECIMAL.test(value) ? Number(value) : value;
  if (typeof amount === "number" && amount >= 0) return amount;
  remark("number", `usage.${name} is ${shown(value)}, and is left out; expected a number like 1234 or 0.25`);
  return undefined;
}

export function usageIn(usage: unknown, remark: Remark): Reply["usage"] {
  if (!isObject(usage)) return undefined;
  const cost = isObject(usage.cost) ? usage.cost : { total: usage.cost };
  return {
    input: amountOf(usage.input, "input", remark),
    output: amountOf(usage.output, "output", remark),
    cacheRead: amountOf(usage.cacheRead, "cacheRead", remark),
    cacheWrite: amountOf(usage.cacheWrite, "cacheWrite", remark),
    cacheWrite1h: amountOf(usage.cacheWrite1h, "cacheWrite1h", remark),
    cost: {
      input: amountOf(cost.input, "cost.input", remark),
      cacheRead: amountOf(cost.cacheRead, "cost.cacheRead", remark),
      cacheWrite: amountOf(cost.cacheWrite, "cost.cacheWrite", remark),
      total: amountOf(cost.total, "cost.total", remark),
    },
  };
}

/** pi once counted Google's cached tokens as input too. Only the total, which is Google's own, shows that. */
export function withoutCachedInput(usage: Reply["usage"], totalTokens: unknown): Reply["usage"] {
  const { input = 0, output = 0, cacheRead = 0, cost } = usage ?? {};
  const total = Number(totalTokens);
  if (cacheRead === 0 || input < cacheRead || !(total >= input && total < input + output + cacheRead)) return usage;
  const uncached = input - cacheRead;
  return { ...usage, input: uncached, cost: { ...cost, input: ((cost?.input ?? 0) * uncached) / input } };
}
