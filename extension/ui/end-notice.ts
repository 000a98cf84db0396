import { formatMoney } from "../../core/common/figures.ts";
import { oneLine, plural } from "../../core/common/text.ts";
import { durationText } from "../../core/config/durations.ts";
import { AUTO_VARIABLE, RECOMMENDED } from "../../core/config/settings.ts";
import { describeReset } from "../../core/errors/describe-reset.ts";
import { fixKindOf } from "../../core/fixes/complaint.ts";
import { accountOfNoAnswer, adviceOnEnding } from "../../core/policy/advice.ts";
import { faultOf } from "../../core/policy/cool-down.ts";
import { BEDROCK_API, BEDROCK_SDK_TRIES } from "../../core/policy/pi-retry-settings.ts";
import { MAX_BILLED_FAILURES } from "../../core/policy/plan.ts";
import { playCall } from "../../core/policy/play.ts";
import { recoveryIsOn } from "../../core/policy/scene.ts";
import { isRecovery } from "../../core/policy/step.ts";
import { wantedAction } from "../../core/policy/strategies/pi-retry.ts";
import type { Task } from "../../core/recording/records.ts";
import { adviceOn } from "../../core/rules/advice.ts";
import { offerNotice } from "../fixes/notices.ts";
import type { ErrorReading } from "../recording/error-reader.ts";
import type { HandledError } from "./handled-error.ts";
import { clockTime } from "./words.ts";

export interface Ending {
  task: Task;
  /** The error that the task's last reply ended in. */
  lastError?: HandledError;
  compactionFailure?: ErrorReading;
  hasUI: boolean;
  /** Masks a provider's text. */
  redact(text: string): string;
  /** A model of another provider that pi has a credential for, if there is one. */
  otherModel(): string | undefined;
}

function whyNotRetried(
  { classification: { rule }, decided, before, settings }: HandledError,
  advice: string,
  hasUI: boolean,
): string {
  const enforced = { ...settings, mode: "enforce" } as const;
  if (settings.mode === "observe" && wantedAction(decided.classified, before.call, enforced) === "retry") {
    return `Not retried in observe mode; rule ${rule?.id} would have. Set mode to "enforce" to apply it.`;
  }
  if (rule) return `Not retried: ${rule.name} (rule ${rule.id}). ${advice}`;
  return `Not retried: neither pi nor a rule takes this error for a transient one. If it is, see ${hasUI ? "/retries why" : "pi-retrace explain"}.`;
}

function whyCompactionDidNotHelp({ compactionFailure, hasUI, redact }: Ending): string {
  if (!compactionFailure) {
    const advice = hasUI
      ? "Run /compact, or start a new session."
      : "Send less, or pass a model with a larger context to --model.";
    return `The context is too long, and pi could not compact it enough. ${advice}`;
  }
  const { error, classification } = compactionFailure;
  return [
    `The context is too long, and the request for its summary failed: ${oneLine(redact(error.text), 300)}`,
    adviceOn(classification, hasUI),
    describeReset(classification, error.atMs),
    hasUI && "/retries resume asks for the summary again, and then sends the call.",
  ]
    .filter(Boolean)
    .join(" ");
}

