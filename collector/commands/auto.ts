import { isDeepStrictEqual } from "node:util";
import { Argument, type Command, Option } from "commander";
import { messageOf } from "../../core/common/errors.ts";
import { formatDuration } from "../../core/common/figures.ts";
import { withLock } from "../../core/common/lock.ts";
import { shellWord } from "../../core/common/shell.ts";
import { plural, printable } from "../../core/common/text.ts";
import { describeRecovery } from "../../core/config/describe-recovery.ts";
import { durationText } from "../../core/config/durations.ts";
import { EditableFile } from "../../core/config/editable-file.ts";
import { SETTINGS_FILE } from "../../core/config/formats.ts";
import { loadConfig } from "../../core/config/load.ts";
import { type Paths, pathsIn } from "../../core/config/paths.ts";
import {
  RECOMMENDED,
  RECOVERY_OFF,
  type RecoverySettings,
  type SettingsFile,
  settingText,
} from "../../core/config/settings.ts";
import { describeOffer, fallbackOffers, nameOf, type OfferedModel } from "../../core/policy/fallback-offers.ts";
import { type GoodReplies, PI_IDLE_TIMEOUT_MS, proposeIdleTimeoutMs } from "../../core/policy/idle-timeout.ts";
import { maxRetries } from "../../core/policy/pi-retry-settings.ts";
import { findPi, type Pi } from "../pi/locate.ts";
import { askPiForModels } from "../pi/models.ts";
import { piSettingsInForce, readPiSettings } from "../pi/settings.ts";
import { askForFallbacks, namedFallbacks } from "../terminal/choose-fallbacks.ts";
import { notice, print, toJson } from "../terminal/output.ts";
import type { GlobalOptions } from "./options.ts";
import { withStore } from "./with-store.ts";

type Options = GlobalOptions & { fallback?: string; yes?: boolean; json?: boolean; insidePi?: boolean };

const NAMES = Object.keys(RECOVERY_OFF) as (keyof RecoverySettings)[];
const SILENCES_OF_MS = 30 * 86_400_000;

/** Returns the recovery settings that the file then holds. An undefined value is taken out of it. */
function save(
  paths: Paths,
  changes: (saved: SettingsFile) => [name: string, value: unknown][],
): Promise<RecoverySettings> {
  return withLock(paths.settings, () => {
    const file = new EditableFile(paths.settings, SETTINGS_FILE, "{}\n");
    for (const [name, value] of changes(file.value)) file.set([name], value);
    file.save();
    return Object.fromEntries(NAMES.map((name) => [name, file.value[name] ?? RECOVERY_OFF[name]])) as RecoverySettings;
  });
}

function warnOfOverrides(paths: Paths, saved: RecoverySettings): void {
  const { settings } = loadConfig(paths);
  const overridden = NAMES.filter((name) => !isDeepStrictEqual(settings[name], saved[name]));
  if (overridden.length > 0) notice(`PI_RETRACE_ variables in this shell override ${overridden.join(", ")}.`);
}

async function warnOfObstacles(paths: Paths, pi: Pi | undefined): Promise<void> {
  if (loadConfig(paths).settings.mode === "observe")
    notice('Recovery stays off while mode is "observe". Set it to "enforce".');
  if (maxRetries((await piSettingsInForce(pi, paths)).retry) === 0) {
    notice(`Recovery stays off while pi's retries are. Set retry.enabled and retry.maxRetries in ${paths.piSettings}.`);
  }
}

async function idleTimeoutProposal(paths: Paths, { db }: Options): Promise<(GoodReplies & { ms: number }) | undefined> {
  // Only live records have silences, so there is no need to read the session files.
  const { rows } = await withStore({ db, sync: false }, (store) =>
    store.query(
      `SELECT count(silent_ms) AS replies, max(silent_ms) AS longest FROM attempts
       WHERE outcome = 'ok' AND started_at >= '${new Date(Date.now() - SILENCES_OF_MS).toISOString()}'`,
    ),
  );
  const good = { replies: Number(rows[0]?.replies), longestSilentMs: Number(rows[0]?.longest) };
  const { httpIdleTimeoutMs = PI_IDLE_TIMEOUT_MS } = readPiSettings(paths).global as { httpIdleTimeoutMs?: unknown };
  const ms = proposeIdleTimeoutMs(good, Number(httpIdleTimeoutMs) || 0);
  return ms === null ? undefined : { ...good, ms };
}

