// What a provider says of its limits, in the headers of a response or in a frame of its stream.
import { isObject } from "../common/errors.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../common/time.ts";
import { resetInField } from "../errors/reset.ts";
import type { Headers } from "../errors/reset-in-headers.ts";
import { UTC } from "../errors/time-zones.ts";

export interface LimitWindow {
  /** Null if the provider does not say. */
  lengthMs: number | null;
  /** What tells it from another window of that length, such as "input tokens" or "sonnet". Only letters and digits. */
  subject: string;
  /** From 0 to 1. */
  used: number;
  resetsAtMs: number | null;
  /** It holds for all of the provider's models, as a subscription's limits do. */
  wholeAccount: boolean;
}

const PERIODS: Record<string, number> = { minute: MINUTE_MS, hour: HOUR_MS, day: DAY_MS, month: 30 * DAY_MS };
const LONGEST_WINDOW_MS = 366 * DAY_MS;

const ANTHROPIC_PLAN = /^(anthropic-ratelimit-unified-([1-9]\d?)([hd])(?:_([a-z\d]{1,20}))?)-utilization$/;
const CODEX_PLAN = /^(x-codex-(?:primary|secondary))-used-percent$/;
/** `anthropic-ratelimit-input-tokens-remaining`, `x-ratelimit-remaining-requests-day` and their kin. */
const COUNTED = /^(anthropic-ratelimit-([a-z-]{1,30})-|(?:x-)?rate-?limit-)remaining((?:-[a-z]{1,20}){0,3})$/;

/** NaN for anything but a number from 0 up. `Number` alone would read a blank header as 0. */
const amountIn = (value: unknown): number => (/^\d*\.?\d+$/.test(String(value)) ? Number(value) : Number.NaN);

/** The first of these fields that holds a time, or a wait. */
function resetIn(values: unknown[], nowMs: number): number | null {
  const context = { nowMs, zone: UTC, zoneKnown: true };
  const resets = values.map((value) => (value ? resetInField("reset", String(value), context) : undefined));
  return resets.find(Boolean)?.atMs ?? null;
}

function anthropicPlanWindow(name: string, headers: Headers, nowMs: number): LimitWindow | undefined {
  const [, prefix, count, unit, subject = ""] = ANTHROPIC_PLAN.exec(name) ?? [];
  if (!prefix) return undefined;
  return {
    lengthMs: Number(count) * (unit === "h" ? HOUR_MS : DAY_MS),
    subject,
    used: headers[`${prefix}-status`] === "rejected" ? 1 : amountIn(headers[name]),
    resetsAtMs: resetIn([headers[`${prefix}-reset`]], nowMs),
    wholeAccount: subject === "",
  };
}

/** The headers and the websocket's frame have the same fields. */
function codexWindow(field: (name: string) => unknown, nowMs: number): LimitWindow {
  return {
    lengthMs: Math.round(amountIn(field("window_minutes"))) * MINUTE_MS,
    subject: "",
    used: amountIn(field("used_percent")) / 100,
    resetsAtMs: resetIn([field("reset_at"), field("reset_after_seconds")], nowMs),
    wholeAccount: true,
  };
}

function codexPlanWindow(name: string, headers: Headers, nowMs: number): LimitWindow | undefined {
  const prefix = CODEX_PLAN.exec(name)?.[1];
  return prefix ? codexWindow((field) => headers[`${prefix}-${field.replaceAll("_", "-")}`], nowMs) : undefined;
}

function countedWindow(name: string, headers: Headers, nowMs: number): LimitWindow | undefined {
  const [, before, ofAnthropic, after] = COUNTED.exec(name) ?? [];
  if (!before) return undefined;
  const words = (ofAnthropic ?? after ?? "").split("-").filter(Boolean);
  // Anthropic documents its API's limits as per minute.
  const period = ofAnthropic ? "minute" : words.find((word) => Object.hasOwn(PERIODS, word));
  const limit = amountIn(headers[`${before}limit${after}`]);
  return {
    lengthMs: PERIODS[period ?? ""] ?? null,
    subject: words.filter((word) => word !== period).join(" "),
    used: limit > 0 ? Math.max(0, limit - amountIn(headers[name])) / limit : Number.NaN,
    resetsAtMs: resetIn([headers[`${before}reset${after}`]], nowMs),
    wholeAccount: false,
  };
}

/** Codex gives a window that a plan does not have the length 0. A provider may let a request run past 100 %. */
function sensible(windows: (LimitWindow | undefined)[]): LimitWindow[] {
  return windows.flatMap((window) => {
    const lengthMs = window?.lengthMs ?? MINUTE_MS;
    const isSensible = window && window.used >= 0 && lengthMs > 0 && lengthMs <= LONGEST_WINDOW_MS;
    return isSensible ? { ...window, used: Math.min(window.used, 1) } : [];
  });
}

export function windowsInHeaders(sent: Headers, nowMs: number): LimitWindow[] {
  const aboutLimits = Object.entries(sent).filter(([name]) => /limit|codex/i.test(name));
  const headers = Object.fromEntries(aboutLimits.map(([name, value]) => [name.toLowerCase(), value.trim()]));
  const readers = [anthropicPlanWindow, codexPlanWindow, countedWindow];
  return sensible(Object.keys(headers).flatMap((name) => readers.map((read) => read(name, headers, nowMs))));
}

/** Whether the data of a `provider_stream_event` is worth keeping for `windowsInFrame`. */
export const isLimitsFrame = (data: unknown): boolean => isObject(data) && data.type === "codex.rate_limits";

export function windowsInFrame(frame: unknown, nowMs: number): LimitWindow[] {
  const limits = isObject(frame) && isObject(frame.rate_limits) ? frame.rate_limits : {};
  const windows = [limits.primary, limits.secondary].filter(isObject);
  return sensible(windows.map((window) => codexWindow((field) => window[field], nowMs)));
}
