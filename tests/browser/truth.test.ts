// Nothing that a page says is false, or contradicts what stands beside it. Each story has a project of its own.
import { expect, test } from "vitest";
import { settled } from "../support/browser.ts";
import { ERRORS, recordsOf, session } from "../support/scripted-session.ts";
import {
  CLIPBOARD,
  card,
  chooseRange,
  column,
  copyLink,
  DAY,
  fact,
  figure,
  follow,
  HOUR,
  link,
  MINUTE,
  NOW,
  nav,
  open,
  paramsOf,
  sharedDashboard,
  showing,
  shownFor,
  textsOf,
} from "./steps.ts";

const MONDAY = Date.parse("2026-11-15T23:00:00Z");
const CAPPED_AT = Date.now() - 2 * MINUTE;
const good = (atMs, labels) => session(atMs, labels).reply().end();
const lost = (atMs, labels) => session(atMs, labels).fail(ERRORS.badKey).end();

/** A task every 20 minutes, of which every nth is lost. */
const steadyWork = (fromMs, toMs, nth) =>
  Array.from({ length: (toMs - fromMs) / (20 * MINUTE) }, (_, index) =>
    (index % nth === 0 ? lost : good)(fromMs + index * 20 * MINUTE + MINUTE, { project: "steady" }),
  );

const STORIES = {
  cappedForThreeHours: session(NOW - MINUTE, { project: "capped" })
    .fail(ERRORS.cap, "stopped_by_rule", { resets_at: new Date(NOW + 179 * MINUTE + 20_000).toISOString() })
    .end(),
  resumed: session(NOW - 2 * HOUR, { project: "resumed" })
    .fail(ERRORS.overloaded, "exhausted")
    .end()
    .wait(MINUTE)
    .reply()
    .end(),
  carriedOn: session(NOW - HOUR, { project: "carried-on" })
    .fail(ERRORS.overloaded, "recovery")
    .wait(MINUTE)
    .reply()
    .end(),
};

/** Five sessions that each get a reply, and then run out of retries on this error. */
function struckBy(error, atMs, labels) {
  return Array.from({ length: 5 }, (_, index) => {
    const story = session(atMs + index * 1000, labels)
      .use(labels.project, "large")
      .reply();
    for (let tries = 0; tries < 3; tries++) story.fail(error, "native").wait(2000);
    return story.fail(error, "exhausted").end();
  });
}

/** The user types "continue" every few seconds through an outage of four minutes. */
function resumedAgainAndAgain() {
  const story = session(NOW - 3 * HOUR, { project: "impatient" });
  for (let prompts = 0; prompts < 12; prompts++) {
    for (const waitMs of [2000, 4000, 8000]) story.fail(ERRORS.overloaded, "native").wait(waitMs);
    story.fail(ERRORS.overloaded, "exhausted").end().wait(2000);
  }
  return story.reply().end();
}

/** It begins before the range that the test opens, and fails in it. */
const longTask = session(NOW - 5 * HOUR, { project: "long" })
  .reply()
  .wait(2 * HOUR);
for (const next of ["native", "native", "native", "exhausted"]) longTask.fail(ERRORS.overloaded, next).wait(2000);

const show = sharedDashboard(() =>
  recordsOf(
    // The collector judges by its own clock whether an incident is over.
    ...[0, 1, 2].map((index) =>
      session(CAPPED_AT + index, { project: "cap-under-way" })
        .use("zenith", "large")
        .fail(ERRORS.cap, "stopped_by_rule", { retry_after_ms: 3 * HOUR })
        .end(),
    ),
    ...Object.values(STORIES),
    resumedAgainAndAgain(),
    session(NOW - HOUR, { project: "calm", host: "asleep" }).failUntil(ERRORS.cap, NOW + HOUR),
    longTask.end().wait(MINUTE).reply().end(),
    session(NOW - HOUR, { project: "long" }).failToStart(ERRORS.badKey),
    // Fewer tasks are lost this week so far than in all of the last, but a larger share.
    ...steadyWork(MONDAY - 7 * DAY, MONDAY, 6),
    ...steadyWork(MONDAY, NOW, 4),
    ...steadyWork(NOW + HOUR, NOW + DAY, 2),
    ...struckBy(ERRORS.overloaded, NOW - DAY, { project: "imported", source: "import", host: null }),
    lost(Date.parse("2026-09-10T10:00Z"), { project: "calm" }),
    good(NOW - HOUR, { project: "calm" }),
  ),
);
const showTask = (story) => show(`tasks/${story.records.tasks.at(-1).task_id}`);

