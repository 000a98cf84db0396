import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { PacedWork } from "../../../collector/store/paced-work.ts";

beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

function workOf(lengthMs) {
  const starts = [];
  const work = new PacedWork(() => {
    starts.push(Date.now());
    return new Promise((resolve) => setTimeout(resolve, lengthMs));
  }, 1000);
  return { work, starts };
}

test("a steady flow of requests is served after a second, and then after four times the work's length", async () => {
  const { work, starts } = workOf(500);
  for (let round = 0; round < 70; round++) {
    work.request();
    await vi.advanceTimersByTimeAsync(100);
  }
  expect(starts).toEqual([1000, 3500, 6000]);
});

test("finishing does at once what was asked for, and nothing if nothing was", async () => {
  const { work, starts } = workOf(0);
  await work.finish();
  work.request();
  await Promise.all([work.finish(), vi.advanceTimersByTimeAsync(5000)]);
  expect(starts).toEqual([0]);
});
