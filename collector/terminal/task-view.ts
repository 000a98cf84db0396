import { oneLine, plural } from "../../extension/common/text.ts";
import type { TaskDetail } from "../reports/task-detail.ts";
import type { Row } from "../store/store.ts";
import { paint } from "./output.ts";
import { FORMATS, labelled, wrap } from "./table.ts";

const { duration, money, text, time } = FORMATS;
const INDENT = 14;
const COLOURS: Record<string, "green" | "red" | "yellow"> = {
  ok: "green",
  recovered: "green",
  error: "red",
  failed: "red",
};

const coloured = (line: string, outcome: unknown): string => paint(COLOURS[String(outcome)] ?? "yellow", line);
const below = (line: string): string => " ".repeat(INDENT) + wrap(line, INDENT);

function attemptLines(attempt: Row, callNo: number, offset: string): string[] {
  const { outcome, http_status, error_code, stage, failure_kind, rule_id, verdict, pi_action, decision } = attempt;
  const cost = attempt.cost_usd === null ? "" : `, ${money(attempt.cost_usd)}`;
  const title = `call ${callNo}, attempt ${text(attempt.attempt_no)}, ${text(attempt.trigger)}: ${text(outcome)} in ${duration(attempt.duration_ms)}${cost}`;
  const lines = [offset + coloured(wrap(title, INDENT), outcome)];
  if (Number(attempt.wait_ms) > 0) lines.unshift(paint("dim", below(`… waited ${duration(attempt.wait_ms)}`)));
  if (outcome !== "error") return lines;

  if (attempt.error_text !== null) lines.push(below(oneLine(String(attempt.error_text), 300)));
  const evidence = [
    http_status && `status ${http_status}`,
    error_code && `code ${error_code}`,
    stage && `stage ${stage}`,
    `kind ${failure_kind}`,
  ];
  const reasons = [pi_action && `pi alone: ${pi_action}`, rule_id ? `rule ${rule_id}: ${verdict}` : "no rule"];
  return [
    ...lines,
    below(evidence.filter(Boolean).join(", ")),
    below(`→ ${decision ?? "decision not known"} (${reasons.filter(Boolean).join("; ")})`),
  ];
}

export function taskView({ task, attempts, failures }: TaskDetail): string {
  const offsetOf = (row: Row): string =>
    `+${duration(Math.max(0, Date.parse(String(row.started_at)) - Date.parse(String(task.started_at))))}`.padEnd(
      INDENT,
    );
  const callNumbers = new Map(
    [...new Set(attempts.map((attempt) => attempt.call_id))].map((id, index) => [id, index + 1]),
  );
  const toolsAfter = Map.groupBy(failures, (failure) => failure.attempt_id);
  const timeline = attempts.flatMap((attempt) => [
    ...attemptLines(attempt, callNumbers.get(attempt.call_id) ?? 0, offsetOf(attempt)),
    ...(toolsAfter.get(attempt.attempt_id) ?? []).map(
      (tool) =>
        offsetOf(tool) +
        wrap(`tool ${text(tool.name)} ${tool.failure_kind === "cancelled" ? "was interrupted" : "failed"}`, INDENT),
    ),
  ]);

  const facts: [string, string][] = [
    ["Started", `${time(task.started_at)}, in ${text(task.project)} (${text(task.source)})`],
    ["Model", `${text(task.provider)} / ${text(task.model)}`],
    [
      "Work",
      `${plural(Number(task.calls), "call")}, ${plural(Number(task.attempts), "attempt")}, ${text(task.failed_attempts)} failed`,
    ],
    [
      "Time",
      `${duration(task.duration_ms)}, of which ${duration(task.lost_ms)} lost (${duration(task.wait_ms)} in waits)`,
    ],
    [
      "Cost",
      `${task.cost_usd === null ? "nothing" : money(task.cost_usd)} reported${task.estimated_cost_usd === null ? "" : `; ${money(task.estimated_cost_usd)} estimated for broken streams`}`,
    ],
  ];
  if (task.outcome === "cancelled") {
    const tools =
      task.tools_interrupted === null
        ? ""
        : ` Running then: ${text(task.tools_interrupted)}. Nothing was undone, and nobody has checked their effects.`;
    facts.push([
      "Cancelled",
      `Asked for at ${text(task.cancel_requested_at)}, confirmed at ${text(task.cancel_confirmed_at)}.${tools}`,
    ]);
  }
  if (attempts.length < Number(task.attempts))
    facts.push(["Incomplete", `${plural(Number(task.attempts) - attempts.length, "attempt")} not in the store yet.`]);
  return [
    `${paint("bold", `Task ${text(task.task_id)}`)}: ${coloured(text(task.outcome), task.outcome)}`,
    labelled(facts),
    "",
    ...timeline,
  ].join("\n");
}
