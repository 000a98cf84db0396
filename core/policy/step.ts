import type { FixKind } from "../fixes/kinds.ts";
import type { Classification } from "../rules/classification.ts";
import type { PiRetrySettings } from "./pi-retry-settings.ts";

export type PiAction = "retry" | "stop" | "overflow";

/** What the policy needs to know of an error besides its classification. */
export interface ClassifiedError extends Classification {
  /** What pi makes of the text. It wins wherever the classification has no verdict. */
  piAction: PiAction;
  /** What pi will do whatever we want: its never-retry list wins, or another extension has had the last word. */
  piInsistsOn?: PiAction;
  /** The provider says that the fault is this model's, so its other models may work. */
  perModel?: boolean;
  /** The HTTP status, or else the network's code. */
  evidence?: number | string | null;
  /** No response came, so the fault may be this machine's network. */
  unreachable?: boolean;
  /** The model produced output before it failed, and that is paid for. */
  billed?: boolean;
  /** The kind of change to the request that both the error and the request point to. */
  fix?: FixKind | null;
  /** The error names the part of the request that it refuses, whether or not that can be fixed. */
  namesPart?: boolean;
  fingerprint?: string | null;
}

/** The settings of ours that the policy reads, and pi's. */
export interface PolicySettings {
  mode: "enforce" | "observe";
  maxWaitMs: number;
  recoverForMs: number;
  waitForResetMs: number;
  fallbackModels: readonly string[];
  shareWaits?: boolean;
  fixRequests?: boolean;
  recoveryBudgetUsd?: number;
  /** No wait of ours runs past this moment. */
  deadlineAtMs?: number;
  retry: PiRetrySettings;
  /** pi's name for the adapter in use. Some adapters resend a request by themselves. */
  api?: string;
}

export type StopReason =
  | "not_retryable"
  | "retries_off"
  | "retries_used_up"
  | "blocked_by_pi"
  | "retried_once"
  | "reset_too_late"
  | "recovery_used_up"
  | "billed_too_often"
  | "budget"
  | "deadline";

/** Why recovery sends a call again. */
export type ResendReason = "fallback" | "backoff" | "reset" | "probe" | "doubt";

/** What follows a failed attempt. `waitMs` is the whole pause, though a long one is broken by probes. */
export type Step =
  /** pi's own loop sends the call again. */
  | { kind: "retry"; waitMs: number; why: "backoff" | "hint" }
  /** pi has given up, and we send the call again to the same model. */
  | { kind: "wait"; waitMs: number; why: ResendReason }
  /** pi has given up, and we send the call to another model, named as `provider/model`. */
  | { kind: "switch"; waitMs: number; why: ResendReason; model: string }
  /** We send the call again, without what the provider objects to. */
  | { kind: "fix"; waitMs: 0; why: FixKind }
  | { kind: "compact"; why: "overflow" }
  /** `retryAtMs` is when the next try would have been, if only the deadline stands in its way. */
  | { kind: "stop"; why: StopReason; retryAtMs?: number };

export type Stop = Extract<Step, { kind: "stop" }>;

export type RecoveryStep = Extract<Step, { kind: "wait" | "switch" | "fix" }>;

export const isRecovery = (step: Step): step is RecoveryStep =>
  step.kind === "wait" || step.kind === "switch" || step.kind === "fix";
