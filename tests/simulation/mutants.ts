// Shows that the simulation can fail: it puts one fault at a time into the source as that is loaded, and expects a breach.
import { spawnSync } from "node:child_process";
import { registerHooks } from "node:module";

const STORIES = "20000";

// biome-ignore format: one fault to a line
const MUTANTS = {
  "a router's retry is stopped": ["strategies/pi-retry.ts", "(wanted || leftToPi)", "wanted"],
  "a Retry-After holds a router's next request": ["strategies/pi-retry.ts", "(!elsewhere || ", "(true || "],
  "recovery switches to the model that a router just failed on": ["setback.ts", "? [model] : [model, servedBy]", "? [model] : [model]"],
  "a virtual fallback is dropped": ["policy/models.ts", "contextWindow || Number.POSITIVE_INFINITY", "contextWindow ?? 0"],
  "a fallback's 400 ends the task": ["setback.ts", "(isForbidden(failure.error) ?", '(faultOf(failure.error) === "request" ?'],
  "a long shared wait holds a new task": ["shared-wait.ts", "sinceMs + settings.maxWaitMs", "sinceMs + settings.waitForResetMs"],
  "another pi's reply wakes nobody": ["waiting.ts", "if (early) return", "if (false) return"],
  "the context outgrows the user's model": ["policy/models.ts", "return limits &&", "return false &&"],
  "a loan outlives its place on the list": ["policy/models.ts", "if (!isAllowed(fallback, scene))", "if (false)"],
  "a model that the user has left is asked again": ["plan.ts", "return [...own, ", "return [...own, ...scene.state.call.setbacks.map(({ model }) => model), "],
  "--model does not end a loan": ["machine.ts", "return chosen ?", "return false ?"],
  "a choice during a request is passed over": ["waiting.ts", "({ model }) => model !== now.selected", "() => true"],
  "a fallback comes first while offline": ["strategies/backoff.ts", "own?.unreachable &&", "false &&"],
  "a fallback that failed gets the credit": ["task-progress.ts", '=== "fallback" && !on_fallback', '=== "fallback" && false'],
  "the budget is not kept": ["scene.ts", "state.spentUsd >=", "0 >"],
  "the deadline is not kept": ["plan.ts", "settings.deadlineAtMs ??", ""],
  "a restart forgets the due step": ["saving.ts", "callHasEnded || stepIsNew", "false"],
};

const [name] = process.argv.slice(2);
if (name) {
  const [file, sound, faulty] = MUTANTS[name];
  registerHooks({
    load(url, context, next) {
      const loaded = next(url, context);
      if (!url.includes("/core/") || !url.endsWith(`/${file}`)) return loaded;
      if (!String(loaded.source).includes(sound)) throw new Error(`${file} no longer has: ${sound}`);
      return { ...loaded, source: String(loaded.source).replace(sound, faulty) };
    },
  });
  process.argv.splice(2, 1, STORIES);
  await import("./run.ts");
} else {
  for (const mutant of Object.keys(MUTANTS)) {
    const { stdout, stderr } = spawnSync(process.execPath, [import.meta.filename, mutant], { encoding: "utf8" });
    const breach = /^Invariant .{0,100}/m.exec(stdout)?.[0];
    console.log(`${mutant}: ${breach ?? `NOT FOUND ${stderr}`}`);
    if (!breach) process.exitCode = 1;
  }
}
