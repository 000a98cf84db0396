// What the machine is told, and what it asks for. Both carry facts only; the extension words them.
import type { Obstacle } from "./models.ts";
import type { SharedWait } from "./shared-wait.ts";
import type { Cause, SavedState, State } from "./state.ts";
import type { ClassifiedError, Step, Stop } from "./step.ts";

export interface ModelFacts {
  /** 0 if it is not known, as for a virtual model. */
  contextWindow: number;
  seesImages: boolean;
  /** It has no prices, or is on a subscription. */
  free: boolean;
  /** A virtual model, whose router chooses a real one for each request. */
  routes: boolean;
}

/** How things stand at the moment of an event. What costs time to find out is a function, called only when needed. */
export interface Situation {
  nowMs: number;
  /** From 0, for the shortest pauses, to 1. */
  jitter: number;
  /** The model that pi's next request would go to, as `provider/model`. */
  selected: string;
  /** Undefined if pi has no such model, or no credential for it. */
  factsOf(model: string): ModelFacts | undefined;
  context(): { tokens: number; hasImages: boolean };
  postedFor(model: string): SharedWait | undefined;
}

export type Happening =
  /** A session has opened. With `chosen`, the user has named the selected model on the command line. */
  | { type: "open"; saved?: SavedState; chosen?: boolean; answered: readonly string[] }
  /** A task is about to start. It may send the last call again: at once, or when the step that was interrupted is due. */
  | { type: "task"; resumes?: "now" | "when_due" }
  /** A request is about to leave. */
  | { type: "request" }
  /**
   * `servedBy` is the real model behind a virtual one. `costUsd` is what the attempt cost, or an estimate of that.
   * `summary` marks a request for a compaction's summary, which pi's own loop does not send again.
   */
  | { type: "failure"; error: ClassifiedError; servedBy?: string; costUsd?: number; summary?: boolean }
  /** With `noAnswer` the reply is empty or cut off, and nothing more will be done about that. */
  | { type: "reply"; servedBy?: string; costUsd?: number; summary?: boolean; noAnswer?: boolean }
  /** pi is about to compact the context, or has done so. */
  | { type: "compacting"; overflow: boolean }
  | { type: "compacted"; costUsd: number }
  /** A wait should be looked at: it has begun, its time has come, or the settings or the posted waits have changed. */
  | { type: "timer"; hasTurn?: boolean }
  /** The user wants the call sent now. */
  | { type: "wake" }
  /** The user has chosen these models, one after another. */
  | { type: "chose"; models: readonly string[] }
  /** `interrupted`: a signal ended the task, and the user may want to carry it on later. */
  | { type: "end"; interrupted?: boolean };

export type Event = Happening & Situation;
export type EventOf<Type> = Extract<Event, { type: Type }>;

export type Notice =
  | { about: "switch"; from: string; to: string; own: string; cause: Cause; backAtMs: number }
  | { about: "return"; from: string; to: string }
  | { about: "stay"; own: string; fallback: string }
  | { about: "skip"; model: string; obstacle: Exclude<Obstacle, "budget"> | "cooling_down" }
  | { about: "budget"; spentUsd: number; budgetUsd: number }
  | { about: "recovery"; model: string; afterMs: number; failures: number; carriedOn: boolean; longestHintMs: number };

export type WaitReason = "hint" | "backoff" | "reset" | "probe" | "doubt" | "shared";

/** `untilMs` is when to look again. The call may leave later than that, at `retryAtMs`, if only a probe is due. */
export interface Wait {
  untilMs: number;
  retryAtMs: number;
  cause: Cause;
  why: WaitReason;
}

export type Effect =
  /** Answers a failure. The text of the error must be edited so that pi goes along with it. */
  | { type: "step"; step: Step }
  /** Hold pi, and send `timer`, `wake` or `chose` when there is reason to. */
  | ({ type: "wait" } & Wait)
  /** Take the turn at this model that follows the one at `afterMs`, and send `timer` with the result. */
  | { type: "claim"; model: string; afterMs: number }
  | { type: "select"; model: string; contextWindow: number | null }
  /** The wait is over. Unless pi's own loop sends the call, we have pi continue. */
  | { type: "resend"; by: "pi" | "recovery" | "fallback" | "fix"; waitReason?: WaitReason; byUser: boolean }
  /** What the call was waiting for is no longer allowed. */
  | { type: "giveUp"; stop: Stop }
  | { type: "skipCompaction" }
  /** Put the fix that was offered with the failure on trial, or take back those on trial. */
  | { type: "tryFix" }
  | { type: "undoFix" }
  | { type: "post"; model: string; wholeKey: boolean; wait: SharedWait }
  | { type: "withdraw"; model: string }
  | { type: "save"; saved: SavedState }
  | { type: "tell"; notice: Notice };

export interface Transition {
  state: State;
  effects: Effect[];
}
