import { expect, test } from "vitest";
import { MINUTE_MS } from "../../../core/common/time.ts";
import { COLD_CACHE, cacheAfter, cacheMissCost, cacheRefreshed } from "../../../core/recording/prompt-cache.ts";

/** Dollars for the whole prompt of these tests, uncached and cached. */
const PRICES = { dear: [10, 1], cheap: [2, 0.5] };
const TOKENS = 1_000_000;

function reply(model, minute, { read = false, ...more } = {}) {
  const [input, cacheRead] = read ? [0, TOKENS] : [TOKENS, 0];
  const cost = read ? { cacheRead: PRICES[model][1] } : { input: PRICES[model][0] };
  const usage = { input, cacheRead, cost: { ...cost, total: 1 }, ...more };
  return { provider: "p", model, timestamp: minute * MINUTE_MS, stopReason: "stop", usage };
}
const warm = (model, minute, more = {}) => reply(model, minute, { read: true, ...more });
const error = (minute) => ({ provider: "p", model: "dear", timestamp: minute * MINUTE_MS, stopReason: "error" });

function missesOf(...steps) {
  let cache = COLD_CACHE;
  return steps.flatMap((step) => {
    const usd = step.refreshAt ? null : cacheMissCost(cache, step);
    cache = step.refreshAt ? cacheRefreshed(cache, step.refreshAt * MINUTE_MS) : cacheAfter(cache, step);
    return usd === null ? [] : Number(usd.toFixed(6));
  });
}

test.each([
  ["a wait that outlasts a warm cache", [warm("dear", 0), error(1), reply("dear", 20)], [9]],
  ["a retry that still finds it", [warm("dear", 0), error(1), warm("dear", 2)], [0]],
  ["a cache that idleness lost before the error", [warm("dear", 0), error(6), reply("dear", 7)], []],
  ["a cache that pi kept warm until the error", [warm("dear", 0), { refreshAt: 4 }, error(8), reply("dear", 20)], [9]],
  ["a cache that was written for an hour", [warm("dear", 0, { cacheWrite1h: 1 }), error(30), reply("dear", 99)], [9]],
  ["a model that has no cache", [reply("dear", 0), error(1), reply("dear", 20)], []],
  ["a change of model with no error", [warm("dear", 0), reply("cheap", 1), reply("dear", 2)], []],
  ["a switch, at the usual share of the new model's price", [warm("dear", 0), error(1), reply("cheap", 2)], [1.8]],
  ["a switch, at its known price", [warm("cheap", 0), warm("dear", 1), error(2), reply("cheap", 3)], [1.5]],
  [
    "the return from a fallback, once",
    [warm("dear", 0), error(1), reply("cheap", 2), warm("cheap", 6), reply("dear", 9), reply("dear", 10)],
    [1.8, 9],
  ],
  ["a return after the user was away", [warm("dear", 0), error(1), reply("cheap", 2), reply("dear", 60)], [1.8]],
])("what an error costs in cache misses: %s", (_case, steps, expected) => {
  expect(missesOf(...steps)).toEqual(expected);
});
