// All that the machine remembers. It is plain data, is never changed in place, and can be saved in the session.
import type { FixKind } from "../fixes/kinds.ts";
import type { ErrorClass } from "../rules/classification.ts";
import type { CoolDown, Fault } from "./cool-down.ts";
import type { ResendReason } from "./step.ts";

/** An error in a few facts, with none of its text. */
export interface Cause {
  /** The model that answered with it, as `provider/model`. */
  model: string;
  errorClass: ErrorClass;
  reason: string | null;
  /** The HTTP status, or else the network's code. */
  evidence: number | string | null;
  fingerprint: string | null;
}

/** Why a call is sent again: by pi's own loop, with a fix, or for one of recovery's reasons. */
export type TryReason = "retry" | "fix" | ResendReason;

/** How one model has failed the call under way. Each has its own, so a fallback never uses up another model's tries. */
export interface Setback {
  model: string;
  cause: Cause;
  fault: Fault;
  /** When it last failed. */
  atMs: number;
  /** How long the provider then asked us to wait. */
  hintMs: number | null;
  /** The earliest that the limit can reset, if the provider named a time in an unknown zone. */
  earliestResetMs: number | null;
  /** Drawn once for each failure, so that planning again gives the same times. */
  jitter: number;
  /** When `recoverForMs` began to count. Time under a cap moves it on. */
  failingSinceMs: number;
  /** When the first cap was met. */
  cappedSinceMs: number | null;
  /** The stop rests on weak evidence, and the model has answered in this session. */
  doubtful: boolean;
  unreachable: boolean;
  /** A shared wait for the model has been seen since, so its absence means that another pi has had a reply. */
  seenPosted: boolean;
  piWouldRetry: boolean;
  /** Whether the latest failure was paid for, and how many were. */
  billed: boolean;
  billedFailures: number;
  /** How many calls in a row have failed on this model, counting this one. */
  strikes: number;
  tries: Partial<Record<TryReason, number>>;
  fixes: readonly FixKind[];
}

/** One request of the conversation, through all its attempts. */
export interface Call {
  failingSinceMs: number | null;
  failures: number;
  setbacks: readonly Setback[];
  /** The model that the latest attempt was sent to, and the real one behind it. A summary is no attempt. */
  lastModel: string | null;
  lastServedBy: string | null;
  /** pi's own count of its retries. pi starts it again whenever we carry the call on. */
  piRetryNo: number;
  /** An error with conflicting signals has had its one retry. */
  retriedInDoubt: boolean;
  /** pi compacts only once for a call. */
  compacted: boolean;
  /** This model refused the call by a filter or a policy, so no other may get it. */
  refusedBy: string | null;
  /** Tries that were made early because another pi had a reply. */
  earlyTries: number;
  /** pi has given up, and recovery has taken over. */
  carriedOn: boolean;
  /** The longest wait that a provider has asked for and got. */
  longestHintMs: number;
}

/** An attempt that is still to be made. */
export interface Try {
  model: string;
  why: TryReason;
  atMs: number;
}

export type Phase =
  /** No request is under way, and nothing holds the next one back. */
  | { name: "idle" }
  /** A request is about to leave, and another pi has posted a wait for its model. */
  | { name: "held"; sinceMs: number }
  /** `onLoan`: recovery chose the model. The user may end the loan before the answer comes. */
  | { name: "sent"; model: string; atMs: number; onLoan: boolean }
  /** An attempt has failed, and another will follow. `lookAtMs` is when the timer should come. */
  | { name: "waiting"; next: Try; cause: Cause; lookAtMs?: number }
  /** The call has been given up. The next request, as for a follow-up, begins a new one. */
  | { name: "stopped" }
  /** The session was closed during a wait, and has been opened again. */
  | { name: "interrupted"; next: Try; cause: Cause };

/** The session is on a fallback. */
export interface Loan {
  own: string;
  fallback: string;
  /** The window that pi has been told to keep the context within, if that is not the fallback's own. */
  contextWindow: number | null;
}

export interface State {
  phase: Phase;
  call: Call;
  /** What recovery has spent in this task. */
  spentUsd: number;
  /** The notices that are given once in a task, and have been. */
  said: readonly string[];
  loan: Loan | null;
  coolDowns: readonly CoolDown[];
  /** The models that have answered in this session. */
  answered: readonly string[];
  /** When the user last cancelled a wait or cut it short. No wait that was posted by then holds this session. */
  overruledAtMs: number;
}

export const IDLE: Phase = { name: "idle" };

export const NEW_CALL: Call = {
  failingSinceMs: null,
  failures: 0,
  setbacks: [],
  lastModel: null,
  lastServedBy: null,
  piRetryNo: 0,
  retriedInDoubt: false,
  compacted: false,
  refusedBy: null,
  earlyTries: 0,
  carriedOn: false,
  longestHintMs: 0,
};

export const INITIAL_STATE: State = {
  phase: IDLE,
  call: NEW_CALL,
  spentUsd: 0,
  said: [],
  loan: null,
  coolDowns: [],
  answered: [],
  overruledAtMs: 0,
};

/** What outlasts the process. `due` is there while a task waits for a step of recovery's. */
export interface SavedState extends Pick<State, "loan" | "coolDowns"> {
  due?: Pick<State, "call" | "spentUsd"> & { next: Try; cause: Cause };
}
