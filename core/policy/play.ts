// Drives the machine through one call with no pi, to learn what other settings would have done.
import type { Happening, ModelFacts, Situation, Transition } from "./events.ts";
import { reduce } from "./machine.ts";
import { backoffMs } from "./pi-retry-settings.ts";
import { INITIAL_STATE, type State } from "./state.ts";
import type { ClassifiedError, PolicySettings, Step } from "./step.ts";

const ANY_MODEL: ModelFacts = { contextWindow: 0, seesImages: true, free: false, routes: false };

/** A session in which every model can take the call, and no other pi runs. */
export function plainSituation(selected: string, nowMs: number, jitter = 0.5): Situation {
  const context = () => ({ tokens: 0, hasImages: false });
  return { nowMs, jitter, selected, factsOf: () => ANY_MODEL, context, postedFor: () => undefined };
}

/** The step with which the machine has answered a failure. */
export function stepIn({ effects }: Transition): Step {
  const answer = effects.find((effect) => effect.type === "step");
  if (!answer) throw new Error("The machine answered a failure with no step");
  return answer.step;
}

/** What a model does with one attempt. With no `error` it is a good reply. */
export interface Answer {
  error?: ClassifiedError;
  durationMs?: number;
  costUsd?: number;
}

export interface PlayOptions {
  model: string;
  startMs?: number;
  /** Gives each failure a number from 0, for the shortest pauses, to 1. */
  jitter?: () => number;
  /** For cool-downs, or the models that have answered. */
  state?: State;
}

export interface PlayedCall {
  answered: boolean;
  attempts: { model: string; atMs: number }[];
  /** One for each failed attempt. */
  steps: Step[];
  waitMs: number;
  endMs: number;
  /** As it is once the call has ended. */
  state: State;
}

/** Plays a call until it is answered or given up. An overflow is compacted once, in no time. */
export function playCall(
  answer: (model: string, nowMs: number, attemptNo: number) => Answer,
  settings: PolicySettings,
  { model, startMs = 0, jitter = () => 0.5, state = INITIAL_STATE }: PlayOptions,
): PlayedCall {
  const played: PlayedCall = { answered: false, attempts: [], steps: [], waitMs: 0, endMs: startMs, state };
  let selected = model;
  function pass(ms: number): void {
    played.waitMs += ms;
    played.endMs += ms;
  }
  function send(happening: Happening): Transition {
    const now = plainSituation(selected, played.endMs, happening.type === "failure" ? jitter() : undefined);
    const next = reduce(played.state, { ...now, ...happening }, settings);
    played.state = next.state;
    for (const effect of next.effects) {
      if (effect.type === "select") selected = effect.model;
      if (effect.type === "wait") pass(effect.untilMs - played.endMs);
    }
    return next;
  }

  for (let goesOn = true; goesOn; ) {
    send({ type: "request" });
    played.attempts.push({ model: selected, atMs: played.endMs });
    const { error, durationMs = 0, costUsd } = answer(selected, played.endMs, played.attempts.length);
    played.endMs += durationMs;
    if (!error) {
      played.answered = true;
      send({ type: "reply", costUsd });
      break;
    }
    const { compacted } = played.state.call;
    const step = stepIn(send({ type: "failure", error, costUsd }));
    played.steps.push(step);
    goesOn = step.kind === "compact" ? !compacted : step.kind !== "stop";
    while (played.state.phase.name === "waiting") send({ type: "timer" });
    if (step.kind === "retry") pass(backoffMs(played.state.call.piRetryNo, settings.retry));
  }
  send({ type: "end" });
  return played;
}
