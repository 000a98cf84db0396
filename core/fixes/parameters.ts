// The kind `parameter`.
import { type Candidate, type Evidence, type ModelFields, mergeModelFields } from "./fix.ts";
import { editAt, fieldsIn, isTree, type Payload } from "./payload.ts";
import { isGuarded, TUNING, toWords } from "./vocabulary.ts";

type Path = string[];

/** The conversation and the tools. Keys inside them belong to the user's data, apart from `MARKERS`. */
const CONTENT_KEYS = ["messages", "input", "contents", "system", "tools", "toolConfig"];
const MARKERS = [
  ...["system.*", "messages.*", "messages.*.content.*", "tools.*"].flatMap((holder) => [
    `${holder}.cache_control`,
    `${holder}.cache_control.ttl`,
  ]),
  ...["tools.*.strict", "tools.*.function.strict", "tools.*.eager_input_streaming"],
].map((path) => path.split("."));
/** Objects in which Google's and Bedrock's adapters group their parameters. */
const GROUPS = ["config", "inferenceConfig", "additionalModelRequestFields", "generation_config"];
const OTHER_NAME: Record<string, string> = { max_tokens: "max_completion_tokens", max_completion_tokens: "max_tokens" };

/** The fields of models.json with which pi stops sending a parameter. The first that matches its path applies. */
const MODEL_FIELDS: [path: RegExp, fields: ModelFields][] = [
  [/^reasoning_effort$/, { compat: { supportsReasoningEffort: false } }],
  [/^stream_options/, { compat: { supportsUsageInStreaming: false } }],
  [/^prompt_cache_retention$|\.ttl$/, { compat: { supportsLongCacheRetention: false } }],
  [/^prompt_cache_key$/, { compat: { promptCacheKeyMode: "disabled" } }],
  [/^prompt_cache_options/, { compat: { supportsExplicitPromptCacheMode: false } }],
  [/^max_output_tokens$/, { compat: { supportsMaxOutputTokens: false } }],
  [/^tool_stream$/, { compat: { zaiToolStream: false } }],
  [/^tools.*eager_input_streaming$/, { compat: { supportsEagerToolInputStreaming: false } }],
  [/^tools.*strict$/, { compat: { supportsStrictMode: false } }],
  [/^tools.*cache_control$/, { compat: { supportsCacheControlOnTools: false } }],
  [/^(?:config\.)?(?:reasoning|thinking|thinkingconfig|enable_thinking)$/, { reasoning: false }],
];

export const omitParameters = (payload: Payload, paths: Path[]): Payload =>
  paths.reduce((edited, path) => editAt(edited, path, () => undefined), payload);

export function renameParameter(payload: Payload, from: string, to: string): Payload {
  const { [from]: value, ...others } = payload;
  return value === undefined ? payload : { ...others, [to]: value };
}

const ROLES = ["messages", "input"].map((list) => [list, "*", "role"]);

export const withSystemRole = (payload: Payload): Payload =>
  ROLES.reduce((edited, path) => editAt(edited, path, (role) => (role === "developer" ? "system" : role)), payload);

function valuesAt(payload: Payload, path: Path): unknown[] {
  const values: unknown[] = [];
  editAt(payload, path, (value) => values.push(value));
  return values;
}

function pathsIn(tree: unknown, above: Path = []): Path[] {
  if (!isTree(tree) || Array.isArray(tree)) return [];
  return Object.entries(tree)
    .filter(([key, value]) => value !== undefined && !CONTENT_KEYS.includes(key))
    .flatMap(([key, value]) => [[...above, key], ...pathsIn(value, [...above, key])]);
}

/** The parameter that a path lies in: `reasoning` for `reasoning.effort`. */
const wholeParameter = (path: Path): Path => path.slice(0, GROUPS.includes(path[0] ?? "") ? 2 : 1);

function mayBeOmitted(payload: Payload, path: Path): boolean {
  const keysInside = fieldsIn(valuesAt(payload, path)).map(([key]) => key);
  return TUNING.test(toWords(wholeParameter(path).at(-1) ?? "")) && ![...path, ...keysInside].some(isGuarded);
}

/** Whether the words hold the end of a path: `reasoning.effort` is named by "reasoningEffort" and by "effort". */
function isNamed(path: Path, words: string): boolean {
  const ends = [path.slice(-2), path.slice(-1)].map((steps) => toWords(steps.join(" ")));
  // Anthropic's errors write a block's type into its path.
  const said = ` ${words.replaceAll("ephemeral ", "")} `;
  return ends.some((end) => TUNING.test(end) && said.includes(` ${end} `));
}

function omit(paths: Path[]): Candidate[] {
  const names = paths.map((path) => path.join("."));
  const fields = names.map((name) => MODEL_FIELDS.find(([path]) => path.test(name.toLowerCase()))?.[1]);
  const modelFields = fields.every((field) => field !== undefined) ? mergeModelFields(fields) : undefined;
  return paths.length > 0 ? [{ step: names.join(), change: { type: "omit-parameters", paths }, modelFields }] : [];
}

const distinct = (paths: Path[]): Path[] => [...new Map(paths.map((path) => [path.join("."), path])).values()];
const isInside = (inner: Path, outer: Path): boolean =>
  inner.length > outer.length && outer.every((step, index) => step === inner[index]);

export function* findParameterFixes({ complaint: { words }, payload }: Evidence): Iterable<Candidate> {
  if (!payload) return;
  if (/\b(?:developer|role)\b/.test(words) && ROLES.some((path) => valuesAt(payload, path).includes("developer"))) {
    yield { step: "role", change: { type: "system-role" }, modelFields: { compat: { supportsDeveloperRole: false } } };
  }
  const omissible = pathsIn(payload).filter((path) => mayBeOmitted(payload, path));
  const markers = MARKERS.filter(
    (path) => valuesAt(payload, path).length > 0 && (path[0] === "tools" || !/\btools \d/.test(words)),
  );
  const named = [...omissible, ...markers].filter((path) => isNamed(path, words));

  for (const [from = ""] of named) {
    const to = OTHER_NAME[from];
    if (!to) continue;
    // An output limit bounds what a reply costs, so where it has another name, it is sent under that.
    const modelFields = { compat: { maxTokensField: to } };
    return yield { step: "limit's name", change: { type: "rename-parameter", from, to }, modelFields };
  }
  // An object without its `type` is no longer valid, so the whole of it goes.
  const innermost = named.filter((path) => !named.some((other) => isInside(other, path)));
  yield* omit(distinct(innermost.map((path) => (path.at(-1) === "type" ? path.slice(0, -1) : path))));

  // APIs have many names for the switch that turns reasoning on, and a gateway's error may use another API's.
  const aboutReasoning = /reasoning|thinking|effort/;
  const related = aboutReasoning.test(words)
    ? omissible.filter((path) => aboutReasoning.test(path.join().toLowerCase()))
    : [];
  yield* omit(distinct([...named.filter((path) => !markers.includes(path)), ...related].map(wholeParameter)));
}
