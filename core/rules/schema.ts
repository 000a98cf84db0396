import * as v from "valibot";

export const VERDICTS = ["retryable", "non_retryable", "conditional", "stop", "overflow"] as const;
/** In order of precedence. */
export const SOURCES = ["custom", "remote", "builtin"] as const;
const MAX_RULES = 200;
const MAX_PATTERN_LENGTH = 200;
const MAX_ALTERNATIVES = 64;
/** What a `fact` condition can ask. `facts.ts` works them out. */
export const FACTS = ["network-error", "network-timeout", "unreadable-reply", "request-over-limit"] as const;

const KINDS_BY_CLASS = new Map<string, { accepts: RegExp; expected: string }>([
  ["provider", { accepts: /^(rate_limited|protocol_unsupported)$/, expected: "rate_limited or protocol_unsupported" }],
  ["harness", { accepts: /^(turn_budget_exhausted|timeout)$/, expected: "turn_budget_exhausted or timeout" }],
  ["agent", { accepts: /^no_deliverable$/, expected: "no_deliverable" }],
  ["user", { accepts: /^cancelled$/, expected: "cancelled" }],
  ["engine", { accepts: /^engine_/, expected: "a name that starts with engine_" }],
]);

/** Exactly the constructs that the format refuses. A stricter check would void files that work. */
function hasRefusedRepetition(pattern: string): boolean {
  const structure = pattern.replace(/\\.|\[(?:\\.|[^\]\\])*\]/gs, "x");
  return /[+*]\)[+*{]/.test(structure) || /\{\d+,\d*\}\{/.test(structure);
}

export function isDangerousRetryPattern(pattern: string): boolean {
  return pattern.length > MAX_PATTERN_LENGTH || hasRefusedRepetition(pattern);
}

function compiles(pattern: string): boolean {
  try {
    return new RegExp(pattern, "i") instanceof RegExp;
  } catch {
    return false;
  }
}

// A message says what was expected; faults.ts adds the place and the value found.
function text(maxLength: number) {
  const expected = `text of 1 to ${maxLength} characters`;
  return v.pipe(v.string(`${expected}, in quotes`), v.minLength(1, expected), v.maxLength(maxLength, expected));
}

function word(maxLength: number) {
  return v.pipe(text(maxLength), v.regex(/^\S*$/, "text without white space"));
}

function integer(min: number, max: number) {
  const expected = `a whole number from ${min} to ${max}`;
  return v.pipe(
    v.number(`${expected}, without quotes`),
    v.integer(expected),
    v.minValue(min, expected),
    v.maxValue(max, expected),
  );
}

function oneOf<const T extends readonly string[]>(options: T) {
  return v.picklist(options, `one of ${options.join(", ")}`);
}

const milliseconds = integer(0, Number.MAX_SAFE_INTEGER);

const pattern = v.pipe(
  text(MAX_PATTERN_LENGTH),
  v.check(compiles, "a valid JavaScript regular expression; write \\\\ before a bracket that is meant literally"),
  v.check(
    (source) => source.length > MAX_PATTERN_LENGTH || !hasRefusedRepetition(source),
    "no repetition of a repetition, as in (a+)+ or a{1,5}{2}; remove one of the two",
  ),
);

function listOf<T extends v.GenericSchema>(item: T, example: string) {
  const expected = `a list of 1 to ${MAX_ALTERNATIVES}, such as ${example}`;
  return v.pipe(v.array(item, expected), v.minLength(1, expected), v.maxLength(MAX_ALTERNATIVES, expected));
}

const STATUS = 'a status such as 429, a class such as "5xx", or "none"';
/** Beside "5xx" in quotes, it is natural to write "503". */
const statusAsText = v.pipe(v.string(), v.regex(/^[45]\d\d$/, STATUS), v.transform(Number));

const conditionSchema = v.variant(
  "kind",
  [
    v.object({ kind: v.picklist(["pattern", "notPattern", "provider", "model"]), pattern }),
    v.pipe(
      v.object({
        kind: v.literal("jsonPath"),
        path: word(128),
        operator: oneOf(["equals", "contains", "exists"]),
        value: v.optional(text(256)),
      }),
      v.forward(
        v.check(({ operator, value }) => operator === "exists" || value !== undefined, "text to compare with"),
        ["value"],
      ),
    ),
    v.object({
      kind: v.literal("status"),
      anyOf: v.pipe(
        v.array(
          v.union([integer(400, 599), statusAsText, v.picklist(["4xx", "5xx", "none"])], STATUS),
          "a list such as [429]",
        ),
        v.minLength(1, "at least one status"),
      ),
    }),
    v.object({ kind: v.literal("retryHint"), minMs: v.optional(milliseconds), maxMs: v.optional(milliseconds) }),
    v.object({ kind: v.picklist(["wording", "notWording"]), anyOf: listOf(pattern, '["slow down"]') }),
    v.object({ kind: v.literal("code"), anyOf: listOf(word(80), '["1302"]') }),
    v.object({ kind: v.literal("header"), name: word(128), pattern }),
    v.object({ kind: v.literal("fact"), name: oneOf(FACTS) }),
  ],
  "a condition of kind pattern, jsonPath, notPattern, wording, notWording, code, status, header, fact, provider, model or retryHint",
);

export const ruleSchema = v.pipe(
  v.object({
    id: word(64),
    name: text(120),
    verdict: oneOf(VERDICTS),
    match: v.pipe(
      v.array(conditionSchema, "a list of conditions"),
      v.minLength(1, "1 to 8 conditions"),
      v.maxLength(8, "1 to 8 conditions"),
    ),
    class: v.string('text such as "provider"'),
    kind: v.optional(v.string("text")),
    source: oneOf(SOURCES),
    httpStatusClass: v.optional(integer(400, 599)),
    waitHint: v.optional(text(200)),
    reason: v.optional(text(64)),
    override: v.optional(v.boolean("true or false, without quotes")),
    minWaitMs: v.optional(milliseconds),
    reference: v.optional(text(300)),
  }),
  v.forward(
    v.partialCheck(
      [["class"], ["kind"]],
      (rule) => rule.kind === undefined || (KINDS_BY_CLASS.get(rule.class)?.accepts.test(rule.kind) ?? true),
      ({ input }) =>
        `${KINDS_BY_CLASS.get(input.class)?.expected} for class ${input.class}; use "reason" for a free label`,
    ),
    ["kind"],
  ),
);

export type Rule = v.InferOutput<typeof ruleSchema>;
export type Condition = Rule["match"][number];
export type Verdict = Rule["verdict"];

export const ruleListSchema = v.pipe(
  v.array(ruleSchema, "a list of rules"),
  v.maxLength(MAX_RULES, `at most ${MAX_RULES} rules`),
  v.rawCheck(({ dataset: { value: rules }, addIssue }) => {
    if (!Array.isArray(rules)) return;
    const seen = new Set<unknown>();
    rules.forEach((rule: Partial<Rule> | null, index) => {
      if (rule?.id !== undefined && seen.has(rule.id)) {
        const item = { type: "array", origin: "value", input: rules, key: index, value: rule } as const;
        const id = { type: "object", origin: "value", input: rule, key: "id", value: rule.id } as const;
        addIssue({ message: "an id that no earlier rule in this list has", path: [item, id] });
      }
      seen.add(rule?.id);
    });
  }),
);

const version = v.literal(1, "the number 1, without quotes");

export const ruleFileSchema = v.object({
  version,
  customRules: v.optional(ruleListSchema, []),
  effectiveRules: v.optional(ruleListSchema, []),
});
export type RuleFile = v.InferOutput<typeof ruleFileSchema>;

export const overlaySchema = v.object({ version, rules: ruleListSchema });

export function reasonOf(rule: Rule | undefined): string | null {
  return rule?.reason ?? rule?.kind ?? null;
}

/** Whether the rule has a verdict or condition over which the original extension would drop its whole file. */
export function usesAdditions(rule: Rule): boolean {
  return (
    rule.verdict === "stop" ||
    rule.verdict === "overflow" ||
    rule.match.some(({ kind }) => kind !== "pattern" && kind !== "jsonPath")
  );
}
