// A story is all that happens to a user's processes in one night, as plain data. fast-check draws it, and shrinks it.
import * as fc from "fast-check";
import { RECOMMENDED } from "../../core/config/settings.ts";

export const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
export const FOR_GOOD = 1000 * HOUR;

export const [OWN, SIBLING, SECOND_MODEL, THIRD_MODEL] = ["a/main", "a/small", "b/other", "c/third"];
/** A virtual model. Its router asks `OWN`, and fails over to the other provider on pi's retries. */
export const ROUTER = "r/auto";

const weighted = (...choices) =>
  fc.oneof(...choices.map(([weight, value]) => ({ weight, arbitrary: value?.generate ? value : fc.constant(value) })));
const seconds = (min, max) => fc.integer({ min, max }).map((count) => count * SECOND);
const record = (fields) => fc.record(fields, { noNullPrototype: true });

const startMs = weighted([5, 0], [4, seconds(1, 40)], [1, seconds(41, 3600)]);
const brief = weighted([4, seconds(1, 30)], [4, seconds(31, 300)], [1, seconds(301, 5400)]);
const long = weighted([2, seconds(1, 130)], [4, seconds(131, 1800)], [3, seconds(1801, 7 * 3600)]);
const fault = (kind, lengthMs, more = {}) => record({ kind: fc.constant(kind), startMs, lengthMs, ...more });
const forGood = fc.constant(FOR_GOOD);

const faults = weighted(
  [8, fault("outage", brief)],
  [3, fault("throttle", brief, { hint: fc.boolean() })],
  [8, fault("cap", long, { reset: fc.constantFrom("true", "rounded", "none", "too early", "too late", "days late") })],
  [1, fault("weekly cap", forGood)],
  [1, fault("dead key", forGood)],
  [1, fault("empty balance", forGood)],
  [1, fault("filter", forGood)],
  [1, fault("bad request", forGood)],
  [1, fault("bare 400", brief)],
  [1, fault("cut", brief)],
  [1, fault("empty", brief)],
  [1, fault("refused", forGood, { fixable: fc.boolean() })],
);

const provider = (minFaults) =>
  record({
    faults: fc.array(faults, { minLength: minFaults, maxLength: 2 }),
    contextWindow: fc.constantFrom(200_000, 64_000, 1_000_000),
    /** It overflows sooner than its catalogue says. */
    overstatesWindow: weighted([6, false], [1, true]),
    usdPerMillion: fc.constantFrom(3, 0, 60),
  });

const tasks = fc.array(
  record({
    pauseMs: weighted([4, 0], [3, seconds(1, 30)], [1, seconds(31, 7200)]),
    calls: weighted([3, 1], [4, fc.integer({ min: 2, max: 6 })]),
    tokensPerCall: weighted([4, 1000], [2, 12_000], [2, 40_000]),
  }),
  { minLength: 1, maxLength: 3 },
);

const fallbackModels = fc.shuffledSubarray([SECOND_MODEL, THIRD_MODEL, SIBLING, ROUTER], { maxLength: 3 });
const fallbacks = weighted([2, []], [3, [SECOND_MODEL]], [3, fallbackModels]);

const action = (type, more = {}) =>
  record({
    type: fc.constant(type),
    atMs: weighted([3, seconds(0, 60)], [2, seconds(61, 3600)]).map((ms) => ms + 137),
    ...more,
  });
const actions = fc.oneof(
  action("esc"),
  action("prompt"),
  action("model", { model: fc.constantFrom(THIRD_MODEL, SECOND_MODEL, OWN) }),
  action("list", { fallbackModels: fallbacks }),
  action("kill", { forMs: seconds(1, 3600), withModel: weighted([3, false], [1, true]) }),
  action("lid", { forMs: seconds(30, 8 * 3600) }),
);

/** The user acts on the first process. Settings and the lid are the whole machine's. */
export const stories = fc.noBias(
  record({
    providers: record({ a: provider(1), b: provider(0), c: provider(0) }),
    offline: weighted([9, null], [1, record({ startMs, lengthMs: brief })]),
    model: weighted([8, OWN], [1, ROUTER]),
    processes: weighted(
      [14, fc.tuple(tasks)],
      [5, fc.array(tasks, { minLength: 2, maxLength: 3 })],
      [1, fc.array(tasks, { minLength: 4, maxLength: 8 })],
    ),
    maxRetries: weighted([8, 3], [1, 1], [1, 10]),
    fallbackModels: fallbacks,
    recoveryBudgetUsd: weighted([4, RECOMMENDED.recoveryBudgetUsd], [1, 1]),
    deadlineMs: weighted([9, null], [1, seconds(5, 7200)]),
    actions: weighted([3, []], [2, fc.array(actions, { minLength: 1, maxLength: 3 })]),
    seed: fc.nat(),
  }),
);
