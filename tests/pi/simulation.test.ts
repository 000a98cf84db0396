// The simulation is only as good as its model of pi, so a sample of stories is played on both.
import * as fc from "fast-check";
import { beforeEach, expect, test, vi } from "vitest";
import { playOnRealPi } from "../simulation/real-pi.ts";
import { MINUTE, stories } from "../simulation/stories.ts";
import { World } from "../simulation/world.ts";

const SAMPLES = { auto: 50, defaults: 8, "pi alone": 8 };

beforeEach(() => {
  vi.stubEnv("PI_OFFLINE", "1");
  vi.spyOn(Math, "random").mockReturnValue(0.5);
  vi.spyOn(process.stderr, "write").mockReturnValue(true);
  return () => {
    vi.unstubAllEnvs();
    vi.restoreAllMocks();
  };
});

/** Restarts, a second process and fixes have tests of their own on real pi. */
const forOneSession = (story) => ({
  ...story,
  seed: 0,
  processes: story.processes.slice(0, 1),
  actions: story.actions.filter(({ type }) => ["esc", "model", "list"].includes(type)),
});
const simulated = (story, setup) => new World(story, setup).play()[0].requests;

function isWorthPlaying(story, setup) {
  const requests = simulated(story, setup);
  const faults = requests.flatMap(({ answer }) => answer.fault?.kind ?? []);
  return faults.length > 0 && !faults.includes("refused") && requests.at(-1).atMs < 35 * MINUTE;
}

const drawn = (await fc.sample(stories, { seed: 20, numRuns: 400 })).map(forOneSession);
const sampled = Object.entries(SAMPLES).flatMap(([setup, count]) =>
  drawn
    .filter((story) => isWorthPlaying(story, setup))
    .slice(0, count)
    .map((story, index) => [index, setup, story]),
);

test("the sample is whole", () => {
  expect(sampled).toHaveLength(66);
});

test.each(sampled)("story %i gives the same requests on real pi, with %s", async (_index, setup, story) => {
  const line = ({ atMs, model, summary }) => `${Math.round(atMs / 1000)} s ${model}${summary ? " summary" : ""}`;
  const real = await playOnRealPi(story, setup);
  expect(real.map(line), JSON.stringify(story)).toEqual(simulated(story, setup).map(line));
});
