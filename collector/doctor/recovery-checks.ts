import { existsSync, readFileSync } from "node:fs";
import { describeRecovery } from "../../core/config/describe-recovery.ts";
import type { Settings } from "../../core/config/settings.ts";
import { mostRequests } from "../../core/policy/bound.ts";
import { providerOf } from "../../core/policy/cool-down.ts";
import { nameOf } from "../../core/policy/fallback-offers.ts";
import { maxRetries, type PiRetrySettings } from "../../core/policy/pi-retry-settings.ts";
import { packagePath } from "../package.ts";
import type { Pi } from "../pi/locate.ts";
import { askPiForModels } from "../pi/models.ts";
import { type Finding, ok, warn } from "./finding.ts";

const CHECK = "recovery";

async function checkFallbacks(fallbackModels: readonly string[], pi: Pi | undefined): Promise<Finding[]> {
  const models = pi && fallbackModels.length > 0 ? await askPiForModels(pi) : undefined;
  if (!models) return [];
  const available = new Set(models.available.map((model) => nameOf(model).toLowerCase()));
  const findings = fallbackModels
    .filter((name) => !available.has(name.toLowerCase()))
    .map((name) =>
      warn(
        CHECK,
        `The fallback ${name} will be skipped: pi has no such model, or no credential for it.`,
        'Compare it with "pi --list-models", or choose again with "pi-retrace auto".',
      ),
    );
  if (fallbackModels.every((name) => providerOf(name) === models.own?.provider)) {
    const message = `Every fallback is of ${models.own?.provider}, as your own model is, so none helps with an empty balance or a refused key.`;
    findings.push(warn(CHECK, message, 'Add a model of another provider with "pi-retrace auto".'));
  }
  return findings;
}

/** An explicit `none` leaves the key in place, and is the user's choice. */
function checkBudget(settings: Settings): Finding[] {
  if (settings.fallbackModels.length === 0 || "recoveryBudgetUsd" in settings) return [];
  const fix = 'Run "pi-retrace auto" again, or "pi-retrace set recoveryBudgetUsd" with an amount or none.';
  return [warn(CHECK, "Nothing limits what one task may spend on a fallback.", fix)];
}

export async function checkRecovery(
  settings: Settings,
  retry: PiRetrySettings,
  pi: Pi | undefined,
): Promise<Finding[]> {
  const asked = describeRecovery(settings).filter(([, meaning]) => !["off", "none"].includes(meaning));
  // A budget by itself turns nothing on.
  if (asked.every(([name]) => name === "recoveryBudgetUsd"))
    return [ok(CHECK, 'off: a task ends where pi gives up. "pi-retrace auto" turns it on')];
  if (settings.mode === "observe") {
    return [warn(CHECK, 'It is set up, but does nothing while mode is "observe".', 'Set mode to "enforce".')];
  }
  if (maxRetries(retry) === 0) {
    return [warn(CHECK, "It is set up, but does nothing while pi's retries are off.", "Turn them on, as said above.")];
  }
  return [
    ok(
      CHECK,
      `${asked.map(([, meaning]) => meaning).join("; ")}; at most ${mostRequests({ ...settings, retry })} requests for one call`,
    ),
    ...checkBudget(settings),
    ...(await checkFallbacks(settings.fallbackModels, pi)),
  ];
}

const NAMED_FOR_IT = /(?:retry|retries|fallback|failover|auto-?(?:resume|continue))[^\\/]*(?:[\\/][^\\/]+){0,2}$/i;
const READS_ERRORS = /errorMessage|stopReason|after_provider_response|outcome\W{1,8}error/;
const CARRIES_ON = /\.setModel\(|\.sendUserMessage\(|triggerTurn|continue\W{1,3}(?:true|!0)/;

/** Another extension that also acts on errors: it edits them, sends the call again, or switches model. */
export function checkNeighbour(path: string, editsMessages: boolean, recovering: boolean): Finding[] {
  const source = existsSync(path) ? readFileSync(path, "utf8") : "";
  const other = (message: string, fix: string): Finding[] => [warn("other extensions", message, fix)];
  if (path.includes("pi-retry-rules")) {
    return other(
      `The original extension, pi-retry-rules, is loaded too (${path}), and marks errors that we would leave alone.`,
      `Remove it with "pi remove"; your rule file carries over. See ${packagePath("docs/from-pi-retry-rules.md")}.`,
    );
  }
  if (READS_ERRORS.test(source) && CARRIES_ON.test(source)) {
    const found = `${path} seems to retry failed requests, or to fall back to another model, by itself.`;
    return recovering
      ? other(
          `${found} Its requests come on top of recovery's, and a change of model by it ends our wait.`,
          'Keep one: turn it off with "pi config", or run "pi-retrace auto off".',
        )
      : other(
          `${found} Its attempts are recorded with the trigger "extension".`,
          'Before you turn recovery on, turn it off with "pi config".',
        );
  }
  const editsErrors =
    source.includes("taiji-retry") || (editsMessages && /errorMessage/.test(source) && /retry/i.test(source));
  if (!editsErrors && !NAMED_FOR_IT.test(path)) return [];
  return other(
    `${path} seems to handle retries too. Of two that edit an error, the one loaded last has the last word.`,
    'If they disagree, turn one off with "pi config".',
  );
}
