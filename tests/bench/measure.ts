import { isolatedEnvironment } from "../../collector/demo/agent-folder.ts";
import { CLI, run } from "../support/process.ts";

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function timed(work) {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

/** The median of what each function returns. They take turns, so that a busy moment hits all alike; round 0 warms up. */
export async function interleaved(rounds, measures) {
  const results = measures.map(() => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [index, measure] of measures.entries()) results[index].push(await measure());
  }
  return results.map((values) => median(values.slice(1)));
}

const digits = (value) => (value >= 100 ? Math.round(value).toLocaleString("en-US") : value.toPrecision(3));

/** Prints one figure. A missed target makes the run exit with 1. */
export function report(what, value, unit, { atMost, atLeast, detail = "" } = {}) {
  const missed = value > atMost || value < atLeast;
  const target = (atMost !== undefined && `≤ ${atMost}`) || (atLeast !== undefined && `≥ ${atLeast}`) || "";
  const verdict = target && (missed ? "MISSED" : "met");
  console.log(what.padEnd(52), `${digits(value)} ${unit}`.padEnd(16), target.padEnd(7), verdict.padEnd(7), detail);
  if (missed) process.exitCode = 1;
}

export function compare(what, ours, baseline, unit, target) {
  report(what, ours / baseline, "×", { ...target, detail: `${digits(ours)} against ${digits(baseline)} ${unit}` });
}

/** Makes Node say its peak resident size as it exits. From /proc, as `maxRSS` is inherited from this larger process. */
export const SAY_PEAK = [
  "--import",
  'data:text/javascript,import fs from "node:fs";process.on("exit",()=>console.error(/VmHWM.*/.exec(fs.readFileSync("/proc/self/status"))[0]))',
];
export const peakMb = (output) => Math.max(...output.match(/(?<=VmHWM:\s+)\d+/g)) / 1024;

export async function node(args, folder, env = {}) {
  const result = await run(process.execPath, args, { cwd: folder, env: { ...isolatedEnvironment(folder), ...env } });
  if (result.code !== 0) throw new Error(`${args.join(" ")} exited with ${result.code}: ${result.stderr}`);
  return result;
}

export const cli = (args, folder) => node([CLI, ...args], folder);
