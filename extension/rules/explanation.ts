import { formatDuration } from "../common/figures.ts";
import { oneLine } from "../common/text.ts";
import type { Decision, PiAction, Ruling } from "./decide.ts";
import { describeTimeout, type Evaluation } from "./match.ts";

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

export interface Explanation {
  piVersion: string;
  evaluation: Evaluation;
  ruling: Ruling;
  status: number | null;
  retryHintMs: number | null;
}

/** The account that `explain` and `/retries why` both give. */
export function explanationRows({
  piVersion,
  evaluation,
  ruling,
  status,
  retryHintMs,
}: Explanation): [label: string, text: string][] {
  const { matched, winner, timedOut } = evaluation;
  const evidence = [status ? `status ${status}` : "no HTTP error status"];
  if (retryHintMs !== null) evidence.push(`asks for a wait of ${formatDuration(retryHintMs)}`);
  const canOverride = ruling.decision === "blocked_by_pi" && winner?.verdict === "retryable";
  const rows: [label: string, text: string | undefined][] = [
    ["Evidence", evidence.join(", ")],
    ["pi alone", `${ACTIONS[ruling.piAction]} (pi ${piVersion})`],
    [
      "Matched",
      timedOut
        ? describeTimeout(timedOut)
        : matched.map((rule) => `${rule.id} (${rule.source}, ${rule.verdict})`).join(", ") || "no rule",
    ],
    ["Winner", winner && `${winner.id}: ${winner.name}`],
    [
      "Result",
      `${ruling.decision === "retry" || ruling.action !== "retry" ? ruling.action : "stop"}: ${DECISIONS[ruling.decision]}`,
    ],
    ["Advice", canOverride ? 'If the error does pass, add "override": true to the rule.' : winner?.waitHint],
  ];
  return rows.flatMap(([label, text]): [string, string][] => (text ? [[label, oneLine(text)]] : []));
}
