import type { SettingName } from "./settings.ts";

/** For `set --help`, an editor's completion and the table in docs/settings.md. */
export const SETTING_DESCRIPTIONS: Record<SettingName, string> = {
  mode: "enforce, or observe to record everything and change nothing",
  builtinRules: "Whether the shipped rules apply",
  maxWaitMs: "The longest wait that a provider may ask for. At 0, only pi's backoff applies",
  recoverForMs: "How long to keep trying a transient error, from the call's first failure",
  waitForResetMs: "How long to wait for a cap to reset",
  fallbackModels: "Up to 20 models as provider/model, in order of preference",
  shareWaits: "Whether every pi with this agent folder keeps to a wait that one of them was given",
  fixRequests: "Whether to fix a request that is refused for what the session holds",
  recoveryBudgetUsd: "The most that recovery may spend in one task, in US dollars",
  deadlineMs: "No wait of ours runs past this, counted from pi's start",
  notify: "Whether to ring and notify through the terminal",
  notifyCommand: "A program and its arguments, run for each notification",
  exportErrorText: "Whether the masked error text may leave this machine",
  exitFlushMs: "How long export may delay pi's exit. In CI the default is 10s",
  project: "A label for reports. Without it, the repository's name in CI, or else the folder's name",
  team: "A label for reports",
};
