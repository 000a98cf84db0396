import { formatDuration } from "../common/figures.ts";
import { oneLine } from "../common/text.ts";
import { describeReset } from "../errors/describe-reset.ts";
import type { ProviderError } from "../errors/provider-error.ts";
import { isShipped } from "../rules/builtin/index.ts";
import type { Classification } from "../rules/classification.ts";
import { describeTimeout } from "../rules/time-limit.ts";
import type { Decided, Decision } from "./decide.ts";
import type { PiAction, Step, StopReason } from "./step.ts";

const ACTIONS: Record<PiAction, string> = {
  retry: "retry",
  stop: "stop",
  overflow: "overflow (compact, then try again)",
};

const DECISIONS: Record<Decision, string> = {
  retry: "pi tries again",
  compact: "pi takes it for a context overflow",
  exhausted: "it could be retried, but retry.maxRetries is used up",
  retry_disabled: "it could be retried, but retries are off in pi's settings",
  stopped_by_rule: "pi would have gone on, and the rule prevents it",
  blocked_by_pi: "pi's own lists overrule the rule",
  not_retryable: "neither pi nor a rule brings about a retry",
};

const STOPS: Record<StopReason, string> = {
  not_retryable: "sending it again would not help",
  retries_off: "retries are off",
  retries_used_up: "pi's retries are used up",
  blocked_by_pi: "pi cannot be made to go on",
  retried_once: "it has had its one retry",
  reset_too_late: "the reset is too far away to wait for",
  recovery_used_up: "recovery has run out",
  billed_too_often: "too many of its failures were paid for",
  budget: "recovery has spent its budget",
  deadline: "the wait would end after the deadline",
};

function describeStep(step: Step): string {
  switch (step.kind) {
    case "retry":
      return `pi retries after ${formatDuration(step.waitMs)}`;
    case "wait":
      return `recovery sends it again after ${formatDuration(step.waitMs)}`;
    case "switch":
      return `recovery switches to ${step.model}${step.waitMs > 0 ? ` after ${formatDuration(step.waitMs)}` : ""}`;
    case "fix":
      return `recovery sends it again with a fix (${step.why}), if the request holds such a thing`;
    case "compact":
      return "pi compacts the context";
    case "stop":
      return `the task stops: ${STOPS[step.why]}`;
  }
}

function describeError({ status, errorCode, networkCode, stage, reset }: ProviderError): string {
  return [
    status ? `status ${status}` : "no HTTP error status",
    errorCode && errorCode !== networkCode && `code ${errorCode}`,
    networkCode && `network code ${networkCode}`,
    stage && stage !== "request" && `stage ${stage}`,
    reset && `"${reset.quote}"`,
  ]
    .filter(Boolean)
    .join(", ");
}

function describeCause({ errorClass, reason, confidence, verdict, retryOnce, rule }: Classification): string {
  const cause = `${reason && reason !== errorClass ? `${reason} (${errorClass})` : errorClass}, ${confidence} confidence`;
  if (retryOnce) return `${cause}. The signals conflict, so it gets one retry`;
  return rule && verdict === null ? `${cause}. One signal is too little to overrule pi` : cause;
}

function adviceOn({ rule, verdict }: Classification, decision: Decision): string | undefined {
  if (!rule || decision !== "blocked_by_pi" || verdict !== "retryable") return rule?.waitHint;
  return `If the error is transient, ${isShipped(rule) ? "add a retryable rule with" : "give the rule"} "override": true.`;
}

/** The account of one error that `explain` and `/retries why` both give. A row with no label goes on from the last. */
export function explanation(
  error: ProviderError,
  classification: Classification,
  { piAction, action, decision, step }: Decided,
  piVersion: string,
): [label: string, text: string][] {
  const { matched, rule, timedOut, because } = classification;
  const matches = matched.map(({ id, source, verdict }) => `${id} (${source}, ${verdict})`).join(", ");
  const result = action === "retry" && decision !== "retry" ? "stop" : action;
  const rows: [label: string, text: string | undefined][] = [
    ["Evidence", describeError(error)],
    ["Cause", classification.errorClass === "unknown" ? undefined : describeCause(classification)],
    ...because.map((signal, index): [string, string] => [index === 0 ? "Because" : "", signal]),
    ["Resets", describeReset(classification, error.atMs)],
    ["pi alone", `${ACTIONS[piAction]} (pi ${piVersion})`],
    ["Matched", timedOut ? describeTimeout(timedOut) : matches || "no rule"],
    ["Winner", rule && `${rule.id}: ${rule.name}`],
    ["Result", `${result}: ${DECISIONS[decision]}`],
    ["Next", describeStep(step)],
    ["Advice", adviceOn(classification, decision)],
  ];
  return rows.flatMap(([label, text]): [string, string][] => (text ? [[label, oneLine(text, 400)]] : []));
}