function whyItEnded(ending: Ending, handled: HandledError): string {
  const { attempt, classification, decided, step, before, settings } = handled;
  const { rule } = classification;
  const fixKind = fixKindOf(handled.error, classification);
  const advice = adviceOnEnding({ classification, fixKind, fixWasTried: settings.fixRequests }, ending.hasUI);
  if (step.kind === "compact") return whyCompactionDidNotHelp(ending);
  if (step.kind !== "stop") return "The retry did not happen.";
  const resends =
    settings.api === BEDROCK_API ? ` Bedrock's SDK sent each attempt up to ${BEDROCK_SDK_TRIES} times.` : "";
  const models = decided.state.call.setbacks.map(({ model }) => model).sort();
  const gaveUp = `Gave up after ${plural(attempt.attempt_no ?? 0, "attempt")} on ${models.join(", ")}`;
  switch (step.why) {
    case "retries_used_up":
      return `Gave up after ${plural(before.call.piRetryNo, "retry", "retries")}, all that pi's retry.maxRetries allows.${resends} ${advice}`;
    case "recovery_used_up": {
      if (decided.step.kind !== "stop") return `Stopped waiting, as the settings no longer allow it. ${advice}`;
      const limit = faultOf(decided.classified) === "cap" ? "waitForResetMs" : "recoverForMs";
      return `${gaveUp}, all that recovery's settings allow (${limit}: ${durationText(settings[limit])}).${resends} ${advice}`;
    }
    case "billed_too_often":
      return `${gaveUp}. ${MAX_BILLED_FAILURES} of them broke off after output that is paid for, so it is not sent again. ${advice}`;
    case "budget":
      return `${gaveUp}: recovery has spent its ${formatMoney(settings.recoveryBudgetUsd ?? 0)} for this task (recoveryBudgetUsd). ${advice}`;
    case "deadline":
      return `Not waited for: the next try would be at ${clockTime(step.retryAtMs ?? 0, handled.error.atMs)}, after the deadline.`;
    case "retries_off":
      return "Not retried: retries are off. Set retry.enabled and retry.maxRetries in pi's settings.";
    case "retried_once":
      return `Retried once, as the error's signals conflict, and it came again. ${advice}`;
    case "reset_too_late": {
      const limit = settings.waitForResetMs > settings.maxWaitMs ? "waitForResetMs" : "maxWaitMs";
      // A throttle's advice is for when the retries run out, and more of them would not help here.
      const cap = classification.errorClass === "cap" && rule ? ` ${rule.name} (rule ${rule.id}). ${advice}` : "";
      return `Not retried: the wait is longer than ${limit} allows.${cap}`;
    }
    case "blocked_by_pi":
      return classification.verdict === "overflow"
        ? `Not compacted: pi reads this error as a rate limit, against rule ${rule?.id}.${ending.hasUI ? " Run /compact." : ""}`
        : `Not retried: pi's never-retry list overruled ${rule ? `rule ${rule.id}` : "the retry marker"}. If the error does pass, give a retryable rule "override": true.`;
    case "not_retryable":
      return whyNotRetried(handled, advice, ending.hasUI);
  }
}

/** What the recommended settings would have done here, if recovery is off and they would have done something. */
function whatRecoveryOffers(ending: Ending, handled: HandledError): string | undefined {
  const { decided, error, before, settings } = handled;
  if (recoveryIsOn(settings) || handled.step.kind !== "stop" || decided.classified.doubtful) return undefined;
  const options = { model: `${error.provider}/${error.model}`, startMs: error.atMs, state: before };
  const firstAgain = (_model: string, _nowMs: number, attemptNo: number) => ({
    error: attemptNo === 1 ? decided.classified : undefined,
  });
  const stepWith = (fallbackModels: string[]) =>
    playCall(firstAgain, { ...settings, ...RECOMMENDED, fallbackModels }, options).steps.find(isRecovery);
  const alone = stepWith([]);
  // A look at a reset that is out of reach is unlikely to have saved anything.
  const step =
    alone && (alone.why !== "probe" || error.hintMs === null) ? alone : stepWith([ending.otherModel() ?? []].flat());
  if (step?.why === "probe" && error.hintMs !== null) return undefined;
  if (!step) return undefined;
  if (step.kind === "switch") {
    const how = ending.hasUI ? "/retries auto sets that up" : "set PI_RETRACE_FALLBACK_MODELS";
    return `Recovery could have saved this task, by falling back to another provider's model: ${how}.`;
  }
  const means = step.why !== "backoff" || error.hintMs !== null ? "waiting for the reset" : "trying for longer";
  return `Recovery could have saved this task, by ${means}: ${ending.hasUI ? "/retries auto" : `${AUTO_VARIABLE}=true`} turns it on.`;
}

function linesOnError(ending: Ending, handled: HandledError): (string | undefined)[] {
  if (handled.offer && !handled.settings.fixRequests) return offerNotice(handled.offer).split("\n");
  const fault = faultOf(handled.decided.classified);
  const resumable = ending.hasUI && (fault === "transient" || fault === "cap");
  const reset = describeReset(handled.classification, handled.error.atMs);
  const account = [whyItEnded(ending, handled), reset, resumable && "/retries resume sends the call again."];
  return [account.filter(Boolean).join(" "), whatRecoveryOffers(ending, handled)];
}

function linesOn(ending: Ending): (string | undefined)[] {
  const { task, lastError } = ending;
  if (task.outcome === "cancelled") {
    // The user has seen the error, unless our own words stood in for it.
    const hidden = lastError?.decided.edit?.replaced;
    return hidden ? [`Retry cancelled. The provider said: ${oneLine(ending.redact(lastError.error.text), 2000)}`] : [];
  }
  return lastError ? linesOnError(ending, lastError) : [accountOfNoAnswer(task.no_answer)?.cause];
}

/** What to tell the user of a task that has ended; nothing if it went well, or if they ended it. */
export function endNotice(ending: Ending): string | undefined {
  const lines = linesOn(ending).flatMap((line) => (line ? oneLine(line) : []));
  if (lines.length === 0) return undefined;
  if (!ending.hasUI) lines.push(`Details: pi-retrace show ${ending.task.task_id}`);
  return lines.join("\n");
}
