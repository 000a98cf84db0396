// Checks the invariants on many stories, and adds up how each setup did: npm run simulate -- [stories] [first seed]
// A breach is shrunk to a short story, which `npm run simulate -- '<story as JSON>'` tells again.
import * as fc from "fast-check";
import { Breach, check } from "./check.ts";
import { sum } from "./log.ts";
import { stories } from "./stories.ts";
import { World } from "./world.ts";

const STORIES_PER_SEED = 10_000;
const COMPARED_SETUPS = ["pi alone", "pi with 10 retries", "defaults", "auto"];

function tell(story, setup) {
  const lines = new World(story, setup)
    .play()
    .flatMap(({ requests, tasks }, process) => [
      ...requests.map(({ atMs, model, summary, answer }) => [
        atMs,
        process,
        `${model}${summary ? " summary" : ""}: ${answer.fault?.kind ?? answer.status ?? "ok"}`,
      ]),
      ...tasks.map(({ end, outcome, lastStep }) => [
        end.atMs,
        process,
        `${outcome} ${(outcome === "lost" && lastStep?.why) || ""}`,
      ]),
    ]);
  console.log(`-- ${setup}`);
  for (const [atMs, process, what] of lines.sort(([a], [b]) => a - b)) {
    console.log(`${(atMs / 1000).toFixed(1).padStart(9)} s  pi ${process}  ${what}`);
  }
}

function replay(story) {
  console.log(JSON.stringify(story));
  try {
    check(story);
    tell(story, "auto");
  } catch (error) {
    if (!(error instanceof Breach)) throw error;
    console.log(error.message);
    for (const setup of error.setups) tell(story, setup);
    process.exitCode = 1;
  }
}

async function simulate(count, firstSeed) {
  const totals = Object.fromEntries(
    COMPARED_SETUPS.map((setup) => [setup, { tasks: 0, finished: 0, requests: 0, usd: 0 }]),
  );
  const excused = { luck: 0, outgrown: 0 };
  let shortestBreach: object;
  function addUp(story) {
    const { play, excuses } = check(story);
    for (const excuse of excuses) excused[excuse]++;
    for (const [setup, total] of Object.entries(totals)) {
      for (const { tasks, requests } of play(setup)) {
        total.tasks += sum(tasks, ({ outcome }) => Number(outcome !== "killed"));
        total.finished += sum(tasks, ({ outcome }) => Number(outcome === "finished"));
        total.requests += requests.length;
        total.usd += sum(requests, ({ answer }) => answer.costUsd);
      }
    }
  }
  const keepsInvariants = fc.property(stories, (story) => {
    try {
      addUp(story);
    } catch (error) {
      shortestBreach = story;
      throw error;
    }
  });

  for (let done = 0; done < count; done += STORIES_PER_SEED) {
    const seed = firstSeed + done / STORIES_PER_SEED;
    await fc.assert(keepsInvariants, { seed, numRuns: Math.min(STORIES_PER_SEED, count - done) }).catch((error) => {
      console.log(`Seed ${seed}: ${error.message.split("\n")[0]}`);
    });
    if (shortestBreach) return replay(shortestBreach);
  }
  console.log(`${count} stories keep every invariant. Losses that were excused:`, excused);
  console.table(totals);
}

const [first = "1000000", firstSeed = "1"] = process.argv.slice(2);
if (first.startsWith("{")) replay(JSON.parse(first));
else await simulate(Number(first), Number(firstSeed));
