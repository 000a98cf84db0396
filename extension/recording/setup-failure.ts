// Runs that die before any request. pi tells an extension of neither kind, so each is inferred.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { fingerprint } from "../../core/errors/fingerprint.ts";
import { redact } from "../../core/errors/redact.ts";
import type { Entry, Failure, Task } from "../../core/recording/records.ts";
import type { TaskStart } from "../../core/recording/task-events.ts";
import { TaskRecorder } from "../../core/recording/task-recorder.ts";
import { selectedModel } from "./models.ts";

export type SetupFailure = Partial<Failure> & { error_text: string };

export const MISCONFIGURED = { failure_kind: "resource", reason: "setup", error_class: "misconfigured" };

/** Why pi is about to refuse a prompt, if it is. pi may yet find a key, so only the lack of a run confirms this. */
export function obstacleToPrompt(ctx: ExtensionContext): SetupFailure | undefined {
  if (!ctx.model) return { ...MISCONFIGURED, error_text: "No model is selected." };
  if (ctx.modelRegistry.hasConfiguredAuth(ctx.model)) return undefined;
  const error_text = `No API key found for ${ctx.model.provider}.`;
  return { ...selectedModel(ctx), failure_kind: "auth", reason: "auth", error_class: "auth", error_text };
}

/** Records a failed task with no attempt, and its cause. */
export function recordSetupFailure(start: TaskStart, failure: SetupFailure, write: (entry: Entry) => void): Task {
  const recorder = new TaskRecorder(start, write);
  const error_text = redact(failure.error_text);
  recorder.addSetupFailure({ ...failure, error_text, fingerprint: fingerprint(null, null, error_text) });
  return recorder.finish(start.atMs);
}
