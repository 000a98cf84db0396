// Figures are spelt as the CLI spells them, so that the two can be compared at a glance.

export const UNKNOWN = "–";

const known =
  (format: (value: number) => string) =>
  (value: number | null): string =>
    value === null ? UNKNOWN : format(value);

export const count = known((value) => value.toLocaleString("en-US"));
export const rate = known((value) => (value > 0 && value < 0.0005 ? "<0.1%" : `${(value * 100).toFixed(1)}%`));
export const money = known((usd) =>
  usd > 0 && usd < 0.00005 ? "<$0.0001" : `$${usd.toFixed(usd === 0 || usd >= 1 ? 2 : 4)}`,
);

export const duration = known((ms) => {
  const [seconds, minutes] = [Math.round(ms / 1000), Math.round(Math.round(ms / 1000) / 60)];
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  return seconds < 3600
    ? `${Math.floor(seconds / 60)} min ${seconds % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
});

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
