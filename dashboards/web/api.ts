import { useEffect, useState } from "preact/hooks";
import { type Params, queryString, scopeForApi } from "./route.ts";

const REFRESH_MS = 10_000;
/** An open tab keeps the store busy for at most a tenth of the time. */
const REST_PER_WORK = 10;

/** Asks for the range and filters in the URL, unless `params` says otherwise. */
export type Get = <T>(path: string, params?: Params) => Promise<T>;

function getter(signal: AbortSignal): Get {
  const scope = scopeForApi();
  return async (path, params = {}) => {
    const response = await fetch(`api/${path}${queryString({ ...scope, ...params })}`, { signal }).catch(() => {
      throw new Error("The collector does not answer.");
    });
    // The token has changed, or the cookie has expired. The server then answers with its sign-in page.
    if (response.status === 401) location.reload();
    if (response.ok) return response.json();
    const { error } = await response.json().catch(() => ({}));
    throw new Error(error ?? `The collector answered ${response.status}.`);
  };
}

/** With neither data nor an error, it is loading. With both, a refresh has failed. */
export interface Loading<T> {
  data?: T;
  error?: string;
  retry(): void;
}

/** Loads now and whenever `key` changes, and refreshes while the tab is visible. */
export function useLoad<T>(key: string, load: (get: Get) => Promise<T>, refreshMs = REFRESH_MS): Loading<T> {
  const [state, setState] = useState<{ key: string; data?: T; error?: string }>();
  const [tries, setTries] = useState(0);

  // `key` stands for all that `load` reads.
  useEffect(() => {
    const stopping = new AbortController();
    const { signal } = stopping;
    let timer: number | undefined;
    const refreshOnceVisible = (): void => {
      if (document.hidden) document.addEventListener("visibilitychange", refresh, { once: true, signal });
      else void refresh();
    };
    async function refresh(): Promise<void> {
      const startedAtMs = performance.now();
      const outcome = await load(getter(signal)).then(
        (data) => ({ data }),
        (error: Error) => ({ error: error.message }),
      );
      if (signal.aborted) return;
      setState((before) => ({ key, data: before?.key === key ? before.data : undefined, ...outcome }));
      timer = setTimeout(refreshOnceVisible, Math.max(refreshMs, REST_PER_WORK * (performance.now() - startedAtMs)));
    }
    void refresh();
    return () => {
      stopping.abort();
      clearTimeout(timer);
    };
  }, [key, tries]);

  return { ...(state?.key === key && state), retry: () => setTries(tries + 1) };
}

/** `useLoad` for what depends on the URL and nothing else. */
export function usePageData<T>(load: (get: Get) => Promise<T>): Loading<T> {
  return useLoad(location.hash, load);
}
