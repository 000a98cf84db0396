// What recovery did and spent, children, limits, and who is waiting. Each story has a project of its own.
import { expect, test } from "vitest";
import { isoTime } from "../../core/common/time.ts";
import { toEntries } from "../support/history.ts";
import { limitHistory } from "../support/limit-history.ts";
import { ERRORS, recordsOf, session } from "../support/scripted-session.ts";
import {
  card,
  column,
  fact,
  figure,
  follow,
  HOUR,
  link,
  MINUTE,
  NOW,
  sharedDashboard,
  shownFor,
  tasksListed,
  textsOf,
  totalOf,
  walkNumbers,
} from "./steps.ts";

const taskOf = (story) => story.records.tasks.at(-1);
const CAP = { provider: "acme", model: "large", reason: "quota" };
const storyIn = (project, hoursAgo) => session(NOW - hoursAgo * HOUR, { project });

function planning(story, retry) {
  story.recorder.expectRetry(retry);
  return story;
}

function childOf(parent, story) {
  const { task_id } = taskOf(parent);
  Object.assign(story.entries.at(-1).record, { parent_task_id: task_id, root_task_id: task_id });
  return story;
}

/** The collector judges by its own clock who is waiting. */
function waiting(host, status) {
  const story = session(Date.now() - MINUTE, { project: "waits", host });
  const until = { waiting_until: isoTime(Date.now() + 3 * HOUR), alive_until: isoTime(Date.now() + HOUR) };
  story.recorder.reportStatus(story.nowMs, {
    ...until,
    provider: "acme",
    model: "large",
    waiting_for: "quota",
    ...status,
  });
  return story;
}

const onFallback = storyIn("recovery", 1)
  .fail(ERRORS.cap, "fallback")
  .use("other", "dear")
  .reply({ cost_usd: 4 })
  .reply({ cost_usd: 2.5 })
  .end();
const fixed = planning(storyIn("recovery", 2).fail(ERRORS.overflow), { trigger: "fix", fix: "image" }).reply().end();
const probed = storyIn("recovery", 3);
for (const waitMs of [MINUTE, 2 * MINUTE])
  planning(probed.fail(ERRORS.cap, "recovery"), { trigger: "recovery", waitReason: "probe" }).wait(waitMs);
probed.reply().end();
const shared = storyIn("recovery", 4);
shared.recorder.addDelay({ kind: "shared wait", startedAtMs: shared.nowMs, durationMs: 40_000, cause: CAP });
shared.wait(40_000).reply().end();

const parent = storyIn("family", 5).reply().wait(MINUTE).reply().end();
const children = [
  childOf(parent, storyIn("family", 4.999).reply().end()),
  childOf(parent, storyIn("family", 4.998).fail(ERRORS.badKey).end()),
];
const waiters = [
  waiting("sharer", { wait_reason: "shared" }),
  waiting("killed", { wait_reason: "reset", alive_until: isoTime(Date.now() - 1000) }),
];

const subscriber = { entries: toEntries(limitHistory(NOW - 30 * HOUR)) };

const show = sharedDashboard(() =>
  recordsOf(onFallback, fixed, probed, shared, parent, ...children, ...waiters, subscriber),
);
const showTask = (story, options) => show(`tasks/${taskOf(story).task_id}`, options);
const rowsOf = (page, name) => textsOf(card(page, name).locator("tbody tr"));
const stepsOf = (page) => textsOf(page.locator(".step:not(.scale) > :first-child"));

test("what recovery spent on a fallback is on the overview, the recovery page and the task", async () => {
  const page = await show("?project=recovery");
  expect(await shownFor(page, "Recovery spent").innerText()).toBe("$6.50");
  await follow(page, link(page, "Recovery"));
  const paid = card(page, "Where recovery spent most");
  expect([await tasksListed(paid), await textsOf(column(paid, "Recovery spent"))]).toEqual([
    [taskOf(onFallback).task_id],
    ["$6.50"],
  ]);
  await follow(page, paid.locator("td.name > a"));
  expect(await fact(page, "Recovery spent").innerText()).toBe("$6.50");
});

test("the recovery page counts fixes, probes and shared waits, and each number opens its rows", async () => {
  const page = await show("recovery?project=recovery");
  expect(await shownFor(page, "Rescued by a fix").innerText()).toBe("1");
  expect(await rowsOf(page, "Fixes")).toEqual(["An image 1 1 100.0%"]);
  expect(await rowsOf(page, "Waits and probes")).toEqual(
    expect.arrayContaining([
      "Waited, then probed the cap 2 1 50.0% 3 min 0 s",
      "Shared another pi's wait 1 1 100.0% 40.0 s",
    ]),
  );
  const { followed, wrong } = await walkNumbers(page, ["#/recovery?project=recovery", "#/recovery?model=large"]);
  expect([wrong, followed > 20]).toEqual([[], true]);
});

test.each([
  ["a fix", fixed, ["Call 1, attempt 2 ± fix of an image"]],
  ["probes", probed, ["Waited, then probed the cap", "Call 1, attempt 3 » recovery"]],
  ["a shared wait, once", shared, ["Blocked by quota", "Shared another pi's wait", "Call 1"]],
])("a task's timeline shows %s", async (_, story, lastSteps) => {
  expect((await stepsOf(await showTask(story))).slice(-lastSteps.length)).toEqual(lastSteps);
});

test("a parent lists its children, and a child leads to its parent", async () => {
  const page = await show("?project=family");
  await follow(page, link(figure(page, "Lost tasks").getByText("started by another"), "2"));
  expect(await totalOf(page)).toBe("2 tasks");
  await follow(page, page.locator("td.name > a").first());
  await follow(page, link(page, "Its parent task"));
  expect(await textsOf(column(card(page, "Child tasks"), "Outcome"))).toEqual(["✓ ok", "✕ failed"]);
});

test("a task that shares a wait is waiting, and one whose pi is gone is not", async () => {
  const page = await show("tasks?project=waits", { now: Date.now() });
  const strip = card(page, "Now");
  await strip.waitFor();
  expect(await textsOf(strip.getByRole("listitem"))).toEqual([
    expect.stringMatching(/^waits on sharer shares another pi's wait for acme\/large \(quota\) until /),
  ]);
  expect((await textsOf(column(page, "Outcome"))).sort()).toEqual(["waiting", "… unfinished"]);
  expect(await tasksListed(await show("tasks?waiting=1", { now: Date.now() }))).toEqual([taskOf(waiters[0]).task_id]);

  await follow(page, link(strip, "waits on sharer"));
  expect((await stepsOf(page)).at(-1)).toMatch(/^Waiting until /);
  const gone = await showTask(waiters[1], { now: Date.now() });
  expect(await gone.locator("main").innerText()).not.toMatch(/Waiting until|Leave pi running/);
});

test("the limits page says how often a window filled, how long that blocked, and who used it", async () => {
  const page = await show("limits");
  expect(await rowsOf(page, "Windows")).toContainEqual(
    expect.stringMatching(/^5-hour limit anthropic 25.0% 1 h( \d min)? ago 17:00 CET in [34] h.* 100.0% 2 1 h 30 min$/),
  );
  expect(await rowsOf(page, "Use by project")).toEqual([
    "shop anthropic 75.0% 2 2,000 $3.00",
    "docs anthropic 25.0% 1 1,000 $1.00",
  ]);
});
