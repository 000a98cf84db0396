import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { type Loading, useLoad } from "./api.ts";
import { ScopeBar } from "./components/scope-bar.tsx";
import { ago, localTime } from "./format.ts";
import { ErrorGroupPage } from "./pages/error-group.tsx";
import { Errors } from "./pages/errors.tsx";
import { FirstSteps } from "./pages/first-steps.tsx";
import { Overview } from "./pages/overview.tsx";
import { Rules } from "./pages/rules.tsx";
import { TaskPage } from "./pages/task.tsx";
import { Tasks } from "./pages/tasks.tsx";
import { linkTo, type Route, useRoute } from "./route.ts";
import type { Status } from "./rows.ts";

type Page = (route: Route) => VNode;

const PAGES: { path: string; name: string; List: Page; One?: Page }[] = [
  { path: "", name: "Overview", List: Overview },
  { path: "errors", name: "Errors", List: Errors, One: ErrorGroupPage },
  { path: "tasks", name: "Tasks", List: Tasks, One: TaskPage },
  { path: "rules", name: "Rules", List: Rules },
];
const STATUS_REFRESH_MS = 5000;

const NoSuchPage: Page = () => <p class="nothing">There is no such page.</p>;

function Freshness({ data, error }: Loading<Status>): VNode | null {
  if (error) return <span class="freshness offline">✕ Not updating</span>;
  if (!data?.newest_attempt_at) return null;
  const { newest_attempt_at: newest, last_arrival_at: arrival } = data;
  return (
    <span class="freshness" title={`The newest attempt started at ${localTime(newest, 19)}`}>
      {arrival ? `Data last arrived ${ago(arrival)}` : `Newest attempt ${ago(newest)}`}
    </span>
  );
}

export function App(): VNode {
  const route = useRoute();
  const status = useLoad("status", (get) => get<Status>("status"), STATUS_REFRESH_MS);
  const page = PAGES.find(({ path }) => path === route.page);
  const storeIsEmpty = status.data?.newest_attempt_at === null;
  const Shown = storeIsEmpty ? FirstSteps : ((route.id ? page?.One : page?.List) ?? NoSuchPage);
  const main = useRef<HTMLElement>(null);

  // A link that the keyboard followed is gone after any of these changes, and the focus with it.
  useEffect(() => {
    document.title = `${page?.name ?? "Not found"} · pi-retrace`;
    scrollTo(0, 0);
    if (document.activeElement === document.body && history.length > 1) main.current?.focus({ preventScroll: true });
  }, [page, route.id, route.params.offset]);

  return (
    <>
      <header>
        <h1>
          <img src="icon.svg" alt="" width="22" height="22" /> pi-retrace
        </h1>
        <nav aria-label="Pages">
          {PAGES.map(({ path, name }) => (
            <a key={path} href={linkTo(path)} aria-current={path === route.page ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <Freshness {...status} />
      </header>
      <main ref={main} tabIndex={-1}>
        {Shown !== TaskPage && !storeIsEmpty && <ScopeBar route={route} />}
        {status.data?.gaps.map((gap) => (
          <p class="notice problem" key={gap}>
            <b>Incomplete:</b> {gap}
          </p>
        ))}
        <Shown {...route} />
      </main>
    </>
  );
}
