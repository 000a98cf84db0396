import * as v from "valibot";
import { faultsOf, formatFault } from "../rules/faults.ts";
import { ruleListSchema } from "../rules/schema.ts";

/** A day: far below the 24.8 days at which a timer overflows and fires at once. */
const MAX_MS = 86_400_000;
const MILLISECONDS = `a whole number of milliseconds from 0 to ${MAX_MS}, such as 30000`;

const milliseconds = v.pipe(
  v.number(MILLISECONDS),
  v.integer(MILLISECONDS),
  v.minValue(0, MILLISECONDS),
  v.maxValue(MAX_MS, MILLISECONDS),
);
const flag = v.boolean("true or false");
const label = v.pipe(
  v.string("text in quotes"),
  v.minLength(1, "some text"),
  v.maxLength(256, "at most 256 characters"),
);

const PLAIN_SETTINGS = {
  mode: v.picklist(["enforce", "observe"], "enforce or observe"),
  builtinRules: flag,
  maxWaitMs: milliseconds,
  exportErrorText: flag,
  exitFlushMs: milliseconds,
  project: label,
  team: label,
};
type SettingName = keyof typeof PLAIN_SETTINGS;
export const SETTING_NAMES = Object.keys(PLAIN_SETTINGS) as SettingName[];

export const settingsFileSchema = v.partial(v.object({ ...PLAIN_SETTINGS, rules: ruleListSchema }));
export type SettingsFile = v.InferOutput<typeof settingsFileSchema>;

type Chosen = Omit<SettingsFile, "rules">;
export type Settings = Required<Omit<Chosen, "project" | "team">> & Chosen;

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
  if (schema === milliseconds) return /^\d+$/.test(word) ? Number(word) : value;
  return schema === label ? value : word;
}

export function variableFor(name: string): string {
  return `PI_RETRACE_${name.replace(/[A-Z]/g, "_$&").toUpperCase()}`;
}

export function settingsFromEnvironment(env: NodeJS.ProcessEnv): { chosen: Chosen; faults: string[] } {
  const chosen: Record<string, unknown> = {};
  const faults: string[] = [];
  for (const name of SETTING_NAMES) {
    const variable = variableFor(name);
    if (!env[variable]) continue;
    const result = v.safeParse(PLAIN_SETTINGS[name], fromText(name, env[variable]));
    if (result.success) chosen[name] = result.output;
    else
      faults.push(
        ...faultsOf(result.issues)
          .slice(0, 1)
          .map((fault) => formatFault({ ...fault, path: [variable] })),
      );
  }
  return { chosen, faults };
}

export function defaultSettings(env: NodeJS.ProcessEnv): Settings {
  const inCi = Boolean(env.CI) && FLAG_WORDS.get(env.CI?.toLowerCase() ?? "") !== false;
  return {
    mode: "enforce",
    builtinRules: true,
    maxWaitMs: 120_000,
    exportErrorText: false,
    exitFlushMs: inCi ? 10_000 : 1000,
  };
}

/** The repository's name on GitHub Actions, GitLab CI, CircleCI, Bitbucket, Azure Pipelines and Buildkite. */
export function ciRepository(env: NodeJS.ProcessEnv): string | undefined {
  const repository =
    env.GITHUB_REPOSITORY ||
    env.CI_PROJECT_NAME ||
    env.CIRCLE_PROJECT_REPONAME ||
    env.BITBUCKET_REPO_SLUG ||
    env.BUILD_REPOSITORY_NAME ||
    env.BUILDKITE_REPO;
  return repository
    ?.split("/")
    .at(-1)
    ?.replace(/\.git$/, "");
}
