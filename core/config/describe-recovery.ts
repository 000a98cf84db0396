import { formatMoney } from "../common/figures.ts";
import { durationText } from "./durations.ts";
import type { RecoverySettings } from "./settings.ts";

/** Each recovery setting, with what its value means. */
export function describeRecovery(settings: RecoverySettings): [name: keyof RecoverySettings, meaning: string][] {
  const { recoverForMs, waitForResetMs, fallbackModels, shareWaits, fixRequests, recoveryBudgetUsd: budget } = settings;
  return [
    ["recoverForMs", recoverForMs > 0 ? `keeps trying through an outage for ${durationText(recoverForMs)}` : "off"],
    ["waitForResetMs", waitForResetMs > 0 ? `sleeps until a reset up to ${durationText(waitForResetMs)} away` : "off"],
    ["fallbackModels", fallbackModels.length > 0 ? `falls back to ${fallbackModels.join(", then ")}` : "none"],
    ["shareWaits", shareWaits ? "shares each wait with your other pi processes" : "off"],
    ["fixRequests", fixRequests ? "fixes a request that is refused for what the session holds" : "off"],
    ["recoveryBudgetUsd", budget === undefined ? "none" : `spends at most ${formatMoney(budget)} on one task`],
  ];
}