test("a week under way is set against as much of the last, and the overview and the models agree on the rate", async () => {
  const page = await show("?project=steady", CLIPBOARD);
  await chooseRange(page, "This week");
  await page.goto(await copyLink(page));
  await page.getByText("of 327 finished tasks").waitFor();
  expect(await page.locator(".page-heading .muted").innerText()).toMatch(
    /^Compared with Nov 9, 00:00 – Nov 13, 13:0\d$/,
  );
  const change = figure(page, "Lost tasks").locator(".change");
  expect([await textsOf(figure(page, "Lost tasks")), await change.getAttribute("data-tone")]).toEqual([
    ["Lost tasks 82 25.1% of 327 finished tasks ↑ up 49% from 16.8%"],
    "failed",
  ]);
  await follow(page, nav(page, "Models"));
  expect(await textsOf(page.locator('[data-heading="Task failure rate"] .change'))).toEqual(["↑ up 49%"]);
});

test.each([
  ["This month", "2026-09-30T18:30:00.000Z"],
  ["This week", "2026-11-08T18:30:00.000Z"],
])("a link to %s from Kolkata shows the same in Los Angeles a week later", async (name, startBefore) => {
  const page = await show("?project=steady", { ...CLIPBOARD, timezoneId: "Asia/Kolkata" });
  await chooseRange(page, name);
  const url = await copyLink(page);
  await page.goto(url);
  await page.reload();
  await settled(page);
  const later = await open(url, { timezoneId: "America/Los_Angeles", now: NOW + 7 * DAY });
  await settled(later);
  const headline = (of) => textsOf(of.locator(".figures.large .figure"));
  expect(await headline(later)).toEqual(await headline(page));
  expect(paramsOf(later)).toMatchObject({
    until: expect.stringMatching(/^2026-11-20T12:0/),
    before: expect.stringMatching(`^${startBefore}..2026-1[01]-\\d\\dT12:0`),
  });

  await chooseRange(later, "Last 24 hours");
  expect(paramsOf(later)).toEqual({ project: "steady", since: "24h" });
});

test("where a task only waits and none was lost, it names the range with nothing to change, and leads to the rest", async () => {
  const page = await show("?project=calm");
  const best = card(page, "Best change");
  expect(await best.innerText()).toContain("Last 7 days: no task was lost");
  await follow(page, link(best, "Look at all time, without filters"));
  expect(paramsOf(page)).toEqual({ since: "all" });
});

test("a reset 2 h 59 min away is not in 2 hours", async () => {
  expect(await fact(await showTask(STORIES.cappedForThreeHours), "Resets at").innerText()).toMatch(/in 2 h 59 min/);
});

test("what recovery did does not contradict how pi reads the error", async () => {
  const page = await showTask(STORIES.carriedOn);
  expect(await page.locator(".evidence summary").innerText()).toMatch(
    /^Recovery tried again: pi classes this error as retryable; rule /,
  );
});

test("a session dated in the future moves neither the opening range nor its figures", async () => {
  const now = Date.now();
  const page = await showing(recordsOf(lost(now - 60 * DAY), good(now + 400 * DAY)), "", { now });
  expect(await figure(page, "Lost tasks").innerText()).toContain("100.0% of 1 finished task");
  expect(await page.locator(".freshness").innerText()).toBe("Newest data 60 days ago");
  await chooseRange(page, "Last 7 days");
  await page.getByText("No tasks in this range.").waitFor();
  await chooseRange(page, "All time");
  expect(await figure(page, "Lost tasks").innerText()).toContain("50.0% of 2 finished tasks");
});

test("a cap that is under way has lasted until now, and names its reset", async () => {
  const page = await show("incidents?project=cap-under-way", { now: Date.now() });
  await follow(page, link(card(page, "1 incident"), "zenith cap"));
  expect(await textsOf(figure(page, "So far"))).toEqual([
    expect.stringMatching(/^So far \d+ min \d+ s resets at .*, in 2 h \d+ min$/),
  ]);
});

test("an imported incident claims no number of machines", async () => {
  const page = await show("incidents?project=imported");
  expect(await textsOf(column(page, "Machines"))).toEqual(["–"]);
  await follow(page, page.locator("td.name > a"));
  expect(await textsOf(figure(page, "Tasks hit"))).toEqual(["Tasks hit 5"]);
});

test("the best change speaks of the same lost tasks as the figure beside it", async () => {
  const page = await show("?project=long&since=4h");
  expect(await shownFor(page, "Lost tasks").innerText()).toBe("2");
  expect(await card(page, "Best change").innerText()).toContain("1 of 2 failed tasks");
});

test("a change that needs fewer requests says that it saves them", async () => {
  const page = await show("?project=impatient");
  expect(await figure(page, "Requests saved").locator(".value").innerText()).toMatch(/^[1-9]\d*$/);
});

test("a failed task whose session has since ended well leads there, and does not ask to be run again", async () => {
  const [failed, later] = STORIES.resumed.records.tasks;
  const page = await show(`tasks/${failed.task_id}`);
  expect(await card(page, "How it ended").innerText()).not.toMatch(/Run it again|pi-retrace resume/);
  await follow(page, link(page, "A later task"));
  expect(await fact(page, "Task id").innerText()).toBe(later.task_id);
});
