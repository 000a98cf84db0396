import type { ComponentChildren, VNode } from "preact";
import type { Loading } from "../api.ts";

/** The loading and error states of one part of a page. Figures stay up while a refresh fails. */
export function Loaded<T>({ from, children }: { from: Loading<T>; children(data: T): ComponentChildren }): VNode {
  const { data, error, retry } = from;
  return (
    <>
      {error && (
        <p class="notice problem" role="alert">
          {error} {data !== undefined && "The figures below are from before. "}
          <button type="button" onClick={retry}>
            Try again
          </button>
        </p>
      )}
      {data !== undefined && children(data)}
      {data === undefined && !error && (
        <p class="loading" role="status">
          Loading…
        </p>
      )}
    </>
  );
}
