import { plural } from "../../core/common/text.ts";
import { meaningOf } from "../../core/rules/advice.ts";
import type { Classification, ErrorClass } from "../../core/rules/classification.ts";
import type { Rule } from "../../core/rules/schema.ts";
import { runQuery } from "../reports/query.ts";
import type { Filters } from "../store/filters.ts";
import type { Queryable } from "../store/store.ts";
import { draftRule } from "./draft-rule.ts";
import {
  type Coverage,
  countCalls,
  countTasks,
  readStoredErrors,
  replayer,
  type StoredError,
} from "./stored-errors.ts";

/** Fewer tasks than this is an anecdote. */
const MIN_TASKS = 3;
const SOON_MS = 5 * 60_000;
const MIN_ANSWERED_SHARE = 0.6;
const MAX_GROUPS = 20;
const SAMPLED_TASKS = 20;
/** A person clears these within minutes, so a good reply soon after does not show that waiting would have. */
const NOT_CLEARED_BY_RETRIES: ErrorClass[] = ["auth", "balance", "cap", "refusal", "overflow", "misconfigured"];
const ACCOUNT_STATUSES = [401, 402, 403];
/** One long outage makes these look hopeless, and they are not. */
const KNOWN_TO_BE_TRANSIENT = ["overloaded", "transport", "timeout", "decode"];

export interface Suggestion {
  fingerprint: string | null;
  evidence: string;
  tasks: number;
  example: string;
  rule: Rule;
}

export interface Suggestions extends Coverage {
  /** `replaces` says that one of the user's rules has that id, so that adding the rule takes `--replace`. */
  suggestions: (Suggestion & { replaces: boolean })[];
}

type Group = [StoredError, ...StoredError[]];

/** On the same host: in a fleet, somebody else's good reply says nothing of this key or this link. */
async function answeredSoonAfter(
  store: Queryable,
  { started_at, provider, model, host }: StoredError,
): Promise<boolean> {
  const until = new Date(Date.parse(started_at) + SOON_MS).toISOString();
  const filters = { since: started_at, until, provider: provider ?? "", model: model ?? "", host: host ?? undefined };
  return (await runQuery(store, "parts/answered", { filters })).rows.length > 0;
}

/** Why no retry rule is called for, whatever followed the error. */
function objectionToRetry(group: Group, classification: Classification): string | undefined {
  const [{ decision, http_status }] = group;
  const { errorClass, verdict, override, byUser, rule } = classification;
  if (verdict === "retryable" && (decision !== "blocked_by_pi" || override)) {
    return `Rule ${rule?.id} has it retried already.`;
  }
  if (byUser && verdict !== "retryable") return `Your rule ${rule?.id} decides it.`;
  if (verdict === "overflow") return `Rule ${rule?.id} has the context compacted already.`;
  if (NOT_CLEARED_BY_RETRIES.includes(errorClass)) return `It is ${meaningOf(errorClass).what}, which no retry clears.`;
  if (ACCOUNT_STATUSES.includes(http_status ?? 0)) return `Status ${http_status} is seldom cleared by a retry.`;
  const retriedInVain =
    group.some((error) => error.decision === "exhausted") && !group.some((error) => error.recovered);
  return retriedInVain ? "It was retried, and no retry succeeded." : undefined;
}

/** A suggestion, or in a sentence why there is none. */
async function suggestRetry(
  store: Queryable,
  group: Group,
  classification: Classification,
  minTasks: number,
): Promise<Suggestion | string> {
  const objection = objectionToRetry(group, classification);
  if (objection) return objection;

  const final = group.filter(({ decision }) =>
    [null, "not_retryable", "blocked_by_pi", "stopped_by_rule"].includes(decision),
  );
  const endings = [...new Map(final.map((error) => [error.task_id, error])).values()];
  if (endings.length === 0) return "pi retries it already.";
  const sample = endings.slice(0, SAMPLED_TASKS);
  let answered = 0;
  for (const ending of sample.length >= minTasks ? sample : []) if (await answeredSoonAfter(store, ending)) answered++;
  if (answered < minTasks || answered < MIN_ANSWERED_SHARE * sample.length) {
    return "Nothing shows that a retry would help: the same model seldom answered in the 5 minutes after it.";
  }

  const [latest] = group;
  const blocked = latest.decision === "blocked_by_pi";
  const { rule: winner } = classification;
  // A new rule would come after the user's own, which pi overruled. So that one is given the override.
  const rule =
    blocked && winner?.source === "custom" ? { ...winner, override: true } : draftRule(latest, "retryable", blocked);
  if (!rule) return "It has no code or words that tell it from other errors.";
  const evidence = `It ended ${plural(endings.length, "task")} without a retry. After ${answered} of the latest ${sample.length}, the same model answered within 5 minutes.`;
  return { fingerprint: latest.fingerprint, evidence, tasks: endings.length, example: latest.error_text, rule };
}

