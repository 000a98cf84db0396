// Plays one story in several setups, and checks the eight invariants that docs/recovery.md lists.
import { INVARIANTS } from "./invariants.ts";
import { faultsOf, tellsTheTruth } from "./providers.ts";
import { OWN, ROUTER, SECOND_MODEL } from "./stories.ts";
import { World } from "./world.ts";

export class Breach extends Error {
  /** `setups` are the runs that show it. */
  constructor(invariant, what, ...setups) {
    super(`Invariant ${invariant}: ${what}`);
    this.setups = setups;
  }
}

/** The user's limits, and a refusal, come before finishing. */
const gaveWay = ({ lastStep, calls, spentUsd, end }, withFallbacks) =>
  lastStep?.why === "deadline" ||
  lastStep?.why === "budget" ||
  (withFallbacks && spentUsd >= end.settings.recoveryBudgetUsd) ||
  calls.at(-1).requests.some(({ answer }) => answer.fault?.kind === "filter");

/** When the call first met each fault on each model. Those of a fallback are no excuse where the control has none. */
function faultsMet({ requests }, withFallbacks) {
  // A task goes on without a summary that fails, unless its context has overflowed.
  const needsSummary = requests.some(({ answer }) => answer.overflow);
  const met = requests
    .filter(
      ({ onFallback, summary, answer }) => answer.fault && (withFallbacks || !onFallback) && (needsSummary || !summary),
    )
    .reverse();
  return new Map(met.map(({ selected, answer, atMs }) => [`${selected} ${JSON.stringify(answer.fault)}`, atMs]));
}

/**
 * Two runs drift apart in time, so one may slip past a fault that the other walks into. A loss is held against a run only
 * if the control survived the same faults, having met each with as much of it still to come.
 */
function hadLuck(control, lost, withFallbacks) {
  const fatal = [...faultsMet(lost.calls.at(-1), withFallbacks)];
  return !control.calls
    .map((call) => faultsMet(call, withFallbacks))
    .some((met) => fatal.every(([fault, atMs]) => met.get(fault) <= atMs));
}

/**
 * pi compacts on a fallback as it would on the user's model, but not if that summary fails or a router is in between. The
 * context can then outgrow the user's model. This is the one known way to lose a task that the control finishes.
 */
function outgrewOwnModel({ requests }, { end, calls }) {
  const earlier = requests.slice(0, end.requestNo);
  const grewUnchecked = earlier.some(
    ({ selected, summary, answer }) => selected === ROUTER || (summary && answer.fault),
  );
  return grewUnchecked && calls.at(-1).requests.some(({ answer }) => answer.overflow);
}

/** Invariants 1 and 2. It yields the excuse for each loss that is not held against the run. */
function* losesNothing(invariant, setup, controlSetup, story, play) {
  // The user's acts would meet the two runs at different points.
  const firstActMs = Math.min(...story.actions.map(({ atMs }) => atMs));
  const withFallbacks = controlSetup === "auto with no shared waits";
  for (const [process, log] of play(setup).entries()) {
    for (const [index, task] of log.tasks.entries()) {
      if (task.outcome !== "lost" || task.end.atMs >= firstActMs || gaveWay(task, withFallbacks)) continue;
      const control = play(controlSetup)[process].tasks[index];
      if (control.outcome !== "finished" || control.end.atMs >= firstActMs) continue;
      // Paid failures are limited in number and not in time, so it is the jitter that decides how long they last.
      if (hadLuck(control, task, withFallbacks) || (invariant === 2 && task.lastStep?.why === "billed_too_often"))
        yield "luck";
      else if (outgrewOwnModel(log, task)) yield "outgrown";
      else throw new Breach(invariant, `task ${index} of pi ${process} is lost`, controlSetup, setup);
    }
  }
}

/** Throws a `Breach` if the story breaks an invariant. Returns a way to its runs, and the excuses that losses needed. */
export function check(story) {
  const runs = new Map();
  const play = (setup) => runs.get(setup) ?? runs.set(setup, new World(story, setup).play()).get(setup);
  for (const setup of ["defaults", "auto"]) {
    for (const [invariant, breachesIn] of Object.entries(INVARIANTS)) {
      for (const log of play(setup)) for (const what of breachesIn(log)) throw new Breach(invariant, what, setup);
    }
  }
  const truthful = [OWN, SECOND_MODEL].flatMap((model) => faultsOf(story, model)).every(tellsTheTruth);
  const excuses = [
    ...(truthful ? losesNothing(1, "defaults", "pi alone", story, play) : []),
    ...losesNothing(1, "auto", "pi alone", story, play),
    ...losesNothing(2, "auto", "auto with no fallback", story, play),
    ...losesNothing(2, "auto", "auto with no shared waits", story, play),
  ];
  return { play, excuses };
}