async function turnOff(paths: Paths, { json }: Options): Promise<void> {
  const saved = await save(paths, () => NAMES.map((name) => [name, undefined]));
  print(
    json
      ? toJson({ file: paths.settings, settings: saved })
      : printable(`Recovery is off. Its settings are gone from ${paths.settings}.`),
  );
  warnOfOverrides(paths, saved);
}

/** `auto` never shortens a wait that the user has chosen, and never changes their budget. */
function recommendedOver(before: SettingsFile): Partial<RecoverySettings> {
  const { recoverForMs, waitForResetMs, recoveryBudgetUsd, ...switches } = RECOMMENDED;
  return {
    ...((before.recoverForMs ?? 0) < recoverForMs && { recoverForMs }),
    ...((before.waitForResetMs ?? 0) < waitForResetMs && { waitForResetMs }),
    ...switches,
    ...(!("recoveryBudgetUsd" in before) && { recoveryBudgetUsd }),
  };
}

/** Each fallback with its price, which is what the budget is spent at. */
function priceLines({ fallbackModels }: RecoverySettings, available: readonly OfferedModel[]): string[] {
  const listed = fallbackModels.flatMap((name) => available.find((model) => nameOf(model) === name) ?? []);
  return listed.map((model) => `Fallback: ${describeOffer(model)}`);
}

async function turnOn(paths: Paths, options: Options): Promise<void> {
  const pi = options.insidePi ? undefined : findPi(options.pi);
  const models = pi && (await askPiForModels(pi));
  const offers = models ? fallbackOffers(models.own, models.available) : [];
  const mayAsk = offers.length > 0 && process.stdin.isTTY && process.stderr.isTTY && !options.yes && !options.json;
  let fallbackModels = options.fallback === undefined ? undefined : namedFallbacks(options.fallback, models?.available);
  if (mayAsk) fallbackModels ??= await askForFallbacks(offers, models?.available ?? []);

  const saved = await save(paths, (before) =>
    Object.entries({ ...recommendedOver(before), ...(fallbackModels && { fallbackModels }) }),
  );
  const idle = await idleTimeoutProposal(paths, options).catch((error) => {
    notice(`No idle timeout is proposed, as the store could not be read: ${messageOf(error)}`);
    return undefined;
  });
  const lines = [
    `Recovery is on, from pi's next error. Saved in ${paths.settings}:`,
    ...describeRecovery(saved).map(([name, meaning]) => {
      const value = name === "fallbackModels" ? "" : settingText(name, saved[name]);
      return `  ${name.padEnd(19)}${value.padEnd(7)}${meaning}`;
    }),
    ...priceLines(saved, models?.available ?? []),
  ];
  if (saved.fallbackModels.length === 0 && offers.length > 0 && !mayAsk) {
    lines.push("A fallback sends your code to another model, so none is chosen for you. You have credentials for:");
    lines.push(...offers.map((offer) => `  ${describeOffer(offer)}`));
    lines.push(`To use one: pi-retrace auto --fallback ${shellWord(nameOf(offers[0]))}`);
  }
  if (idle) {
    const evidence = `None of your last ${plural(idle.replies, "good reply", "good replies")} was silent for more than ${formatDuration(idle.longestSilentMs ?? 0)}.`;
    lines.push(
      `${evidence} To have pi end a stalled request sooner: pi-retrace set httpIdleTimeoutMs ${durationText(idle.ms)}`,
    );
  }
  lines.push(`To undo: ${options.insidePi ? "/retries" : "pi-retrace"} auto off`);
  const json = {
    file: paths.settings,
    settings: saved,
    offered: offers.map(nameOf),
    idle_timeout_ms: idle?.ms ?? null,
  };
  print(options.json ? toJson(json) : printable(lines.join("\n")));
  warnOfOverrides(paths, saved);
  await warnOfObstacles(paths, pi);
}

export function autoCommand(program: Command): void {
  const command = program
    .command("auto")
    .description("turn recovery on with the recommended settings, so that tasks outlast outages and caps")
    .addArgument(new Argument("[state]", "off takes the settings out again").choices(["on", "off"]).default("on"))
    .option("--fallback <models>", "provider/model to fall back to, with commas between several; or none")
    .option("-y, --yes", "ask nothing")
    .option("--json", "print JSON")
    // `/retries auto` has pi's models at hand, and offers them itself.
    .addOption(new Option("--inside-pi").hideHelp())
    .action((state: string) => (state === "off" ? turnOff : turnOn)(pathsIn(), command.optsWithGlobals()));
}