/** `recovered` gives the errors of every group after which a call did recover. */
async function suggestStop(
  group: Group,
  classification: Classification,
  recovered: () => Promise<StoredError[]>,
): Promise<Suggestion | undefined> {
  const [latest] = group;
  const exhausted = group.filter(({ decision }) => decision === "exhausted");
  const tasks = countTasks(exhausted);
  const { rule: winner, verdict, reason } = classification;
  const stopsAlready = verdict === "stop" || verdict === "non_retryable";
  const isTransient = KNOWN_TO_BE_TRANSIENT.includes(reason ?? "") || latest.failure_kind === "transport";
  if (tasks < MIN_TASKS || stopsAlready || isTransient) return undefined;

  const draft = draftRule(latest, "stop");
  if (!draft) return undefined;
  // A needless retry costs seconds and a wrong stop costs the task, so one recovery under this rule vetoes it.
  const replay = replayer([draft]);
  if ((await recovered()).some((error) => replay(error).classification.rule)) return undefined;
  const rule: Rule = winner?.source === "custom" ? { ...draft, verdict: "non_retryable" } : draft;
  const retries = group.filter(({ decision }) => decision === "retry").length;
  const spanMs = Date.parse(latest.started_at) - Date.parse(group.at(-1)?.started_at ?? "");
  const caution =
    spanMs < 3_600_000 ? " All of it fell within one hour, so make sure that this was not one outage." : "";
  const evidence = `${plural(retries, "retry", "retries")} in ${plural(countCalls(group), "call")} never succeeded, and ${plural(tasks, "task")} ran out of retries.${caution}`;
  return { fingerprint: latest.fingerprint, evidence, tasks, example: latest.error_text, rule };
}

const replacesOneOf = (rules: readonly Rule[], rule: Rule): boolean => rules.some(({ id }) => id === rule.id);

export async function suggestRules(store: Queryable, filters: Filters, rules: readonly Rule[]): Promise<Suggestions> {
  const { errors, coverage } = await readStoredErrors(store, filters);
  const replay = replayer(rules);
  const recovered = errors.filter((error) => error.recovered);
  const groups = ([...Map.groupBy(errors, (error) => error.fingerprint).values()] as Group[])
    .map((group) => ({ group, lostTasks: countTasks(group.filter((error) => !error.recovered)) }))
    .filter(({ lostTasks }) => lostTasks >= MIN_TASKS)
    .sort((a, b) => b.lostTasks - a.lostTasks);

  const suggestions: Suggestions["suggestions"] = [];
  for (const { group } of groups) {
    const { classification } = replay(group[0]);
    const suggestion =
      (await suggestStop(group, classification, async () => recovered)) ??
      (await suggestRetry(store, group, classification, MIN_TASKS));
    // Several groups of errors may call for the same change to one rule.
    if (typeof suggestion === "string" || suggestions.some(({ rule }) => rule.id === suggestion.rule.id)) continue;
    suggestions.push({ ...suggestion, replaces: replacesOneOf(rules, suggestion.rule) });
    if (suggestions.length === MAX_GROUPS) break;
  }
  return { ...coverage, suggestions };
}

export interface GroupRule {
  rule: Rule | null;
  replaces: boolean;
  /** The evidence for the rule, or why there is none. */
  rule_reason: string;
}

/** The rule that the evidence supports for one group of errors. The user has picked it, so one lost task is enough. */
export async function ruleForGroup(
  store: Queryable,
  filters: Filters,
  fingerprint: string,
  rules: readonly Rule[],
): Promise<GroupRule> {
  const none = (rule_reason: string): GroupRule => ({ rule: null, replaces: false, rule_reason });
  const { errors } = await readStoredErrors(store, filters, fingerprint);
  const [latest, ...earlier] = errors.filter((error) => error.fingerprint === fingerprint);
  if (!latest)
    return none("A rule needs the error's text, and none is stored. Senders include it with exportErrorText.");

  const group: Group = [latest, ...earlier];
  const { classification } = replayer(rules)(latest);
  const recovered = async () => (await readStoredErrors(store, filters)).errors.filter((error) => error.recovered);
  const suggestion =
    (await suggestStop(group, classification, recovered)) ?? (await suggestRetry(store, group, classification, 1));
  if (typeof suggestion === "string") return none(suggestion);
  return { rule: suggestion.rule, replaces: replacesOneOf(rules, suggestion.rule), rule_reason: suggestion.evidence };
}
