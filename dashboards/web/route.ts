// All of the dashboard's state is in the URL's fragment: #/errors/<fingerprint>?since=7d&model=…
import { useEffect, useState } from "preact/hooks";

export const LABELS = ["provider", "model", "project", "team", "host"] as const;
export const DEFAULT_SINCE = "7d";
export const ALL_TIME = "all";

/** A missing or empty value is left out of the URL. */
export type Params = Record<string, string | number | null | undefined>;

export interface Route {
  page: string;
  id: string | undefined;
  params: Record<string, string>;
}

export function currentRoute(): Route {
  const { pathname, searchParams } = new URL(`route://-/${location.hash.replace(/^#\/?/, "")}`);
  const [, page = "", id] = pathname.split("/");
  // An id stays percent-encoded: its only use is in the path of an API request.
  return { page, id: id || undefined, params: Object.fromEntries(searchParams) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = (): void => setRoute(currentRoute());
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

export function queryString(params: Params): string {
  const given = Object.entries(params).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

/** The time range and the filters, which follow the user from page to page. */
function scope(): Params {
  const { params } = currentRoute();
  return Object.fromEntries(["since", "until", ...LABELS].map((name) => [name, params[name]]));
}

export function scopeForApi(): Params {
  const { since = DEFAULT_SINCE, ...rest } = scope();
  return { ...rest, since: since === ALL_TIME ? undefined : since };
}

export const linkTo = (path: string, params: Params = {}): string =>
  `#/${path}${queryString({ ...scope(), ...params })}`;
export const linkToTask = (id: string): string => linkTo(`tasks/${encodeURIComponent(id)}`);
export const linkToError = (fingerprint: string): string => linkTo(`errors/${encodeURIComponent(fingerprint)}`);

/** This page with other parameters. Any change but of `offset` starts a list from its top. */
export function linkHere(changes: Params): string {
  const { page, id, params } = currentRoute();
  return `#/${page}${id ? `/${id}` : ""}${queryString({ ...params, offset: undefined, ...changes })}`;
}

export function go(link: string): void {
  location.hash = link;
}
