import type { VNode } from "preact";
import { usePageData } from "../api.ts";
import { BudgetCurve } from "../charts/budget-curve.tsx";
import { Loaded } from "../components/loaded.tsx";
import { Card, Nothing } from "../components/parts.tsx";
import { RuleToCopy } from "../components/rule-to-copy.tsx";
import { type Column, Table } from "../components/table.tsx";
import { ago, count, duration, money, rate, UNKNOWN } from "../format.ts";
import { linkTo, linkToError, type Params } from "../route.ts";
import type { BudgetStep, Report, RuleEffect, Suggestions } from "../rows.ts";

function effect(
  heading: string,
  key: Exclude<keyof RuleEffect, "rule_id" | "verdict" | "last_hit">,
  params: Params,
): Column<RuleEffect> {
  return {
    heading,
    cell: (row) => count(row[key]),
    link: (row) => row[key] > 0 && linkTo("tasks", { rule: row.rule_id, ...params }),
  };
}

const RULE_COLUMNS: Column<RuleEffect>[] = [
  { heading: "Rule", class: "text", cell: (row) => row.rule_id },
  { heading: "Verdict", class: "text minor", cell: (row) => row.verdict ?? UNKNOWN },
  effect("Hits", "hits", {}),
  effect("Retries caused", "retries_caused", { trigger: "marker" }),
  { ...effect("Recoveries", "recoveries", { trigger: "marker", outcome: "recovered" }), class: "minor" },
  effect("Stops", "stops", { decision: "stopped_by_rule" }),
  { ...effect("Blocked by pi", "blocked_by_pi", { decision: "blocked_by_pi" }), class: "minor" },
  { heading: "Last hit", class: "minor", cell: (row) => (row.last_hit ? ago(row.last_hit) : UNKNOWN) },
];

const CHANCE_COLUMNS: Column<BudgetStep>[] = [
  { heading: "Attempt", class: "text", cell: (step) => step.attempt_no },
  {
    heading: "Made",
    cell: (step) => count(step.attempts),
    link: (step) => linkTo("tasks", { min_attempt_no: step.attempt_no }),
  },
  { heading: "Succeeded", cell: (step) => count(step.succeeded) },
  { heading: "Chance", cell: (step) => rate(step.success_rate) },
];

const beyond = (step: BudgetStep, params: Params = {}): string =>
  linkTo("tasks", { min_attempt_no: step.attempt_no + 1, ...params });

const SAVING_COLUMNS: Column<BudgetStep>[] = [
  { heading: "maxRetries", class: "text", cell: (step) => step.max_retries },
  { heading: "Retries saved", class: "minor", cell: (step) => count(step.retries_saved), link: beyond },
  { heading: "Time saved", cell: (step) => duration(step.saved_ms), link: (step) => beyond(step, { order: "lost" }) },
  { heading: "Money saved", class: "minor", cell: (step) => money(step.saved_cost_usd) },
  {
    heading: "More tasks failed",
    cell: (step) => count(step.tasks_lost),
    link: (step) => beyond(step, { outcome: "recovered" }),
  },
];

function Budget({ rows, caveat }: Report<BudgetStep>): VNode {
  return (
    <div class="pair">
      <Card title="Retry budget" note="how often the nth attempt succeeds">
        <BudgetCurve steps={rows} />
        <Table columns={CHANCE_COLUMNS} rows={rows} />
      </Card>
      <Card title="With a lower retry.maxRetries">
        <Table columns={SAVING_COLUMNS} rows={rows.filter((step, index) => index === 0 || step.retries_saved > 0)} />
        <p class="muted">{caveat}</p>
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
      {suggestions.map(({ fingerprint, evidence, example, rule }) => (
        <article class="suggestion" key={rule.id}>
          <h3>{fingerprint ? <a href={linkToError(fingerprint)}>{rule.name}</a> : rule.name}</h3>
          <p>{evidence}</p>
          <pre>{example}</pre>
          <details>
            <summary>The rule</summary>
            <RuleToCopy rule={rule} />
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
  const effects = usePageData((get) => get<Report<RuleEffect>>("reports/rules"));
  const budget = usePageData((get) => get<Report<BudgetStep>>("reports/budget"));
  const suggestions = usePageData((get) => get<Suggestions>("suggestions"));
  return (
    <>
      <Card title="What each rule did">
        <Loaded from={effects}>
          {({ rows }) =>
            rows.length > 0 ? (
              <Table columns={RULE_COLUMNS} rows={rows} />
            ) : (
              <Nothing>No rule matched in this range.</Nothing>
            )
          }
        </Loaded>
      </Card>
      <Card title="Suggestions">
        <Loaded from={suggestions}>{(data) => <Suggested {...data} />}</Loaded>
      </Card>
      <Loaded from={budget}>{(report) => report.rows.length > 0 && <Budget {...report} />}</Loaded>
    </>
  );
}
