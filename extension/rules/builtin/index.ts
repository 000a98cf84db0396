import type { Rule } from "../schema.ts";
import { ACCOUNT_RULES } from "./account.ts";
import { ALLOWANCE_RULES, longHintRule, SPENT_QUOTA_RULES } from "./allowances.ts";
import { LINK_RULES } from "./links.ts";
import { ERROR_PAGE_RULE, NAMED_OUTAGE_RULES, STATUS_OUTAGE_RULES } from "./outages.ts";
import { OVERFLOW_RULES } from "./overflow.ts";
import { NAMED_REFUSAL_RULES, STATUS_REFUSAL_RULES } from "./refusals.ts";
import { THROTTLE_RULES } from "./throttles.ts";

const HOUR_MS = 3_600_000;

/** The first match decides, so the order runs from the most telling evidence to the least. */
export function shippedRules(maxWaitMs = 0): Rule[] {
  return [
    ...ACCOUNT_RULES,
    ERROR_PAGE_RULE,
    ...OVERFLOW_RULES,
    ...ALLOWANCE_RULES,
    // Whoever has agreed to wait for hours should get to.
    longHintRule(Math.max(HOUR_MS, maxWaitMs + 1)),
    ...THROTTLE_RULES,
    ...SPENT_QUOTA_RULES,
    ...NAMED_REFUSAL_RULES,
    ...NAMED_OUTAGE_RULES,
    ...LINK_RULES,
    ...STATUS_REFUSAL_RULES,
    ...STATUS_OUTAGE_RULES,
  ].map((rule) => ({ ...rule, class: "provider", source: "builtin" }));
}
