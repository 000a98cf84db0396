import type { VNode } from "preact";
import { useLoad } from "../api.ts";
import { localTime, UNKNOWN } from "../format.ts";
import { ALL_TIME, DEFAULT_SINCE, go, LABELS, linkHere, type Route } from "../route.ts";
import { Choice } from "./parts.tsx";

const CUSTOM = "custom";
const RANGES: [string, string][] = [
  ["15m", "15 minutes"],
  ["1h", "1 hour"],
  ["24h", "24 hours"],
  ["7d", "7 days"],
  ["30d", "30 days"],
  [ALL_TIME, "All time"],
  [CUSTOM, "Custom"],
];
/** New models and projects are rare. */
const LABELS_REFRESH_MS = 60_000;

const isTime = (value: string): boolean => /^\d{4}-\d\d-\d\dT/.test(value);

function TimeInput({ name, param, value = "" }: { name: string; param: string; value?: string }): VNode {
  const shown = isTime(value) ? localTime(value) : UNKNOWN;
  return (
    <label class="choice">
      <span>{name}</span>
      <input
        type="datetime-local"
        defaultValue={shown === UNKNOWN ? "" : shown.replace(" ", "T")}
        key={value}
        onBlur={({ currentTarget: input }) => {
          if (input.value !== input.defaultValue) go(linkHere({ [param]: new Date(input.value).toJSON() }));
        }}
        onKeyDown={({ key, currentTarget: input }) => key === "Enter" && input.blur()}
      />
    </label>
  );
}

function chooseRange(range: string): void {
  const aDayAgo = new Date(Date.now() - 86_400_000).toISOString();
  go(linkHere({ since: range === CUSTOM ? aDayAgo : range, until: null }));
}

export function ScopeBar({ route: { params } }: { route: Route }): VNode {
  const { since = DEFAULT_SINCE, until } = params;
  const custom = until !== undefined || isTime(since);
  const labels = useLoad(`${since} ${until}`, (get) => get<Record<string, string[]>>("labels"), LABELS_REFRESH_MS);
  return (
    <search class="controls" aria-label="Time range and filters">
      <Choice name="Time range" value={custom ? CUSTOM : since} options={RANGES} onChange={chooseRange} />
      {custom && <TimeInput name="From" param="since" value={since} />}
      {custom && <TimeInput name="To" param="until" value={until} />}
      {LABELS.map((label) => (
        <Choice
          key={label}
          name={label}
          value={params[label] ?? ""}
          options={[["", "All"], ...(labels.data?.[label] ?? []).map((value): [string, string] => [value, value])]}
          onChange={(value) => go(linkHere({ [label]: value }))}
        />
      ))}
    </search>
  );
}
