import { DAY_MS, isoTime } from "../../core/common/time.ts";
import type { AttemptRow } from "../analysis/attempt.ts";
import { type Burst, burstsIn, joinBursts } from "../analysis/incidents/bursts.ts";
import { describeIncident, type Incident } from "../analysis/incidents/incident.ts";
import { BASELINE_MS, type Sign, suspectWindows, type Window } from "../analysis/incidents/windows.ts";
import { overlaps, type TimeRange } from "../analysis/time-ranges.ts";
import type { Filters } from "../store/filters.ts";
import type { Queryable, Row } from "../store/store.ts";
import type { ReportDefinition } from "./definition.ts";
import type { Query } from "./query.ts";
import { rowsOf } from "./typed-rows.ts";

const DEFAULT_LIMIT = 50;
/** The search goes back in time until it has read this much. */
const MOST_READ = { windows: 1000, attempts: 300_000 };

/** The columns that each order sorts by, the greatest first. Among equals the newest comes first. */
const ORDERS: Record<string, string[]> = {
  blocked: ["blocked_ms", "tasks_lost", "duration_ms"],
  tasks_lost: ["tasks_lost", "blocked_ms"],
  cost: ["total_cost_usd", "blocked_ms"],
  duration: ["duration_ms"],
};

const COLUMNS = [
  ...["incident_id", "title", "kind", "provider", "host", "started_at", "ended_at", "ongoing", "duration_ms", "models"],
  ...["reason", "explanation", "errors", "attempts", "tasks_hit", "tasks_lost", "machines", "blocked_ms"],
  ...["resets_at", "retry_cost_usd", "estimated_cost_usd", "recovery_cost_usd", "total_cost_usd"],
];

/** A window that holds some burst, with its attempts in order of time. */
interface Trouble {
  provider: string;
  attempts: AttemptRow[];
  bursts: Burst[];
}

/** Reaches past both ends of the range, so that an incident is the same whatever range it is asked for in. */
async function windowsAround(store: Queryable, filters: Filters, range: TimeRange): Promise<Window[]> {
  const wider = { startMs: range.startMs - DAY_MS, endMs: range.endMs + DAY_MS };
  const midnightBefore = (ms: number): string => isoTime(Math.floor(ms / DAY_MS) * DAY_MS);
  const since = filters.since && midnightBefore(wider.startMs - BASELINE_MS);
  const until = filters.until && midnightBefore(wider.endMs + DAY_MS);
  const signs = await rowsOf<Sign>(store, "parts/incident-signs", { filters: { ...filters, since, until } });
  return suspectWindows(signs).filter((window) => overlaps(window, wider));
}

async function search(
  store: Queryable,
  filters: Filters,
  windows: Window[],
): Promise<{ troubles: Trouble[]; complete: boolean }> {
  const troubles: Trouble[] = [];
  let limit = MOST_READ.attempts;
  for (const { provider, startMs, endMs, usualRate } of windows.slice(0, MOST_READ.windows)) {
    const ofWindow = { ...filters, provider, since: isoTime(startMs), until: isoTime(endMs) };
    const newestFirst = await rowsOf<AttemptRow>(store, "parts/incident-attempts", { filters: ofWindow, limit });
    const attempts = newestFirst.reverse();
    const bursts = burstsIn(attempts, usualRate);
    if (bursts.length > 0) troubles.push({ provider, attempts, bursts });
    limit -= attempts.length;
    if (limit === 0) break;
  }
  return { troubles, complete: limit > 0 && windows.length <= MOST_READ.windows };
}

function incidentsOf(provider: string, troubles: Trouble[], range: TimeRange): Incident[] {
  return joinBursts(troubles.flatMap(({ bursts }) => bursts))
    .filter((burst) => overlaps(burst, range))
    .map((burst) => {
      const around = troubles.filter(({ bursts }) => bursts.some((part) => overlaps(part, burst)));
      const attempts = ([] as AttemptRow[]).concat(...around.map((trouble) => trouble.attempts));
      return describeIncident(provider, burst, attempts, Date.now());
    });
}

async function findIncidents(store: Queryable, filters: Filters): Promise<{ found: Incident[]; complete: boolean }> {
  const range = {
    startMs: filters.since ? Date.parse(filters.since) : Number.NEGATIVE_INFINITY,
    endMs: filters.until ? Date.parse(filters.until) : Number.POSITIVE_INFINITY,
  };
  const { troubles, complete } = await search(store, filters, await windowsAround(store, filters, range));
  const byProvider = [...Map.groupBy(troubles, ({ provider }) => provider)];
  return { found: byProvider.flatMap(([provider, ofProvider]) => incidentsOf(provider, ofProvider, range)), complete };
}

async function withTotals(store: Queryable, filters: Filters, found: Incident[]): Promise<Row[]> {
  const rows: Row[] = [];
  for (const incident of found) {
    const { provider, host, started_at: since, ended_at: until } = incident;
    const ofIncident = { ...filters, provider, host: host ?? filters.host, since, until };
    const [totals] = await rowsOf<Row>(store, "parts/incident-totals", { filters: ofIncident, by_failure: true });
    rows.push({ ...incident, ...totals });
  }
  return rows;
}

/** Each incident's totals take a query, so those outside the page are read only if the order depends on them. */
async function pageOf(store: Queryable, newestFirst: Incident[], query: Query): Promise<Row[]> {
  const { filters = {}, order = "newest", limit = DEFAULT_LIMIT, offset = 0 } = query;
  const columns = ORDERS[order];
  if (!columns) return withTotals(store, filters, newestFirst.slice(offset, offset + limit));
  const greatestFirst = (a: Row, b: Row): number =>
    columns.map((column) => Number(b[column]) - Number(a[column])).find((difference) => difference !== 0) ?? 0;
  return (await withTotals(store, filters, newestFirst)).sort(greatestFirst).slice(offset, offset + limit);
}

export const incidents: ReportDefinition = {
  name: "incidents",
  description: "Periods in which a provider failed far more than it usually does, and what kind of trouble each was.",
  limit: DEFAULT_LIMIT,
  table: [
    ["started_at", "started", "time"],
    ["duration_ms", "lasted", "duration"],
    ["title", "incident", "text", "cut"],
    ["tasks_hit", "tasks hit", "count"],
    ["tasks_lost", "lost", "count"],
    ["blocked_ms", "blocked", "duration"],
    ["total_cost_usd", "cost", "money", "drop"],
    ["reason", "reason", "text", "drop"],
    ["machines", "machines", "count", "drop"],
    ["models", "models", "text", "drop"],
  ],
  async run(store, query) {
    const { found, complete } = await findIncidents(store, query.filters ?? {});
    const newestFirst = found.sort((a, b) => b.started_at.localeCompare(a.started_at));
    const rows = await pageOf(store, newestFirst, query);
    const ongoing = newestFirst.filter((incident) => incident.ongoing).map(({ title }) => title);
    const caveat = [
      ongoing.length > 0 && `Still going on: ${ongoing.join(", ")}.`,
      found.length === 0 && "No provider failed far more than it usually does.",
      !complete && "Only the latest part of this range was searched. Use --until or --provider to see the rest.",
    ]
      .filter(Boolean)
      .join(" ");
    return { columns: COLUMNS, rows, total: found.length, complete, ...(caveat && { caveat }) };
  },
};
