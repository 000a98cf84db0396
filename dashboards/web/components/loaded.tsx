import type { ComponentChildren, VNode } from "preact";
import { useFailures } from "../data/failures.ts";
import type { Loading } from "../data/load.ts";
import { Unavailable } from "../data/request.ts";

interface LoadedProps<T> {
  from: Loading<T>;
  /** Roughly that of the content, so that the page does not jump when it comes. */
  size?: "line" | "block" | "page";
  children(data: T): ComponentChildren;
}

/** The loading and error states of one part of a page. Figures stay up while a refresh fails. */
export function Loaded<T>({ from: { data, error }, size = "block", children }: LoadedProps<T>): VNode {
  if (data !== undefined) return <>{children(data)}</>;
  if (error) return <p class="nothing">Nothing to show. The message at the top says why.</p>;
  return (
    <p class={`loading ${size}`} role="status">
      <span class="unseen">Loading</span>
    </p>
  );
}

/** One banner for each cause, however many parts of the page it keeps from loading. */
export function FailureBanners(): VNode[] {
  return [...Map.groupBy(useFailures(), ({ error }) => error.message)].map(([message, failures]) => (
    <p key={message} class="notice problem failure-banner" role="alert">
      {message} {failures.some(({ isStale }) => isStale) && "The figures below are from before. "}
      {failures.some(({ error }) => error instanceof Unavailable) && (
        <button
          type="button"
          onClick={() => {
            for (const { retry } of failures) retry();
          }}
        >
          Try again
        </button>
      )}
    </p>
  ));
}
