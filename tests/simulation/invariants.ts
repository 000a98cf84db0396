// Plays one story in every setup, and compares what became of its tasks: invariants 1 and 2. The watcher has the rest.
import { faultsOf, tellsTheTruth } from "./providers.ts";
import { OWN, SECOND_MODEL } from "./stories.ts";
import { must } from "./watcher.ts";
import { World } from "./world.ts";

export const COMPARED_SETUPS = ["pi alone", "pi with 10 retries", "defaults", "auto"];

/** The user's limits, and a refusal, come before finishing. */
const gaveWay = ({ lastStep, calls }) =>
  lastStep?.why === "deadline" || lastStep?.why === "budget" || calls.at(-1).refusedBy !== undefined;

/**
 * Two runs drift apart in time, so one may slip past a fault that the other walks into. A loss is held against a run only
 * if the control survived the same faults, having met each with as much of it still to come.
 */
function hadLuck(control, lost) {
  const fatal = [...lost.calls.at(-1).met];
  return !control.calls.some(({ met }) => fatal.every(([fault, atMs]) => met.get(fault) <= atMs));
}

/**
 * The one known way to lose a task by having a fallback. pi compacts on a fallback as it would on the user's model, but
 * not if that summary fails or a router is in between. The context can then outgrow the user's model.
 */
function outgrewOwnModel({ requests }, { endMs, calls }) {
  const before = requests.filter(({ atMs }) => atMs <= endMs);
  const grewUnchecked = before.some((one) => one.routed || (one.summary && one.answer.fault));
  return grewUnchecked && calls.at(-1).attempts.some(({ answer }) => answer.overflow);
}

/** Returns the excuse for each loss that is not held against the run. */
function compare(invariant, story, [setup, watchers], controlSetup, play) {
  const firstActionMs = Math.min(...story.actions.map(({ atMs }) => atMs));
  const excuses = [];
  for (const [process, watcher] of watchers.entries()) {
    for (const [index, task] of watcher.tasks.entries()) {
      if (task.outcome !== "lost" || task.endMs >= firstActionMs || gaveWay(task)) continue;
      const control = play(controlSetup)[process].tasks[index];
      if (control.outcome !== "finished" || control.endMs >= firstActionMs) continue;
      // Paid failures are limited in number and not in time, so it is the jitter that decides how long they last.
      const unlucky = hadLuck(control, task) || (invariant === 2 && task.lastStep?.why === "billed_too_often");
      const excuse = unlucky ? "luck" : outgrewOwnModel(watcher, task) && "outgrown";
      must(excuse, invariant, `${setup} loses task ${index} of process ${process}, which ${controlSetup} finishes`);
      excuses.push(excuse);
    }
  }
  return excuses;
}

/** Throws a `Breach` if the story breaks an invariant. Returns the runs, and the excuses that losses needed. */
export function check(story) {
  const runs = new Map();
  const play = (setup) => runs.get(setup) ?? runs.set(setup, new World(story, setup).play()).get(setup);
  const against = (invariant, setup, control) => compare(invariant, story, [setup, play(setup)], control, play);

  play("defaults");
  const truthful = [OWN, SECOND_MODEL].flatMap((model) => faultsOf(story, model)).every(tellsTheTruth);
  const excuses = [
    ...(truthful ? against(1, "defaults", "pi alone") : []),
    ...against(1, "auto", "pi alone"),
    ...against(2, "auto", "auto with no fallback"),
    ...against(2, "auto", "auto with no shared waits"),
  ];
  return { play, excuses };
}

/** A run as lines for a person to read. */
export function tell(story, setup) {
  const world = new World(story, setup);
  try {
    world.play();
  } catch {
    // What led up to the breach is what the reader wants.
  }
  const lines = world.processes.flatMap(({ pi: { watcher } }, process) => [
    ...watcher.requests.map(({ atMs, model, summary, answer }) => [
      atMs,
      process,
      `${model}${summary ? " summary" : ""}: ${answer.fault?.kind ?? answer.status ?? "ok"}`,
    ]),
    ...watcher.tasks.map(({ endMs, outcome, lastStep }) => [
      endMs,
      process,
      `${outcome}${outcome === "lost" && lastStep ? `: ${lastStep.why}` : ""}`,
    ]),
  ]);
  return lines
    .sort(([a], [b]) => a - b)
    .map(([atMs, process, what]) => `${(atMs / 1000).toFixed(1).padStart(9)} s  pi ${process}  ${what}`);
}
