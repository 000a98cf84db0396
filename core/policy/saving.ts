// What of the state outlasts the process, and when it is saved. A session that meets no trouble saves nothing.
import type { Event, Transition } from "./events.ts";
import { recoveryIsOn, type Scene } from "./scene.ts";
import type { Cause, SavedState, State, Try } from "./state.ts";
import { isPlannedOnce } from "./waiting.ts";

function dueStep({ phase }: State): { next: Try; cause: Cause } | undefined {
  return "next" in phase && !isPlannedOnce(phase.next) ? phase : undefined;
}

export function savedState(state: State): SavedState {
  const { loan, coolDowns, call, spentUsd } = state;
  const due = dueStep(state);
  return { loan, coolDowns, ...(due && { due: { call, spentUsd, next: due.next, cause: due.cause } }) };
}

function needsSaving(after: State, event: Event, { state: before, settings }: Scene): boolean {
  // A task that a signal has ended stays saved as it was, so that it can be carried on.
  if (event.type === "end") return !event.interrupted && before.call.carriedOn;
  // Taking a loan up again may select its model anew, which the next restart must not take for the user's choice.
  if (event.type === "open") return event.saved !== undefined && (event.chosen === true || event.saved.loan !== null);
  if (before.loan !== after.loan) return true;
  if (!recoveryIsOn(settings)) return false;
  const callHasEnded = before.call.carriedOn && !after.call.carriedOn;
  const stepIsNew = dueStep(after) !== undefined && dueStep(after)?.next !== dueStep(before)?.next;
  return before.coolDowns !== after.coolDowns || callHasEnded || stepIsNew;
}

/** The record of a loan must follow pi's own record of the change of model, and come before any wait. */
export function withSave({ state, effects }: Transition, event: Event, before: Scene): Transition {
  if (!needsSaving(state, event, before)) return { state, effects };
  const waits = effects.filter(({ type }) => type === "wait" || type === "claim");
  const others = effects.filter((effect) => !waits.includes(effect));
  return { state, effects: [...others, { type: "save", saved: savedState(state) }, ...waits] };
}
