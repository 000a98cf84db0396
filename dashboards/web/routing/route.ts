// All of the dashboard's state is in the URL's fragment: #/errors/<fingerprint>?since=7d&model=…
import { useEffect, useState } from "preact/hooks";

export const LABELS = ["provider", "model", "project", "team", "host"] as const;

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
  const given = [...searchParams].filter(([, value]) => value !== "");
  // An id stays percent-encoded: its main use is in the path of an API request.
  return { page, id: id || undefined, params: Object.fromEntries(given) };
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
  const given = Object.entries(params).flatMap(([name, value]) =>
    (value ?? "") === "" ? [] : [[name, String(value)]],
  );
  // A colon needs no escaping here, and times are easier to read with it.
  return given.length > 0 ? `?${new URLSearchParams(given)}`.replaceAll("%3A", ":") : "";
}

export function pick(params: Params, names: readonly string[]): Params {
  return Object.fromEntries(names.map((name) => [name, params[name]]));
}

export const NO_LABELS = pick({}, LABELS);

/** A period to compare with that a link has pinned belongs to that link's range, and goes with it. */
const changed = (params: Params, changes: Params): Params => ({
  ...params,
  ...("since" in changes && { before: null }),
  ...changes,
});

/** The time range, the comparison and the filters follow the user from page to page. */
export function linkTo(path: string, params: Params = {}): string {
  const scope = pick(currentRoute().params, ["since", "until", "before", "compare", ...LABELS]);
  return `#/${path}${queryString(changed(scope, params))}`;
}

export const linkToTask = (id: string): string => linkTo(`tasks/${encodeURIComponent(id)}`);
export const linkToError = (fingerprint: string, params?: Params): string =>
  linkTo(`errors/${encodeURIComponent(fingerprint)}`, params);

/** This page with other parameters. Any change but of `offset` starts a list from its top. */
export function linkHere(changes: Params): string {
  const { page, id, params } = currentRoute();
  return `#/${page}${id ? `/${id}` : ""}${queryString(changed({ ...params, offset: undefined }, changes))}`;
}

export function go(link: string): void {
  location.hash = link;
}
