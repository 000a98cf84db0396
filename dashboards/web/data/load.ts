import { useLayoutEffect, useState } from "preact/hooks";
import { reportFailure } from "./failures.ts";

const REFRESH_MS = 10_000;
const RETRY_MS = 5000;
/** Slow queries are repeated less often, so that an open tab does not keep the store busy. */
const REST_PER_WORK = 10;
const LONGEST_REST_MS = 30_000;

/** With neither data nor an error, it is loading. With both, a refresh has failed. */
export interface Loading<T> {
  data?: T;
  error?: Error;
}

/** The latest answers, so that Back shows its page at once while a refresh is under way. */
const recent = new Map<string, unknown>();
const MOST_RECENT = 40;

function remember(key: string, data: unknown): void {
  recent.delete(key);
  recent.set(key, data);
  if (recent.size > MOST_RECENT) recent.delete(recent.keys().next().value as string);
}

/** Loads now and whenever `key` changes, and refreshes while the tab is visible. `key` stands for all that `load` reads. */
export function useLoad<T>(key: string, load: (signal: AbortSignal) => Promise<T>, refreshMs = REFRESH_MS): Loading<T> {
  const [outcome, setOutcome] = useState<{ key: string; error?: Error }>();
  const [tries, setTries] = useState(0);

  useLayoutEffect(() => {
    const stopping = new AbortController();
    const { signal } = stopping;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const refreshOnceVisible = (): void => {
      if (document.hidden) document.addEventListener("visibilitychange", refresh, { once: true, signal });
      else void refresh();
    };
    async function refresh(): Promise<void> {
      const startedAtMs = performance.now();
      const error = await load(signal).then(
        (data) => void remember(key, data),
        (failure: Error) => failure,
      );
      if (signal.aborted) return;
      setOutcome({ key, error });
      const restMs = Math.min(LONGEST_REST_MS, REST_PER_WORK * (performance.now() - startedAtMs));
      timer = setTimeout(refreshOnceVisible, error ? RETRY_MS : Math.max(refreshMs, restMs));
    }
    void refresh();
    return () => {
      stopping.abort();
      clearTimeout(timer);
    };
  }, [key, tries]);

  const data = recent.get(key) as T | undefined;
  const error = outcome?.key === key ? outcome.error : undefined;
  useLayoutEffect(
    () => error && reportFailure({ error, isStale: data !== undefined, retry: () => setTries((count) => count + 1) }),
    [error],
  );
  return { data, error };
}
