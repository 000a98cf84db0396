import type { VNode } from "preact";
import { loadErrorTimeline } from "../charts/error-chart.tsx";
import { Share } from "../charts/small.tsx";
import { RuleToCopy } from "../components/copy.tsx";
import { ErrorText } from "../components/error-text.tsx";
import { Tally } from "../components/figures.tsx";
import { Card, Nothing, PageHeading } from "../components/layout.tsx";
import { Loaded } from "../components/loaded.tsx";
import { ObserveNotice } from "../components/observe-notice.tsx";
import { Scope } from "../components/scope.tsx";
import { type Column, RowName, Table } from "../components/table.tsx";
import type { BudgetStep, Report, RuleEffect, Suggestions } from "../data/rows.ts";
import { usePageData } from "../data/view.ts";
import { linkTo, linkToError, type Params } from "../routing/route.ts";
import { fromNow } from "../text/dates.ts";
import { duration, money, rate, UNKNOWN } from "../text/format.ts";

type Effect = Exclude<keyof RuleEffect, "rule_id" | "verdict" | "last_hit">;

function effect(heading: string, key: Effect, list: string, selection: Params): Column<RuleEffect> {
  return {
    heading,
    cell: (row) => <Tally value={row[key]} href={linkTo(list, { rule: row.rule_id, ...selection })} />,
  };
}

const RULE_COLUMNS: Column<RuleEffect>[] = [
  { heading: "Rule", cell: (row) => <RowName name={row.rule_id}>{row.verdict}</RowName> },
  effect("Hits", "hits", "attempts", { result: "error" }),
  effect("Retries caused", "retries_caused", "attempts", { trigger: "marker" }),
  effect("Recoveries", "tasks_rescued", "tasks", { trigger: "marker", call_recovered: 1 }),
  effect("Stops", "stops", "attempts", { result: "error", decision: "stopped_by_rule" }),
  effect("Blocked by pi", "blocked_by_pi", "attempts", { result: "error", decision: "blocked_by_pi" }),
  { heading: "Last hit", cell: (row) => (row.last_hit ? fromNow(row.last_hit) : UNKNOWN) },
];

const CHANCE_COLUMNS: Column<BudgetStep>[] = [
  { heading: "Attempt", cell: (step) => <b>Attempt {step.attempt_no}</b> },
  {
    heading: "Made",
    cell: ({ attempts, attempt_no }) => <Tally value={attempts} href={linkTo("attempts", { attempt_no })} />,
  },
  {
    heading: "Succeeded",
    cell: ({ succeeded, attempt_no }) => (
      <Tally value={succeeded} href={linkTo("attempts", { attempt_no, result: "ok" })} />
    ),
  },
  {
    heading: "Chance",
    isText: true,
    cell: ({ success_rate }) => (
      <>
        <Share of={success_rate ?? 0} /> {rate(success_rate)}
      </>
    ),
  },
];

/** The retries that a lower budget would not have allowed. They go by pi's own count, not by their place in the call. */
function linkBeyond(step: BudgetStep, list: string, more?: Params): string | null {
  // The figures leave out what recovery would have done in pi's place, which no list can.
  if (step.retries_left_to_recovery > 0) return null;
  return linkTo(list, { min_attempt_no: 2, min_retry_no: step.max_retries + 1, ...more });
}

const SAVING_COLUMNS: Column<BudgetStep>[] = [
  { heading: "Budget", cell: (step) => <b>maxRetries {step.max_retries}</b> },
  {
    heading: "Retries saved",
    cell: (step) => <Tally value={step.retries_saved} href={linkBeyond(step, "attempts")} />,
  },
  { heading: "Time saved", cell: (step) => duration(step.saved_ms) },
  { heading: "Money saved", cell: (step) => money(step.saved_cost_usd) },
  {
    heading: "More tasks lost",
    cell: (step) => <Tally value={step.tasks_lost} href={linkBeyond(step, "tasks", { outcome: "recovered" })} />,
  },
];

function Budget({ rows, caveat }: Report<BudgetStep>): VNode {
  return (
    <div class="columns">
      <Card title="Retry budget" note="how often the nth attempt succeeds">
        <Table columns={CHANCE_COLUMNS} rows={rows} keyOf={(step) => step.attempt_no} />
      </Card>
      <Card title="With a lower retry.maxRetries">
        <Table
          columns={SAVING_COLUMNS}
          rows={rows.filter((step, index) => index === 0 || step.retries_saved > 0)}
          keyOf={(step) => step.attempt_no}
        />
        <p class="footnote">{caveat}</p>
      </Card>
    </div>
  );
}

function Suggested({ suggestions, notes }: Suggestions): VNode {
  return (
    <>
      {suggestions.length === 0 && (
        <p class="muted">
          Nothing to suggest. It takes an error that ended at least 3 tasks, and a sign that another decision would have
          done better.
        </p>
      )}
      {suggestions.map(({ fingerprint, evidence, example, rule, replaces }) => (
        <article class="suggestion stack" key={rule.id}>
          <h3>{fingerprint ? <a href={linkToError(fingerprint)}>{rule.name}</a> : rule.name}</h3>
          <p>{evidence}</p>
          <ErrorText text={example} />
          <details>
            <summary>The rule</summary>
            <RuleToCopy rule={rule} replaces={replaces} />
          </details>
        </article>
      ))}
      {notes.map((note) => (
        <p class="notice" key={note}>
          {note}
        </p>
      ))}
    </>
  );
}

export function Rules(): VNode {
  const effects = usePageData("rules", (view) =>
    Promise.all([view.get<Report<RuleEffect>>("reports/rules"), loadErrorTimeline(view)]),
  );
  const budget = usePageData("budget", ({ get }) => get<Report<BudgetStep>>("reports/budget"));
  const suggestions = usePageData("suggestions", ({ get }) => get<Suggestions>("suggestions"));
  return (
    <>
      <PageHeading title="Rules">
        <Scope />
      </PageHeading>
      <Card title="What each rule did">
        <Loaded from={effects}>
          {([{ rows }, timeline]) =>
            rows.length > 0 ? (
              <>
                <ObserveNotice {...timeline} />
                <Table columns={RULE_COLUMNS} rows={rows} keyOf={(row) => row.rule_id} />
                <p class="footnote">
                  A rule causes a retry only where pi alone would have stopped. Recoveries are the tasks in which such a
                  call then ended well.
                </p>
              </>
            ) : (
              <Nothing>No rule matched in this range.</Nothing>
            )
          }
        </Loaded>
      </Card>
      <Card title="Suggestions">
        <Loaded from={suggestions} size="line">
          {(data) => <Suggested {...data} />}
        </Loaded>
      </Card>
      <Loaded from={budget}>{(report) => report.rows.length > 0 && <Budget {...report} />}</Loaded>
    </>
  );
}
