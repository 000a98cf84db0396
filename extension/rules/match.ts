import { createContext, Script } from "node:vm";
import { codeOf } from "../common/errors.ts";
import { errorBodies, valueAt } from "./error-body.ts";
import { withoutMarkers } from "./markers.ts";
import { type Condition, type Rule, SOURCES } from "./schema.ts";

export const MAX_TEXT_LENGTH = 8192;
/** For all rules together. Far above an honest evaluation, even on a starved CPU. */
export const TIME_LIMIT_MS = 250;

/** What conditions can ask about an error. */
export interface ErrorFacts {
  text: string;
  status?: number | null;
  provider?: string | null;
  model?: string | null;
  retryHintMs?: number | null;
}

export interface Evaluation {
  /** In order of precedence. */
  matched: Rule[];
  winner?: Rule;
  /** The rule that was running when the time limit passed. Nothing has matched then. */
  timedOut?: Rule;
}

const compiled = new WeakMap<Condition, RegExp>();

function regexOf(condition: Condition & { pattern: string }): RegExp {
  const regex = compiled.get(condition) ?? new RegExp(condition.pattern, "i");
  compiled.set(condition, regex);
  return regex;
}

function satisfies(found: unknown, { operator, value = "" }: Extract<Condition, { kind: "jsonPath" }>): boolean {
  if (operator === "exists") return found !== undefined;
  if (found === undefined || found === null) return false;
  const text = typeof found === "string" ? found : JSON.stringify(found);
  return operator === "equals" ? text === value : text.includes(value);
}

function holds(condition: Condition, facts: ErrorFacts, bodies: unknown[]): boolean {
  switch (condition.kind) {
    case "pattern":
      return regexOf(condition).test(facts.text);
    case "notPattern":
      return !regexOf(condition).test(facts.text);
    case "provider":
    case "model": {
      const name = facts[condition.kind];
      return name != null && regexOf(condition).test(name);
    }
    case "jsonPath":
      return bodies.some((body) => satisfies(valueAt(body, condition.path), condition));
    case "status": {
      const names = facts.status == null ? ["none"] : [facts.status, `${Math.floor(facts.status / 100)}xx`];
      return condition.anyOf.some((wanted) => names.includes(wanted));
    }
    case "retryHint": {
      const { minMs = 0, maxMs = Number.POSITIVE_INFINITY } = condition;
      return facts.retryHintMs != null && facts.retryHintMs >= minMs && facts.retryHintMs <= maxMs;
    }
  }
}

let sandbox: { script: Script; context: { work?: () => void } } | undefined;

/** A `vm` timeout is the one way to interrupt a backtracking regular expression on this thread. */
function finishesInTime(work: () => void): boolean {
  sandbox ??= { script: new Script("work()"), context: createContext() };
  sandbox.context.work = work;
  try {
    sandbox.script.runInContext(sandbox.context, { timeout: TIME_LIMIT_MS });
    return true;
  } catch (error) {
    if (codeOf(error) === "ERR_SCRIPT_EXECUTION_TIMEOUT") return false;
    throw error;
  }
}

export interface EvaluationOptions {
  /** For rules known not to backtrack. The time limit starts a thread, which takes longer than the rules do. */
  trusted?: boolean;
}

export function evaluate(rules: readonly Rule[], error: ErrorFacts, { trusted }: EvaluationOptions = {}): Evaluation {
  const facts = { ...error, text: withoutMarkers(error.text).slice(0, MAX_TEXT_LENGTH) };
  const bodies = errorBodies(facts.text);
  const matched: Rule[] = [];
  let running: Rule | undefined;
  const tryEach = (): void => {
    for (running of rules) {
      if (running.match.every((condition) => holds(condition, facts, bodies))) matched.push(running);
    }
  };
  if (trusted) tryEach();
  else if (!finishesInTime(tryEach)) return { matched: [], timedOut: running };
  matched.sort((a, b) => SOURCES.indexOf(a.source) - SOURCES.indexOf(b.source));
  return { matched, winner: matched.find((rule) => rule.verdict === "non_retryable") ?? matched[0] };
}

export function describeTimeout(rule: Rule): string {
  return `Rule "${rule.id}" ran past the ${TIME_LIMIT_MS} ms limit, so the error was left to pi. Simplify its pattern: it backtracks.`;
}
