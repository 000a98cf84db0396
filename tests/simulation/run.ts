// Checks the invariants on many stories, and adds up how each setup did: node run.ts [stories] [first seed]
// A breach is shrunk to a short story, which `node run.ts '<story as JSON>'` plays again.
import * as fc from "fast-check";
import { COMPARED_SETUPS, check, tell } from "./invariants.ts";
import { stories } from "./stories.ts";

const BATCH = 10_000;

function show(story) {
  console.log(JSON.stringify(story));
  try {
    check(story);
  } catch (error) {
    console.log(error.message.startsWith("Invariant") ? error.message : error.stack);
    const setups = [
      /(?:which )(.*) finishes/.exec(error.message)?.[1] ?? [],
      /defaults/.test(error.message) ? "defaults" : "auto",
    ];
    for (const setup of setups.flat()) console.log([`-- ${setup}`, ...tell(story, setup).slice(-22)].join("\n"));
    process.exit(1);
  }
}

const [first = "1000000", firstSeed = "1"] = process.argv.slice(2);
if (first.startsWith("{")) show(JSON.parse(first));
else {
  const totals = Object.fromEntries(
    COMPARED_SETUPS.map((setup) => [setup, { tasks: 0, finished: 0, requests: 0, usd: 0 }]),
  );
  const excused = { luck: 0, outgrown: 0 };
  let shortestBreach: object;
  const keepsInvariants = fc.property(stories, (story) => {
    const known = shortestBreach;
    shortestBreach = story;
    const { play, excuses } = check(story);
    shortestBreach = known;
    for (const excuse of excuses) excused[excuse]++;
    for (const [setup, total] of Object.entries(totals)) {
      for (const { tasks, requests, costUsd } of play(setup)) {
        total.tasks += tasks.filter(({ outcome }) => outcome !== "killed").length;
        total.finished += tasks.filter(({ outcome }) => outcome === "finished").length;
        total.requests += requests.length;
        total.usd += costUsd;
      }
    }
  });
  for (let done = 0; done < Number(first); done += BATCH) {
    const seed = Number(firstSeed) + done / BATCH;
    await fc.assert(keepsInvariants, { seed, numRuns: Math.min(BATCH, first - done) }).catch((error) => {
      console.log(`Seed ${seed}: ${error.message.split("\n")[0]}`);
      show(shortestBreach);
    });
  }
  console.log(`${first} stories keep every invariant. Losses that were excused:`, excused);
  console.table(totals);
}
