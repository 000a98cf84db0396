import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { isoTime } from "../../core/common/time.ts";
import { PageHeading } from "./components/layout.tsx";
import { FailureBanners, Loaded } from "./components/loaded.tsx";
import { NowStrip } from "./components/now-strip.tsx";
import { type Loading, useLoad } from "./data/load.ts";
import { request } from "./data/request.ts";
import type { Status } from "./data/rows.ts";
import { StoreStatus } from "./data/view.ts";
import { Attempts } from "./pages/attempts.tsx";
import { Episodes } from "./pages/episodes.tsx";
import { ErrorGroupPage } from "./pages/error-group.tsx";
import { Errors } from "./pages/errors.tsx";
import { FirstSteps } from "./pages/first-steps.tsx";
import { IncidentPage } from "./pages/incident.tsx";
import { Incidents } from "./pages/incidents.tsx";
import { Limits } from "./pages/limits.tsx";
import { Models } from "./pages/models.tsx";
import { Overview } from "./pages/overview/overview.tsx";
import { Recovery } from "./pages/recovery.tsx";
import { Rules } from "./pages/rules.tsx";
import { TaskPage } from "./pages/task.tsx";
import { Tasks } from "./pages/tasks.tsx";
import { usePlaceMemory } from "./routing/place.ts";
import { linkTo, type Route, useRoute } from "./routing/route.ts";
import { fromNow, moment } from "./text/dates.ts";
import { endOfPresent } from "./time/range.ts";

type Page = (route: Route) => VNode;

/** A page with no name in the navigation counts as part of the one that it is `under`. */
const PAGES: { path: string; name?: string; under?: string; List: Page; One?: Page }[] = [
  { path: "", name: "Overview", List: Overview },
  { path: "incidents", name: "Incidents", List: Incidents, One: IncidentPage },
  { path: "errors", name: "Errors", List: Errors, One: ErrorGroupPage },
  { path: "models", name: "Models", List: Models },
  { path: "limits", name: "Limits", List: Limits },
  { path: "recovery", name: "Recovery", List: Recovery },
  { path: "tasks", name: "Tasks", List: Tasks, One: TaskPage },
  { path: "attempts", under: "tasks", List: Attempts },
  { path: "episodes", under: "tasks", List: Episodes },
  { path: "rules", name: "Rules", List: Rules },
];
const STATUS_REFRESH_MS = 5000;
const STATUS_TIMEOUT_MS = 10_000;

const NoSuchPage: Page = () => (
  <>
    <PageHeading title="There is no such page" />
    <p>
      <a href={linkTo("")}>Go to the overview</a>
    </p>
  </>
);

function Freshness({ data, error }: Loading<Status>): VNode | null {
  if (error) {
    return (
      <span class="freshness" data-tone="failed">
        Not updating
      </span>
    );
  }
  if (!data?.newest_past_at) return null;
  const { newest_past_at, last_arrival_at } = data;
  return (
    <span
      class="freshness"
      data-tone={last_arrival_at ? "ok" : "neutral"}
      title={`The newest record is from ${moment(newest_past_at, true)}`}
    >
      {last_arrival_at ? `Data last arrived ${fromNow(last_arrival_at)}` : `Newest data ${fromNow(newest_past_at)}`}
    </span>
  );
}

function SignOut(): VNode {
  const [hasFailed, setHasFailed] = useState(false);
  async function signOut(): Promise<void> {
    const request = { method: "POST", signal: AbortSignal.timeout(STATUS_TIMEOUT_MS) };
    const response = await fetch("sign-out", request).catch(() => undefined);
    if (response?.ok) location.reload();
    else setHasFailed(true);
  }
  return (
    <button type="button" class="sign-out" onClick={signOut} aria-live="polite">
      {hasFailed ? "Still signed in. Try again" : "Sign out"}
    </button>
  );
}

export function App(): VNode {
  const route = useRoute();
  const status = useLoad(
    "status",
    (signal) => request<Status>("status", { until: isoTime(endOfPresent(Date.now())) }, signal, STATUS_TIMEOUT_MS),
    STATUS_REFRESH_MS,
  );
  const page = PAGES.find(({ path }) => path === route.page);
  const Shown = (route.id ? page?.One : page?.List) ?? NoSuchPage;
  const main = useRef<HTMLElement>(null);
  const focusContent = (): void => main.current?.focus({ preventScroll: true });
  const firstRoute = useRef(route);

  usePlaceMemory(route);
  // The link that the keyboard followed may be gone, and the focus with it.
  useEffect(() => {
    const hasMoved = JSON.stringify(route) !== JSON.stringify(firstRoute.current);
    if (hasMoved && document.activeElement === document.body) focusContent();
  }, [route]);

  return (
    <>
      <header>
        <button type="button" class="skip" onClick={focusContent}>
          Skip to the content
        </button>
        <span class="brand">
          <img src="icon.svg" alt="" width="22" height="22" /> pi-retrace
        </span>
        <nav aria-label="Pages">
          {PAGES.filter(({ name }) => name).map(({ path, name }) => (
            <a key={path} href={linkTo(path)} aria-current={path === (page?.under ?? page?.path) ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <Freshness {...status} />
        {status.data?.signed_in && <SignOut />}
      </header>
      <NowStrip />
      <main ref={main} tabIndex={-1}>
        <FailureBanners />
        <Loaded from={status} size="page">
          {(store) => (
            <StoreStatus.Provider value={store}>
              {store.gaps.map((gap) => (
                <p class="notice problem" key={gap}>
                  <b>Incomplete:</b> {gap}
                </p>
              ))}
              {store.newest_at === null ? <FirstSteps /> : <Shown key={route.id} {...route} />}
            </StoreStatus.Provider>
          )}
        </Loaded>
      </main>
    </>
  );
}
