import * as v from "valibot";
import { formatFault } from "../common/faults.ts";
import { oneLine } from "../common/text.ts";
import { DAY_MS, HOUR_MS } from "../common/time.ts";
import { ruleListSchema } from "../rules/schema.ts";
import { durationText, parseDuration } from "./durations.ts";

const MAX_FALLBACK_MODELS = 20;

/** A duration in text, or a number of milliseconds. Either comes out as milliseconds. */
export function durationUpTo(mostMs: number): v.GenericSchema<string | number, number> {
  const expected = `a duration up to ${durationText(mostMs)}, such as 90s, 45m or 6h, or a whole number of milliseconds`;
  const ms = v.pipe(v.number(expected), v.integer(expected), v.minValue(0, expected), v.maxValue(mostMs, expected));
  const text = v.pipe(
    v.string(),
    v.transform((typed) => parseDuration(typed) ?? -1),
    ms,
  );
  return v.union([ms, text], expected);
}

/** A limit that can be lifted, which lets a variable take back what the file says. */
function orNone<Input>(limit: v.GenericSchema<Input, number>, expected: string) {
  return v.pipe(
    v.union([v.literal("none"), v.null(), limit], `${expected}, or none`),
    v.transform((value) => (typeof value === "number" ? value : undefined)),
  );
}

const duration = durationUpTo(DAY_MS);
// Some caps are weekly.
const longDuration = durationUpTo(7 * DAY_MS);
const DOLLARS = "an amount of US dollars, such as 10 or 2.50";
const budget = orNone(v.pipe(v.number(DOLLARS), v.finite(DOLLARS), v.minValue(0, DOLLARS)), DOLLARS);
const COMMAND = 'a program and its arguments as a list, such as ["notify-send", "pi"]';
const command = v.pipe(
  v.array(v.string("text in quotes"), COMMAND),
  v.check((words) => words[0]?.trim() !== "" && !words.some((word) => word.includes("\0")), COMMAND),
);
const flag = v.boolean("true or false");
const label = v.pipe(
  v.string("text in quotes"),
  v.minLength(1, "some text"),
  v.maxLength(256, "at most 256 characters"),
);
const MODEL = 'a model as provider/model, such as "anthropic/claude-sonnet-4-5"';
const models = v.pipe(
  v.array(v.pipe(v.string(MODEL), v.regex(/^[^\s/,][^/,]*\/[^,]*[^\s,]$/, MODEL)), "a list of models in [ ]"),
  v.maxLength(MAX_FALLBACK_MODELS, `at most ${MAX_FALLBACK_MODELS} models`),
);

const PLAIN_SETTINGS = {
  mode: v.picklist(["enforce", "observe"], "enforce or observe"),
  builtinRules: flag,
  maxWaitMs: duration,
  recoverForMs: duration,
  waitForResetMs: longDuration,
  fallbackModels: models,
  shareWaits: flag,
  fixRequests: flag,
  recoveryBudgetUsd: budget,
  deadlineMs: orNone(longDuration, "a duration such as 45m"),
  notify: flag,
  notifyCommand: command,
  exportErrorText: flag,
  exitFlushMs: duration,
  project: label,
  team: label,
};
export type SettingName = keyof typeof PLAIN_SETTINGS;
export const SETTING_NAMES = Object.keys(PLAIN_SETTINGS) as SettingName[];
/** A program to run comes only from the user's own file, since a project's tooling can set variables. */
export const SETTINGS_WITH_VARIABLES = SETTING_NAMES.filter((name) => name !== "notifyCommand");

export const settingsFileSchema = v.partial(v.object({ ...PLAIN_SETTINGS, rules: ruleListSchema }));
export type SettingsFile = v.InferOutput<typeof settingsFileSchema>;

type Chosen = Omit<SettingsFile, "rules">;
export type Settings = Required<Omit<Chosen, "project" | "team" | "recoveryBudgetUsd" | "deadlineMs">> & Chosen;

const FLAG_WORDS = new Map([
  ...["true", "1", "yes", "on"].map((word) => [word, true] as const),
  ...["false", "0", "no", "off"].map((word) => [word, false] as const),
]);

