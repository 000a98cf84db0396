import type { VNode } from "preact";
import { chartNote, ErrorChart, loadErrorTimeline } from "../charts/error-chart.tsx";
import { Choice, type Options } from "../components/controls.tsx";
import { IncidentTable } from "../components/incident-table.tsx";
import { Card, Nothing, PageHeading } from "../components/layout.tsx";
import { Loaded } from "../components/loaded.tsx";
import { PAGE_ROWS, Pager } from "../components/pager.tsx";
import { Scope } from "../components/scope.tsx";
import type { Incident, List } from "../data/rows.ts";
import { usePageData } from "../data/view.ts";
import type { Route } from "../routing/route.ts";
import { plural } from "../text/format.ts";

const ORDERS: Options = [
  ["", "Newest"],
  ["blocked", "Most time blocked"],
  ["tasks_lost", "Most tasks lost"],
  ["cost", "Highest cost"],
  ["duration", "Longest"],
];

export function Incidents({ params }: Route): VNode {
  const loading = usePageData("incidents", (view) =>
    Promise.all([
      view.get<List<Incident> & { complete: boolean }>("reports/incidents", {
        limit: PAGE_ROWS,
        offset: params.offset,
        order: params.order,
      }),
      loadErrorTimeline(view),
    ]),
  );
  return (
    <>
      <PageHeading title="Incidents" note="Periods in which a provider failed far more than it usually does.">
        <Scope />
      </PageHeading>
      <Loaded from={loading} size="page">
        {([{ rows, total, complete }, timeline]) => (
          <>
            {timeline.rows.length > 0 && (
              <Card title="Failed attempts" note={chartNote(timeline)}>
                <ErrorChart {...timeline} incidents={rows} />
              </Card>
            )}
            <Card title={plural(total, "incident")} action={<Choice name="Order" param="order" options={ORDERS} />}>
              {total === 0 ? (
                <Nothing>No incidents in this range. Scattered errors do not make one.</Nothing>
              ) : (
                <IncidentTable incidents={rows} />
              )}
              <Pager total={total} />
              {complete === false && (
                <p class="footnote">Only the latest part of this range was searched. Narrow it to see the rest.</p>
              )}
            </Card>
          </>
        )}
      </Loaded>
    </>
  );
}
