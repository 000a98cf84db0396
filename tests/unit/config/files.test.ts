import { expect, onTestFinished, test, vi } from "vitest";
import { configReader } from "../../../core/config/load.ts";
import { RETRY_MARKER } from "../../../core/errors/markers.ts";
import * as library from "../../../core/library/rules.ts";
import { E77_RULE, machine, rule } from "../../support/machine.ts";
import { write } from "../../support/process.ts";

const CLEAN = JSON.stringify({ version: 1, customRules: [E77_RULE] }, null, 2);

function load(file, content, env = {}) {
  const { paths } = machine();
  write(paths[file], content);
  const config = configReader(paths, env)();
  return {
    ...config,
    faults: config.problems.flatMap(({ faults }) => faults),
    own: config.rules.filter(({ source }) => source === "custom"),
  };
}

test.each([
  ["a BOM", `\uFEFF${CLEAN}`],
  ["CRLF and blank lines", `\r\n${CLEAN.replaceAll("\n", "\r\n\r\n")}`],
  ["trailing commas", CLEAN.replace(/(["\]}])\n/g, "$1,\n")],
  ["comments", `// mine\n${CLEAN}`],
  ["unknown keys", CLEAN.replace("{", '{"note": {"a": 1},')],
])("a rule file with %s reads like a clean one", (_form, text) => {
  expect(load("ruleFile", text)).toMatchObject({ faults: [], own: [E77_RULE] });
});

test.each([
  [
    "a number in quotes",
    CLEAN.replace("1", '"1"'),
    /^line 2, column 14: version is "1"; expected the number 1, without quotes/,
  ],
  ["a missing comma", CLEAN.replace('"e77",', '"e77"'), /^line 6, column 7: a comma is missing/],
  ["curly quotes", CLEAN.replace('"version"', "“version”"), /^line 2, column 3: .*straight double quotes/],
  ["a single backslash", CLEAN.replace("E77", "\\d+"), /^line 15.*single backslash/],
  ["a key in another case", CLEAN.replace("customRules", "customrules"), /^line 3.*misspelt; write customRules/],
  ["a key given twice", CLEAN.replace("{", '{"customRules": [],'), /customRules is given twice/],
  ["a missing field", CLEAN.replace('"class": "provider",', ""), /^line 4.*customRules\[0\]\.class is missing/],
  [
    "a repeated id",
    JSON.stringify({ version: 1, customRules: [E77_RULE, E77_RULE] }),
    /customRules\[1\]\.id is "e77"; expected an id that no earlier/,
  ],
  [
    "201 rules",
    JSON.stringify({
      version: 1,
      customRules: Array.from({ length: 201 }, (_, id) => ({ ...E77_RULE, id: `r${id}` })),
    }),
    /a list of 201; expected at most 200/,
  ],
  ["UTF-16", Buffer.from(`\uFEFF${CLEAN}`, "utf16le"), /not valid for encoding utf-8/],
  ["a list at the top", "[]", /the top level is a list/],
  ["endless nesting", "[".repeat(100_000), /nested too deeply/],
  ["5 MB", " ".repeat(5e6), /4 MiB/],
])("a rule file with %s is refused whole, with the cause and place", (_form, text, fault) => {
  const { faults, own, rules } = load("ruleFile", text);
  expect(faults).toEqual([expect.stringMatching(fault)]);
  expect(own).toEqual([]);
  expect(rules.length).toBeGreaterThan(0);
});

test("settings may be typed loosely, and the environment overrides them", () => {
  const text =
    '\uFEFF{ "mode": "Observe", "maxWaitMs": "5000", "builtinRules": "false", "team": "7", "exitFlushMs": 5, }';
  expect(load("settings", text, { PI_RETRACE_EXIT_FLUSH_MS: "9" })).toMatchObject({
    faults: [],
    rules: [],
    settings: {
      mode: "observe",
      maxWaitMs: 5000,
      builtinRules: false,
      team: "7",
      exitFlushMs: 9,
      exportErrorText: false,
    },
  });
  expect([
    load("settings", "").settings.exitFlushMs,
    load("settings", "", { CI: "true" }).settings.exitFlushMs,
  ]).toEqual([1000, 10_000]);
});

test.each([
  ['{"maxWaitMs": "5,000"}', {}, /maxWaitMs is "5,000"; expected a duration/],
  ['{"maxwaitms": 5}', {}, /maxwaitms is no setting.*write maxWaitMs/],
  ["{}", { PI_RETRACE_MAX_WAIT_MS: "5 ages" }, /^PI_RETRACE_MAX_WAIT_MS is "5 ages"/],
])("settings %s with %j are not misread in silence", (text, env, fault) => {
  expect(load("settings", text, env)).toMatchObject({
    faults: [expect.stringMatching(fault)],
    settings: { maxWaitMs: 120_000 },
  });
});

test.each([
  [{ id: "a b" }, false],
  [{ name: "" }, false],
  [{ match: [] }, false],
  [{ match: [{ kind: "pattern", pattern: "(" }] }, false],
  [{ match: [{ kind: "jsonPath", path: "a", operator: "equals" }] }, false],
  [{ match: [{ kind: "jsonPath", path: "a", operator: "exists" }] }, true],
  [{ kind: "timeout" }, false],
  [{ class: "harness", kind: "timeout" }, true],
  [{ class: "engine", kind: "engine_x" }, true],
  [{ class: "mine", kind: "anything" }, true],
  [{ httpStatusClass: 399 }, false],
  [{ source: "mine" }, false],
])("a rule with %j is valid: %s", (fields, ok) => {
  expect(library.validateRetryRuleFields({ ...E77_RULE, ...fields })).toEqual(
    ok ? { ok } : { ok, errors: [expect.any(String)] },
  );
});

test("the library gives the original's results", () => {
  const m = machine();
  vi.stubEnv("PI_CODING_AGENT_DIR", m.folder);
  onTestFinished(() => vi.unstubAllEnvs());
  const rules = [rule("a", "retryable", "a"), rule("b", "non_retryable", "b"), rule("c", "conditional", "c")];
  expect(
    ["a", "ab", "c", "d", " "]
      .map((text) => library.evaluateRetryRules(text, rules))
      .map(({ action, reason }) => reason ?? action),
  ).toEqual(["rewrite", "non_retryable_hit", "conditional_hit", "no_rule_match", "empty_message"]);
  expect(library.appendRetryMarker(library.appendRetryMarker("x"))).toBe(`x${RETRY_MARKER}`);

  const message = { role: "assistant", stopReason: "error", errorMessage: '{"code":"E77"}' };
  expect(library.loadRetryRulesConfig()).toEqual(library.DEFAULT_RETRY_RULES_EXT_CONFIG);
  expect(library.rewriteMessageForRetry(message)).toBeUndefined();
  m.setRules(E77_RULE);
  expect(library.rewriteMessageForRetry(message)).toEqual({
    message: { ...message, errorMessage: message.errorMessage + RETRY_MARKER },
  });
  expect(library.rewriteMessageForRetry({ ...message, stopReason: "aborted" })).toBeUndefined();

  write(m.paths.ruleFile, "{");
  const warn = vi.fn();
  expect([library.loadRetryRulesConfig(warn), library.loadRetryRulesConfig(warn)]).toEqual(
    Array(2).fill(library.DEFAULT_RETRY_RULES_EXT_CONFIG),
  );
  expect(warn).toHaveBeenCalledOnce();
});
