import { hash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { messageOf, unlessMissing } from "../common/errors.ts";
import { shippedRules } from "../rules/builtin/index.ts";
import type { Rule, RuleFile } from "../rules/schema.ts";
import { type RuleSources, rulesInForce } from "../rules/sources.ts";
import { OVERLAY, RULE_FILE, SETTINGS_FILE } from "./formats.ts";
import { type Format, MAX_CONFIG_BYTES, type Parsed, parseConfig } from "./json-file.ts";
import type { Paths } from "./paths.ts";
import { defaultSettings, type Settings, settingsFromEnvironment } from "./settings.ts";

export interface ConfigProblem {
  /** A path, or "the environment". */
  file: string;
  /** Whether the file is ignored as a whole, or only had something worth a remark. */
  ignored: boolean;
  faults: string[];
  /** Tells one saved state of the file from another. */
  version: string;
}

export interface Config {
  settings: Settings;
  ruleFile: RuleFile;
  sources: RuleSources;
  rules: Rule[];
  problems: ConfigProblem[];
}

export function describeProblem({ file, ignored, faults }: ConfigProblem): string {
  const heading = ignored ? `${file} is ignored until it is fixed:` : `Check ${file}:`;
  return [heading, ...faults].join("\n  ");
}

type Reading<T> = Parsed<T> & { version: string };

/** Compares content, not times: two saves within one tick of the file system's clock are still two. */
export function readConfigFile<T>(path: string, format: Format<T>, last?: Reading<T>): Reading<T> {
  try {
    const stats = unlessMissing(() => statSync(path));
    if (!stats) return { faults: [], version: "missing" };
    if (!stats.isFile() || stats.size > MAX_CONFIG_BYTES) throw new Error("expected a file of at most 4 MiB");
    const bytes = readFileSync(path);
    const version = hash("sha256", bytes);
    return version === last?.version ? last : { ...parseConfig(bytes, format), version };
  } catch (error) {
    return { faults: [`it cannot be read: ${messageOf(error)}`], version: messageOf(error) };
  }
}

function watched<T>(path: string, format: Format<T>): () => Reading<T> & { file: string } {
  let last: Reading<T> | undefined;
  return () => {
    last = readConfigFile(path, format, last);
    return { ...last, file: path };
  };
}

/** Returns a function that gives the configuration as it is now, parsing only what has changed. */
export function configReader(paths: Paths, env: NodeJS.ProcessEnv = process.env): () => Config {
  const readRuleFile = watched(paths.ruleFile, RULE_FILE);
  const readOverlay = watched(paths.overlay, OVERLAY);
  const readSettings = watched(paths.settings, SETTINGS_FILE);
  const environment = settingsFromEnvironment(env);
  let last: { versions: string; config: Config } | undefined;

  return () => {
    const files = [readRuleFile(), readOverlay(), readSettings()] as const;
    const versions = files.map(({ version }) => version).join();
    if (versions === last?.versions) return last.config;

    const ruleFile = files[0].value ?? { version: 1, customRules: [], effectiveRules: [] };
    const { rules = [], ...chosen } = files[2].value ?? {};
    const settings = { ...defaultSettings(env), ...environment.defaults, ...chosen, ...environment.chosen };
    const sources = {
      shipped: settings.builtinRules ? shippedRules() : [],
      overlay: files[1].value?.rules ?? [],
      effectiveRules: ruleFile.effectiveRules,
      customRules: ruleFile.customRules,
      settings: rules,
    };
    const problems = [
      ...files.map(({ file, value, faults, version }) => ({ file, ignored: !value, faults, version })),
      { file: "the environment", ignored: false, faults: environment.faults, version: "" },
    ].filter(({ faults }) => faults.length > 0);
    last = { versions, config: { settings, ruleFile, sources, rules: rulesInForce(sources), problems } };
    return last.config;
  };
}

export function loadConfig(paths: Paths): Config {
  return configReader(paths)();
}
