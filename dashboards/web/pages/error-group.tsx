import type { VNode } from "preact";
import { sum } from "../../../core/common/lists.ts";
import { chartNote, ErrorChart, loadErrorTimeline } from "../charts/error-chart.tsx";
import { Breakdown } from "../components/breakdown.tsx";
import { RuleToCopy } from "../components/copy.tsx";
import { impactOf } from "../components/error-table.tsx";
import { ErrorText } from "../components/error-text.tsx";
import { Figure, Tally } from "../components/figures.tsx";
import { Card, Nothing, PageHeading } from "../components/layout.tsx";
import { Loaded } from "../components/loaded.tsx";
import { Prose } from "../components/prose.tsx";
import { Scope } from "../components/scope.tsx";
import { RowName, Table } from "../components/table.tsx";
import { NotFound } from "../data/request.ts";
import type { Attempt, ErrorDetail, List } from "../data/rows.ts";
import { usePageData } from "../data/view.ts";
import { linkTo, linkToTask, type Route } from "../routing/route.ts";
import { moment } from "../text/dates.ts";
import { errorName, errorTitle, whyNoText } from "../text/errors.ts";
import { dotted, duration, rate } from "../text/format.ts";
import { decided, why } from "../text/words.ts";

type Split = ErrorDetail["split"];

function Summary({ group, latest }: ErrorDetail & { latest: Attempt | undefined }): VNode {
  const { fingerprint } = group;
  const impact = impactOf(group, { fingerprint });
  const text = latest?.error_text ?? group.example;
  return (
    <section class="card" aria-label="The error">
      {text === null ? latest && <p class="muted">{whyNoText(latest)}</p> : <ErrorText text={text} />}
      <p>
        <b>What to check:</b> <Prose text={group.next_check} />{" "}
        {latest && <a href={linkToTask(latest.task_id)}>See the latest task that met it</a>}
      </p>
      <dl class="figures">
        <Figure name="Errors" value={impact.errors} />
        <Figure name="Tasks hit" value={impact.tasks_hit} />
        <Figure name="Tasks lost" value={impact.tasks_lost}>
          ended by this error
        </Figure>
        <Figure
          name="Recovered"
          value={
            <Tally
              value={group.recovered}
              href={linkTo("attempts", { fingerprint, result: "error", call_recovered: 1 })}
            />
          }
        >
          {rate(group.recovered_share)} of the errors
        </Figure>
        <Figure name="Time lost" value={duration(group.lost_ms)}>
          with the waits after them
        </Figure>
      </dl>
    </section>
  );
}

function Decisions({ group: { fingerprint }, split }: ErrorDetail): VNode {
  const rows = [...Map.groupBy(split, ({ decision }) => decision).values()]
    .map((ofDecision) => ({
      ruling: ofDecision[0] as Split[number],
      reasons: [...new Set(ofDecision.map(why))],
      errors: sum(ofDecision, (row) => row.errors),
    }))
    .sort((a, b) => b.errors - a.errors);
  const linkToErrors = ({ decision }: Split[number]): string | null =>
    decision && linkTo("attempts", { fingerprint, result: "error", decision });
  return (
    <Card title="What was decided">
      <Table
        rows={rows}
        keyOf={(row) => row.ruling.decision}
        columns={[
          {
            heading: "Decision",
            cell: (row) => <RowName name={decided(row.ruling)}>{row.reasons.join(". ")}</RowName>,
          },
          { heading: "Errors", cell: (row) => <Tally value={row.errors} href={linkToErrors(row.ruling)} /> },
        ]}
      />
    </Card>
  );
}

export function ErrorGroupPage({ id = "" }: Route): VNode {
  const loading = usePageData("error", async (view) => {
    const selection = { fingerprint: decodeURIComponent(id) };
    const [detail, timeline, { rows }] = await Promise.all([
      view
        .get<ErrorDetail>(`errors/${id}`)
        .catch((error) => (error instanceof NotFound ? null : Promise.reject(error))),
      loadErrorTimeline(view, selection),
      view.get<List<Attempt>>("attempts", { ...selection, result: "error", limit: 1 }),
    ]);
    return { detail, timeline, latest: rows[0], selection };
  });
  const group = loading.data?.detail?.group;
  return (
    <>
      <PageHeading
        parent={["Errors", "errors"]}
        title={group ? errorTitle(group, group.example) : "Error"}
        note={
          group &&
          dotted(
            group.example && errorName(group),
            `group ${group.fingerprint}`,
            `in this range from ${moment(group.first_seen)} to ${moment(group.last_seen)}`,
          )
        }
      >
        <Scope />
      </PageHeading>
      <Loaded from={loading} size="page">
        {({ detail, timeline, latest, selection }) =>
          detail ? (
            <>
              <Summary {...detail} latest={latest} />
              <Card title="Trend" note={chartNote(timeline)}>
                <ErrorChart {...timeline} />
              </Card>
              <div class="columns">
                <Breakdown of="model" selection={selection} />
                <Breakdown of="host" selection={selection} />
              </div>
              <div class="columns">
                <Decisions {...detail} />
                <Card title={detail.rule ? "A rule for this error" : "No rule to add"}>
                  <p>
                    <Prose text={detail.rule_reason} />
                  </p>
                  {detail.rule && <RuleToCopy rule={detail.rule} replaces={detail.replaces} />}
                </Card>
              </div>
            </>
          ) : (
            <Nothing>This error did not occur in this range.</Nothing>
          )
        }
      </Loaded>
    </>
  );
}
