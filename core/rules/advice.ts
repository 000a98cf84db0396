// What a person can do about an error: the deciding rule's advice, or else that of its class.
import type { FailureKind } from "../errors/failure-kind.ts";
import { CAUSES } from "./builtin/causes.ts";
import { isShipped, shippedRule } from "./builtin/index.ts";
import { type Advice, adviceText } from "./builtin/vocabulary.ts";
import type { Classification, ErrorClass } from "./classification.ts";

interface Meaning {
  /** Completes "failed with …". */
  what: string;
  advice: Advice;
  /** It clears with no person's help. */
  transient?: true;
}

const MEANINGS: Record<ErrorClass, Meaning> = {
  transient: { what: "a transient error", advice: CAUSES.server.advice, transient: true },
  throttle: { what: "a rate limit", advice: CAUSES.throttle.advice, transient: true },
  cap: { what: "a usage cap", advice: CAUSES.cap.advice, transient: true },
  balance: { what: "an empty balance", advice: CAUSES.balance.advice },
  auth: { what: "a refused credential", advice: CAUSES.auth.advice },
  model_gone: { what: "a model that is not available", advice: CAUSES["model-gone"].advice },
  refusal: { what: "a refusal of its content", advice: CAUSES.refusal.advice },
  bad_request: { what: "a rejected request", advice: CAUSES["bad-request"].advice },
  misconfigured: { what: "a fault in the set-up", advice: CAUSES.misconfigured.advice },
  overflow: { what: "a full context", advice: CAUSES.overflow.advice },
  unknown: {
    what: "an error that no rule knows",
    advice: [
      "We do not recognise this error. /retries why shows what was read from it.",
      'We do not recognise this error. "pi-retrace explain" shows what was read from it.',
    ],
  },
};

/** Failures that are no provider's error, and so have no class. */
const OTHER_FAILURES = new Map<unknown, string>([
  ["tool", "Check the tool's input."],
  ["resource", "Check the file, or the name collision: run pi-retrace doctor."],
  ["cancelled", "Check what the interrupted tools had already changed."],
] satisfies [FailureKind, string][]);

/** It takes a stored value too, which a newer sender may have written. */
export function meaningOf(errorClass: unknown): Meaning {
  return Object.hasOwn(MEANINGS, String(errorClass)) ? MEANINGS[errorClass as ErrorClass] : MEANINGS.unknown;
}

/** The next thing to do about an error. `inPi`: the reader can type pi's own commands, such as /model. */
export function adviceOn({ rule, errorClass }: Pick<Classification, "rule" | "errorClass">, inPi: boolean): string {
  const ofRule = rule && isShipped(rule) ? rule.advice : rule?.waitHint;
  return adviceText(ofRule ?? meaningOf(errorClass).advice, inPi);
}

/** The same for a row of a report, with whichever of these columns it has. */
export function adviceOnRow(row: { rule_id?: unknown; error_class?: unknown; failure_kind?: unknown }): string {
  const ofRule = shippedRule(String(row.rule_id))?.advice;
  return adviceText(ofRule ?? OTHER_FAILURES.get(row.failure_kind) ?? meaningOf(row.error_class).advice, false);
}
