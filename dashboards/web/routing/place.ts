// Keeps the user's place on a page: the scroll position and the link that they followed. A browser restores the first
// before the page has its data, when it is still too short, and does not restore the second at all.
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Route } from "./route.ts";

interface Place {
  scrollY: number;
  /** Several links of a page can lead to one address, so `index` says which of them it was. */
  link?: { href: string; index: number };
}

const linksTo = (href: string): HTMLAnchorElement[] =>
  [...document.querySelectorAll("a")].filter((link) => link.href === href);

function remember({ target }: Event): void {
  const followed = target instanceof Element && target.closest("a");
  const link = followed
    ? { href: followed.href, index: linksTo(followed.href).indexOf(followed) }
    : history.state?.link;
  history.replaceState({ scrollY, link } satisfies Place, "");
}

history.scrollRestoration = "manual";
for (const event of ["scrollend", "click"]) addEventListener(event, remember, { capture: true });

/** Tries again as the page fills, until it gets there or the user takes over. */
function returnTo({ scrollY: targetY, link }: Place): () => void {
  const done = new AbortController();
  const growing = new ResizeObserver(() => {
    const followed = link && linksTo(link.href)[link.index];
    followed?.focus({ preventScroll: true });
    scrollTo(0, targetY);
    if (Math.abs(scrollY - targetY) < 1 && (followed || !link)) done.abort();
  });
  done.signal.addEventListener("abort", () => growing.disconnect());
  for (const event of ["wheel", "pointerdown", "keydown"]) addEventListener(event, () => done.abort(), done);
  growing.observe(document.body);
  return () => done.abort();
}

/** Back returns to where the user was. Another page starts at its top, and another filter stays in place. */
export function usePlaceMemory(route: Route): void {
  const shown = useRef<string>(undefined);
  useLayoutEffect(() => {
    const previous = shown.current;
    shown.current = `${route.page}/${route.id}/${route.params.offset}`;
    if (history.state) return returnTo(history.state);
    if (shown.current !== previous) scrollTo(0, 0);
    return undefined;
  }, [route]);
}
