import type { Command } from "commander";
import { type ParseError, parse as parseJson } from "jsonc-parser";
import * as v from "valibot";
import { withLock } from "../../core/common/lock.ts";
import { oneLine, printable } from "../../core/common/text.ts";
import { DAY_MS } from "../../core/common/time.ts";
import { EditableFile } from "../../core/config/editable-file.ts";
import { SETTINGS_FILE } from "../../core/config/formats.ts";
import { type Format, meantKey } from "../../core/config/json-file.ts";
import { pathsIn } from "../../core/config/paths.ts";
import { SETTING_DESCRIPTIONS } from "../../core/config/setting-descriptions.ts";
import {
  durationUpTo,
  fromText,
  SETTING_NAMES,
  settingsFileSchema,
  settingsFromEnvironment,
  settingText,
} from "../../core/config/settings.ts";
import { valueAt } from "../../core/errors/error-body.ts";
import { readPiSettings } from "../pi/settings.ts";
import { notice, print } from "../terminal/output.ts";
import { labelled } from "../terminal/table.ts";
import { UsageError } from "../usage-error.ts";

const FLAG = "true or false";
const flag = v.pipe(
  v.string(),
  v.toLowerCase(),
  v.picklist(["true", "false"], FLAG),
  v.transform((word) => word === "true"),
);
const count = v.pipe(v.string(), v.regex(/^\d{1,9}$/, "a whole number, such as 5"), v.transform(Number));
const duration = durationUpTo(7 * DAY_MS);

/** pi's own settings that bear on retries. Each schema reads the value from text. */
const PI_SETTINGS: Record<string, v.GenericSchema> = {
  "retry.enabled": flag,
  "retry.maxRetries": count,
  "retry.baseDelayMs": duration,
  "retry.maxAgentDelayMs": duration,
  httpIdleTimeoutMs: duration,
};
const PI_SETTINGS_FILE: Format<object> = { schema: v.looseObject({ retry: v.optional(v.looseObject({})) }), empty: {} };
const NAMES = [...SETTING_NAMES, ...Object.keys(PI_SETTINGS)];

function listFrom(text: string): unknown {
  if (text.trim().toLowerCase() === "none") return [];
  const errors: ParseError[] = [];
  const list: unknown = parseJson(text, errors);
  return errors.length > 0 ? text : list;
}

function parseValue(name: string, text: string): unknown {
  const ofPi = PI_SETTINGS[name];
  const { issues, output } = ofPi
    ? v.safeParse(ofPi, text.trim())
    : v.safeParse(settingsFileSchema, { [name]: name === "notifyCommand" ? listFrom(text) : fromText(name, text) });
  if (issues) throw new UsageError(`${name} cannot be "${oneLine(text, 60)}"; expected ${issues[0].message}`);
  return ofPi ? output : valueAt(output, name);
}

/** What takes precedence over the file that was just written, if anything does. */
function overriddenBy(name: string): string | undefined {
  if (name in settingsFromEnvironment(process.env).chosen) return "A PI_RETRACE_ variable in this shell";
  const inProject = valueAt(readPiSettings(pathsIn()).project, name) !== undefined;
  return name in PI_SETTINGS && inProject ? "This project's .pi/settings.json" : undefined;
}

async function run(typedName: string, text: string): Promise<void> {
  const name = meantKey(typedName, NAMES);
  if (!name)
    throw new UsageError(`There is no setting "${oneLine(typedName, 40)}"; expected one of ${NAMES.join(", ")}`);
  const [value, paths, isPis] = [parseValue(name, text), pathsIn(), name in PI_SETTINGS];
  const path = isPis ? paths.piSettings : paths.settings;
  // pi takes the same lock when it saves its settings.
  const before = await withLock(path, () => {
    const file = new EditableFile<object>(path, isPis ? PI_SETTINGS_FILE : SETTINGS_FILE, "{}\n");
    const old = valueAt(file.value, name);
    file.set(name.split("."), value ?? "none");
    file.save();
    return old;
  });
  const was = before === undefined ? "" : ` It was ${settingText(name, before)}.`;
  const when = isPis ? " A pi that is running needs a restart." : "";
  print(printable(`Set ${name} to ${settingText(name, value)} in ${path}.${was}${when}`));
  const override = overriddenBy(name);
  if (override) notice(`${override} also sets ${name}, and takes precedence. Change it there too.`);
}

export function setCommand(program: Command): void {
  program
    .command("set")
    .description('save one of our settings, or one of pi\'s for retries, as "report advice" suggests')
    .argument("<setting>", `one of those below, or pi's ${Object.keys(PI_SETTINGS).join(", ")}`)
    .argument(
      "<value>",
      "a time is a duration such as 45m; models have commas between them; notifyCommand is a JSON list",
    )
    .addHelpText("after", () => `\nSettings:\n${labelled(Object.entries(SETTING_DESCRIPTIONS), "  ")}`)
    .action(run);
}
