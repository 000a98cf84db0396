// The kind `max-tokens`.
import { valueAt } from "../errors/error-body.ts";
import type { Candidate, Evidence } from "./fix.ts";
import { editAt, type Payload } from "./payload.ts";
import { numbersIn } from "./vocabulary.ts";

/** Where pi's adapters put the output limit and the thinking budget. */
const LIMITS = [
  ...["max_tokens", "max_completion_tokens", "max_output_tokens", "maxTokens"],
  ...["config.maxOutputTokens", "inferenceConfig.maxTokens", "generation_config.max_output_tokens"],
];
const BUDGETS = [
  ...["thinking.budget_tokens", "additionalModelRequestFields.thinking.budget_tokens"],
  ...["config.thinkingConfig.thinkingBudget", "thinking_token_budget", "thinking_budget", "thinking_budget_tokens"],
];
/** Anthropic takes no smaller budget, and an answer needs about as much room. */
const MIN_BUDGET = 1024;
/** A smaller number in an error is the lower end of a range, or a code. */
const MIN_LIMIT = 256;
/** For an error that names no limit. */
const USUAL_LIMITS = [32_000, 8192, 4096];

function editNumbers(payload: Payload, paths: string[], edit: (value: number) => number): Payload {
  return paths.reduce(
    (edited, path) => editAt(edited, path.split("."), (value) => (typeof value === "number" ? edit(value) : value)),
    payload,
  );
}

/** Never raises a value: pi's cache refreshes ask for a single token. */
export function lowerOutputLimit(payload: Payload, limit: number): Payload {
  const lowered = editNumbers(payload, LIMITS, (value) => Math.min(value, limit));
  const fitting = Math.max(MIN_BUDGET, Math.floor(limit / 2));
  return editNumbers(lowered, BUDGETS, (budget) => (budget > limit - MIN_BUDGET ? Math.min(budget, fitting) : budget));
}

export function* findOutputLimitFixes({ complaint, payload }: Evidence): Iterable<Candidate> {
  const numberAt = (paths: string[]) => paths.map((path) => valueAt(payload, path)).find((v) => typeof v === "number");
  const sent = numberAt(LIMITS);
  if (sent === undefined) return;
  const lowerTo = (limit: number): Candidate => ({
    step: String(limit),
    change: { type: "lower-output-limit", limit },
    modelFields: { maxTokens: limit },
  });
  if (/budget/.test(complaint.words)) {
    if ((numberAt(BUDGETS) ?? 0) >= sent) yield { ...lowerTo(sent), modelFields: undefined };
    return;
  }
  const exclusive = /exclusive|(?:less|smaller) than(?! or)/.test(complaint.words) ? 1 : 0;
  const named = numbersIn(complaint.text).filter((number) => number >= MIN_LIMIT);
  const limits = named.length > 0 ? named.map((number) => number - exclusive) : USUAL_LIMITS;
  // An error often repeats the value that was sent.
  const lower = limits.filter((limit) => limit < sent - (named.length > 1 ? exclusive : 0));
  if (lower.length > 0) yield lowerTo(Math.max(...lower));
}
