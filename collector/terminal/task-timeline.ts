import { sum } from "../../core/common/lists.ts";
import { oneLine, plural } from "../../core/common/text.ts";
import { startOf } from "../../core/common/time.ts";
import type { Attempt, Failure } from "../../core/recording/records.ts";
import { plus } from "../../core/recording/totals.ts";
import type { TaskRecords } from "../analysis/ending.ts";
import { paint } from "./output.ts";
import { FORMATS, wrap } from "./table.ts";

const { duration, money, text } = FORMATS;
const INDENT = 14;
/** Fewer good attempts in a row than this are shown one by one. */
const FOLD_FROM = 3;

const COLOURS = new Map<string, "green" | "red">([
  ["ok", "green"],
  ["recovered", "green"],
  ["error", "red"],
  ["failed", "red"],
]);

const WAITED_FOR = new Map<string | null, string>([
  ["hint", ", as the provider asked"],
  ["reset", " for the reset"],
  ["probe", " before probing the cap"],
  ["doubt", " to see if the error would pass"],
  ["shared", " on a wait that another pi was given"],
]);

export const coloured = (line: string, outcome: string): string => paint(COLOURS.get(outcome) ?? "yellow", line);
const below = (line: string): string => " ".repeat(INDENT) + wrap(line, INDENT);
const costText = (usd: number | null): string => (usd === null ? "" : `, ${money(usd)}`);

function errorLines(error: Attempt, previous: Attempt | undefined): string[] {
  const { http_status, error_code, stage, failure_kind, rule_id, verdict, pi_action, decision, next_step } = error;
  const evidence = [
    http_status && `status ${http_status}`,
    error_code && `code ${error_code}`,
    stage && `stage ${stage}`,
    `kind ${failure_kind}`,
  ];
  const isRepeat = error.fingerprint !== null && error.fingerprint === previous?.fingerprint;
  const details = isRepeat ? [] : [oneLine(error.error_text ?? "", 300), evidence.filter(Boolean).join(", ")];
  const reasons = [pi_action && `pi alone: ${pi_action}`, rule_id ? `rule ${rule_id}: ${verdict}` : "no rule"];
  const carriedOn = decision !== "retry" && decision !== "compact" && next_step !== null && next_step !== "stop";
  const result = `${isRepeat ? "the same error " : ""}→ ${decision ?? "decision not known"}`;
  return [
    ...details.filter(Boolean),
    `${result} (${reasons.filter(Boolean).join("; ")})${carriedOn ? `, then recovery: ${next_step}` : ""}`,
  ].map(below);
}

function leadIn(attempt: Attempt, previous: Attempt | undefined): string[] {
  const { wait_ms, wait_reason, cause_reason, trigger, fix, provider, model } = attempt;
  // The error behind a shared wait is another task's, so nothing else on this timeline names it.
  const cause = wait_reason === "shared" && cause_reason ? ` (${text(cause_reason)})` : "";
  const switched = previous && (previous.provider !== provider || previous.model !== model);
  return [
    ...(wait_ms
      ? [
          `… ${trigger === "recovery" ? "recovery waited" : "waited"} ${duration(wait_ms)}${WAITED_FOR.get(wait_reason) ?? ""}${cause}`,
        ]
      : []),
    ...(fix ? [`… fixed the request: ${text(fix)}`] : []),
    ...(switched
      ? [`… ${trigger === "fallback" ? "fell back" : "switched"} to ${text(provider)} / ${text(model)}`]
      : []),
  ].map((line) => paint("dim", below(line)));
}

function failureText({ stage, name, failure_kind, error_text }: Failure): string {
  if (stage === "tool") return `tool ${text(name)} ${failure_kind === "cancelled" ? "was interrupted" : "failed"}`;
  return `${stage} failed${error_text ? `: ${oneLine(error_text, 300)}` : ""}`;
}

const wentWell = ({ outcome, trigger, no_answer, wait_ms, cut_off_calls }: Attempt): boolean =>
  outcome === "ok" && trigger === "initial" && !no_answer && !wait_ms && !cut_off_calls;

/** Splits the attempts into those shown alone, and runs of first tries that went well on one model. */
function runsOf(attempts: Attempt[]): Attempt[][] {
  const runs: Attempt[][] = [];
  for (const [index, attempt] of attempts.entries()) {
    const previous = attempts[index - 1];
    if (previous && wentWell(previous) && wentWell(attempt) && previous.model === attempt.model)
      runs.at(-1)?.push(attempt);
    else runs.push([attempt]);
  }
  return runs.flatMap((run) => (run.length >= FOLD_FROM ? [run] : run.map((attempt) => [attempt])));
}

export function timelineLines({ task, attempts, failures }: TaskRecords): string[] {
  const at = (row: Attempt | Failure, line: string): string =>
    `+${duration(Math.max(0, startOf(row) - startOf(task)))}`.padEnd(INDENT) + line;
  const callNumbers = new Map([...new Set(attempts.map(({ call_id }) => call_id))].map((id, index) => [id, index + 1]));
  const failuresAfter = Map.groupBy(failures, (failure) => failure.attempt_id);
  const failureLines = (attemptId: string | null): string[] =>
    (failuresAfter.get(attemptId) ?? []).map((failure) => at(failure, wrap(failureText(failure), INDENT)));

  function foldedLine(run: Attempt[]): string {
    const [first, last] = [run[0], run.at(-1)] as [Attempt, Attempt];
    const cost = run.reduce<number | null>((total, attempt) => plus(total, attempt.cost_usd), null);
    const failedTools = sum(run, ({ attempt_id }) => failuresAfter.get(attempt_id)?.length ?? 0);
    const calls = `calls ${callNumbers.get(first.call_id)} to ${callNumbers.get(last.call_id)}`;
    const time = duration(sum(run, (attempt) => attempt.duration_ms ?? 0));
    const tools = failedTools > 0 ? `; ${plural(failedTools, "tool call")} failed` : "";
    return at(
      first,
      coloured(
        wrap(`${calls}: ${plural(run.length, "good attempt")} in ${time}${costText(cost)}${tools}`, INDENT),
        "ok",
      ),
    );
  }

  function attemptLines(attempt: Attempt, previous: Attempt | undefined): string[] {
    const { call_id, attempt_no, trigger, outcome, no_answer, duration_ms, cost_usd } = attempt;
    const flaw = no_answer ?? (attempt.cut_off_calls ? "its tool call was cut off" : null);
    const answeredBy = attempt.response_model ? `, by ${text(attempt.response_model)}` : "";
    const result = `${text(outcome)}${flaw ? `, but ${text(flaw)},` : ""} in ${duration(duration_ms)}`;
    const title = `call ${callNumbers.get(call_id)}, attempt ${text(attempt_no)}, ${text(trigger)}: ${result}${answeredBy}${costText(cost_usd)}`;
    return [
      at(attempt, coloured(wrap(title, INDENT), flaw ?? outcome)),
      ...(outcome === "error" ? errorLines(attempt, previous) : []),
      ...failureLines(attempt.attempt_id),
    ];
  }

  const runs = runsOf(attempts);
  const lines = runs.flatMap((run, index) => {
    const [first, previous] = [run[0] as Attempt, runs[index - 1]?.at(-1)];
    return [...leadIn(first, previous), ...(run.length > 1 ? [foldedLine(run)] : attemptLines(first, previous))];
  });
  return [...failureLines(null), ...lines];
}
