// What a page loads its data with: the range and the filters of the URL, and what the store holds.
import { createContext } from "preact";
import { useContext, useRef } from "preact/hooks";
import { currentRoute, LABELS, type Params, pick } from "../routing/route.ts";
import { timeZone } from "../text/dates.ts";
import { type Bars, barsOver } from "../time/bars.ts";
import {
  ALL_TIME,
  defaultRange,
  exactly,
  parseRange,
  type Range,
  type RangeParams,
  rangeToCompare,
  withoutFuture,
} from "../time/range.ts";
import { type Loading, useLoad } from "./load.ts";
import { PAGE_TIMEOUT_MS, request } from "./request.ts";
import type { Status } from "./rows.ts";

/** Pages are only shown once the status has come, and it says that there is data. */
export const StoreStatus = createContext({} as Status);

export function useRangeParams(): RangeParams {
  const { newest_past_at } = useContext(StoreStatus);
  const { since, until, before } = currentRoute().params;
  return (since ?? until) === undefined ? defaultRange(newest_past_at, Date.now()) : { since, until, before };
}

export function rangeForApi(range: Range): Params {
  const { since, until } = exactly(range);
  return { since: since === ALL_TIME ? undefined : since, until };
}

export interface View {
  range: Range;
  /** The API's parameters that ask for the comparison, if there is one. */
  comparison: Params;
  /** Asks for the view's range and filters, unless `params` says otherwise. */
  get<T>(path: string, params?: Params): Promise<T>;
  bars(range?: Range, most?: number): Bars;
}

/** Loads a part of the page, which `name` tells from the other parts, and keeps it fresh. */
export function usePageData<T>(name: string, load: (view: View) => Promise<T>): Loading<T> {
  const status = useRef({} as Status);
  status.current = useContext(StoreStatus);
  const rangeParams = useRangeParams();
  const { params } = currentRoute();

  return useLoad(JSON.stringify([name, location.hash, rangeParams]), async (signal) => {
    const nowMs = Date.now();
    const range = parseRange(rangeParams, nowMs);
    const scope = { ...pick(params, LABELS), ...rangeForApi(withoutFuture(range, nowMs)), overlap: 1, tz: timeZone() };
    const before = params.compare !== "off" && rangeToCompare(rangeParams, nowMs);
    const stored = {
      sinceMs: Date.parse(status.current.oldest_at ?? ""),
      untilMs: Date.parse(status.current.newest_at ?? "") + 1,
    };
    return load({
      range,
      comparison: before ? { compare: 1, before_since: before.since, before_until: before.until } : {},
      get: (path, more) => request(path, { ...scope, ...more }, signal, PAGE_TIMEOUT_MS),
      bars: (over = range, most) => barsOver(over, stored, nowMs, most),
    });
  });
}
