import { formatCount, formatDuration, formatMoney, formatRate } from "../../extension/common/figures.ts";

export const UNKNOWN = "–";

const known =
  (format: (value: number) => string) =>
  (value: number | null): string =>
    value === null ? UNKNOWN : format(value);

export const count = known(formatCount);
export const rate = known(formatRate);
export const money = known(formatMoney);
export const duration = known(formatDuration);

export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** `YYYY-MM-DD HH:MM` in the browser's time zone. */
export function localTime(time: string | number | null, length = 16): string {
  const date = new Date(time ?? Number.NaN);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toJSON()?.slice(0, length).replace("T", " ") ?? UNKNOWN;
}

const AGES = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

export function ago(time: string): string {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, size] = AGES.find(([, unitSeconds]) => seconds >= unitSeconds) ?? [];
  return unit && size ? `${plural(Math.floor(seconds / size), unit)} ago` : "just now";
}
