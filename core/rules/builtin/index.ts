import type { Rule } from "../schema.ts";
import { ACCESS_RULES } from "./access.ts";
import { ACCOUNT_RULES } from "./account.ts";
import { ALLOWANCE_RULES } from "./allowances.ts";
import { CODE_RULES } from "./codes.ts";
import { HEADER_RULES } from "./headers.ts";
import { LINK_RULES } from "./links.ts";
import { OUTAGE_RULES } from "./outages.ts";
import { OVERFLOW_RULES } from "./overflow.ts";
import { REFUSAL_RULES } from "./refusals.ts";
import { THROTTLE_RULES } from "./throttles.ts";
import { adviceText, RANKS, type ShippedRule } from "./vocabulary.ts";

/** Sorted by rank for `rules list`. The order has no part in a decision. */
const SHIPPED: readonly ShippedRule[] = [
  ...HEADER_RULES,
  ...ACCOUNT_RULES,
  ...ACCESS_RULES,
  ...ALLOWANCE_RULES,
  ...THROTTLE_RULES,
  ...OVERFLOW_RULES,
  ...REFUSAL_RULES,
  ...OUTAGE_RULES,
  ...LINK_RULES,
  ...CODE_RULES,
]
  .map(
    ({ id, name, ...rule }): ShippedRule => ({
      id,
      name,
      ...rule,
      waitHint: adviceText(rule.advice, true),
      class: "provider",
      source: "builtin",
    }),
  )
  .sort((a, b) => RANKS.indexOf(a.rank) - RANKS.indexOf(b.rank));

const BY_ID = new Map(SHIPPED.map((rule) => [rule.id, rule]));

/** Stored errors name these rules of earlier releases. Each stands beside the rule that has taken over its errors. */
const SUCCESSORS = new Map([
  ["broad-code-overloaded", "no-capacity"],
  ["network-timeout", "timeout"],
  ["proxy-error-page", "server-error-status"],
  ["wrapped-bad-request", "invalid-field"],
]);

export function shippedRules(): readonly ShippedRule[] {
  return SHIPPED;
}

/** The rule that a stored error names. */
export function shippedRule(id: string | null): ShippedRule | undefined {
  return id === null ? undefined : BY_ID.get(SUCCESSORS.get(id) ?? id);
}

/** A rule in the user's files is never one of ours, whatever its `id` and `source` say. */
export function isShipped(rule: Rule): rule is ShippedRule {
  return shippedRule(rule.id) === rule;
}