/** Reads a value given as text, in the environment or in quotes, as the type that its setting has. */
export function fromText(name: string, value: unknown): unknown {
  if (typeof value !== "string" || !Object.hasOwn(PLAIN_SETTINGS, name)) return value;
  const schema = PLAIN_SETTINGS[name as SettingName];
  const word = value.trim().toLowerCase();
  if (schema === flag) return FLAG_WORDS.get(word) ?? value;
  if (schema === models) return word === "none" ? [] : value.split(",").flatMap((model) => model.trim() || []);
  if (schema === budget && /^\$?\d*\.?\d+$/.test(word)) return Number(word.replace("$", ""));
  return schema === label || schema === command ? value : word;
}

/** A value of ours or of pi's as `pi-retrace set` takes it: a time as a duration, and models with commas between them. */
export function settingText(name: string, value: unknown): string {
  if (value === undefined || (Array.isArray(value) && value.length === 0)) return "none";
  if (typeof value === "number" && name.endsWith("Ms")) return durationText(value);
  if (name === "fallbackModels" && Array.isArray(value)) return value.join(",");
  return typeof value === "string" ? value : JSON.stringify(value);
}

export function variableFor(name: string): string {
  return `PI_RETRACE_${name.replace(/[A-Z]/g, "_$&").toUpperCase()}`;
}

/** True stands for the recommended recovery settings, and false for none. A setting's own variable beats it. */
export const AUTO_VARIABLE = "PI_RETRACE_AUTO";

interface Environment {
  /** What overrides the file. */
  chosen: Chosen;
  /** What the file overrides: `auto` must not raise a budget that the user has set. */
  defaults: Chosen;
  faults: string[];
}

export function settingsFromEnvironment(env: NodeJS.ProcessEnv): Environment {
  const faults: string[] = [];
  function read(variable: string, like: SettingName): { value: unknown } | undefined {
    if (!env[variable]) return undefined;
    const result = v.safeParse(PLAIN_SETTINGS[like], fromText(like, env[variable]));
    if (result.success) return { value: result.output };
    faults.push(formatFault({ path: [variable], problem: unexpected(env[variable], result.issues[0].message) }));
    return undefined;
  }

  const auto = read(AUTO_VARIABLE, "shareWaits");
  const { recoveryBudgetUsd, ...switches } = auto?.value ? RECOMMENDED : RECOVERY_OFF;
  const chosen: Record<string, unknown> = auto ? switches : {};
  for (const name of SETTINGS_WITH_VARIABLES) {
    const given = read(variableFor(name), name);
    if (given) chosen[name] = given.value;
  }
  if (env[variableFor("notifyCommand")]) {
    faults.push(`${variableFor("notifyCommand")} has no effect; put notifyCommand in retrace.json`);
  }
  return { chosen, defaults: auto?.value ? { recoveryBudgetUsd } : {}, faults };
}

const unexpected = (text: string, expected: string): string =>
  `is ${oneLine(JSON.stringify(text), 60)}; expected ${expected}`;

export type RecoverySettings = Pick<
  Settings,
  "recoverForMs" | "waitForResetMs" | "fallbackModels" | "shareWaits" | "fixRequests" | "recoveryBudgetUsd"
>;

export const RECOVERY_OFF: RecoverySettings = {
  recoverForMs: 0,
  waitForResetMs: 0,
  fallbackModels: [],
  shareWaits: false,
  fixRequests: false,
  recoveryBudgetUsd: undefined,
};

/** What `auto` turns on: an hour for an outage, and long enough for a five-hour cap. Fallbacks are the user's choice. */
export const RECOMMENDED = {
  recoverForMs: HOUR_MS,
  waitForResetMs: 6 * HOUR_MS,
  shareWaits: true,
  fixRequests: true,
  recoveryBudgetUsd: 10,
} as const;

export function defaultSettings(env: NodeJS.ProcessEnv): Settings {
  const inCi = Boolean(env.CI) && FLAG_WORDS.get(env.CI?.toLowerCase() ?? "") !== false;
  const { recoveryBudgetUsd: _unset, ...switchesOff } = RECOVERY_OFF;
  return {
    mode: "enforce",
    builtinRules: true,
    maxWaitMs: 120_000,
    ...switchesOff,
    notify: true,
    notifyCommand: [],
    exportErrorText: false,
    exitFlushMs: inCi ? 10_000 : 1000,
  };
}
