import type { VNode } from "preact";
import { chartNote, ErrorChart, loadErrorTimeline } from "../../charts/error-chart.tsx";
import { ErrorTable } from "../../components/error-table.tsx";
import { IncidentTable } from "../../components/incident-table.tsx";
import { Card, Nothing, PageHeading } from "../../components/layout.tsx";
import { Loaded } from "../../components/loaded.tsx";
import { ObserveNotice } from "../../components/observe-notice.tsx";
import { Scope } from "../../components/scope.tsx";
import type { Loading } from "../../data/load.ts";
import type { BestAdvice, ErrorGroup, Headline, Incident, List } from "../../data/rows.ts";
import { usePageData } from "../../data/view.ts";
import { linkTo } from "../../routing/route.ts";
import { comparedWith } from "../../text/dates.ts";
import { count } from "../../text/format.ts";
import { BestChange } from "./best-change.tsx";
import { HeadlineFigures } from "./headline.tsx";

const ROWS_SHOWN = 5;
const INCIDENTS_MARKED = 12;

function Incidents({ from }: { from: Loading<List<Incident>> }): VNode {
  const total = from.data?.total ?? 0;
  return (
    <Card
      title="Incidents that blocked the most"
      action={total > ROWS_SHOWN && <a href={linkTo("incidents", { order: "blocked" })}>See all {count(total)}</a>}
    >
      <Loaded from={from}>
        {({ rows }) =>
          rows.length > 0 ? (
            <IncidentTable incidents={rows.slice(0, ROWS_SHOWN)} brief />
          ) : (
            <p class="nothing">No provider failed far more than it usually does.</p>
          )
        }
      </Loaded>
    </Card>
  );
}

function WorstErrors({ from }: { from: Loading<List<ErrorGroup>> }): VNode {
  const total = from.data?.total ?? 0;
  const all = <a href={linkTo("errors", { order: "tasks_lost" })}>See all {count(total)}</a>;
  return (
    <Card title="Errors that lost the most tasks" action={total > ROWS_SHOWN && all}>
      <Loaded from={from}>
        {({ rows }) => (rows.length > 0 ? <ErrorTable groups={rows} /> : <p class="nothing">No attempt failed.</p>)}
      </Loaded>
    </Card>
  );
}

/** Each part loads by itself, in the order of the page, so that a slow one holds up no other. */
export function Overview(): VNode {
  const headline = usePageData("headline", ({ get, comparison }) => get<Headline>("headline", comparison));
  const timeline = usePageData("timeline", loadErrorTimeline);
  const advice = usePageData("advice", ({ get }) => get<BestAdvice>("best-change"));
  const incidents = usePageData("incidents", ({ get }) =>
    get<List<Incident>>("reports/incidents", { order: "blocked", limit: INCIDENTS_MARKED }),
  );
  const errors = usePageData("errors", ({ get }) =>
    get<List<ErrorGroup>>("reports/errors", { order: "tasks_lost", limit: ROWS_SHOWN }),
  );
  const before = headline.data?.before;
  const heading = (
    <PageHeading title="Overview" note={before && comparedWith(before.filters, before.tasks > 0)}>
      <Scope canCompare />
    </PageHeading>
  );

  if (headline.data ? headline.data.summary === null : headline.error) {
    return (
      <>
        {heading}
        <Loaded from={headline}>{() => <Nothing>No tasks in this range.</Nothing>}</Loaded>
      </>
    );
  }
  return (
    <>
      {heading}
      {timeline.data && <ObserveNotice {...timeline.data} />}
      <div class="columns uneven">
        <section class="card" aria-label="What it cost">
          <Loaded from={headline} size="page">
            {({ summary, ...rest }) => summary && <HeadlineFigures summary={summary} {...rest} />}
          </Loaded>
        </section>
        <Card title="Best change" note="found by replaying lost tasks" tone="new">
          <Loaded from={advice}>{(best) => <BestChange {...best} />}</Loaded>
        </Card>
      </div>
      <Card title="Failed attempts" note={chartNote(timeline.data)}>
        <Loaded from={timeline} size="page">
          {(data) =>
            data.rows.length > 0 ? (
              <ErrorChart {...data} incidents={incidents.data?.rows} />
            ) : (
              <p class="nothing">No attempt failed in this range.</p>
            )
          }
        </Loaded>
      </Card>
      <div class="columns">
        <Incidents from={incidents} />
        <WorstErrors from={errors} />
      </div>
    </>
  );
}
