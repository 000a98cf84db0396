import { expect, test } from "vitest";
import { history, toEntries, toRecords } from "../support/history.ts";
import { ERRORS, recordsOf, session } from "../support/scripted-session.ts";
import {
  after,
  card,
  column,
  DAY,
  figure,
  follow,
  goTo,
  HOUR,
  link,
  MINUTE,
  NOW,
  paramsOf,
  SECOND,
  showing,
  shownFor,
  tasksListed,
  teamHistory,
  textsOf,
  totalOf,
  walkNumbers,
} from "./steps.ts";

const iso = (ms) => new Date(ms).toISOString();
const idOf = ({ records }) => records.tasks.at(-1).task_id;
const exhausted = (story, error = ERRORS.overloaded) =>
  story
    .fail(error, "native")
    .wait(2000)
    .fail(error, "native")
    .wait(4000)
    .fail(error, "native")
    .wait(8000)
    .fail(error, "exhausted")
    .end();

test("every number that is a link opens exactly the rows that it counted", { timeout: 900_000 }, async () => {
  // The second history adds compactions, HTTP-layer resends, and rules that stop a retry.
  const mixed = [teamHistory(), history({ tasks: 300, endMs: NOW - HOUR, days: 9 })];
  const page = await showing(toRecords(mixed.flatMap(toEntries)));
  const startsMidOutage = `since=${iso(NOW - 2 * DAY + 3 * HOUR)}&until=${iso(NOW - 2 * DAY + 5 * HOUR)}`;
  const { followed, wrong } = await walkNumbers(page, [
    ...["", "incidents", "errors", "models", "recovery", "rules"].map((path) => `#/${path}`),
    ...["", "models", "recovery", "rules"].flatMap((path) => [
      `#/${path}?${startsMidOutage}`,
      `#/${path}?since=all&model=glm&project=shop`,
    ]),
  ]);
  expect(wrong).toEqual([]);
  expect(followed).toBeGreaterThan(400);
});

test("an outage's range holds all 66 tasks that it killed, also the six that began before it", async () => {
  const startMs = NOW - 5 * HOUR;
  const early = Array.from({ length: 6 }, (_, index) =>
    session(startMs - 5 * MINUTE + index)
      .reply()
      .wait(6 * MINUTE),
  );
  const late = Array.from({ length: 60 }, (_, index) => session(startMs + index * 20 * SECOND));
  const range = `since=${iso(startMs)}&until=${iso(startMs + 30 * MINUTE)}`;
  const page = await showing(recordsOf(...[...early, ...late].map((story) => exhausted(story))), `?${range}`);

  expect(await shownFor(page, "Lost tasks").innerText()).toBe("66");
  await follow(page, shownFor(page, "Lost tasks"));
  expect(await totalOf(page)).toBe("66 tasks");
  await follow(page, link(page, "Next"));
  expect((await tasksListed(page)).slice(10).sort()).toEqual(early.map(idOf).sort());

  await goTo(page, `#/errors/${ERRORS.overloaded.fingerprint}?${range}`);
  const shown = await Promise.all(
    ["Errors", "Tasks hit", "Tasks lost"].map((name) => shownFor(page, name).innerText()),
  );
  expect(shown).toEqual(["264", "66", "66"]);
});

test("a bar opens its errors although their task began in an earlier bar", async () => {
  const story = session(NOW - 5 * HOUR)
    .reply()
    .wait(3 * HOUR)
    .fail(ERRORS.badKey)
    .end();
  const page = await showing(story.records, `?since=${iso(NOW - 5 * HOUR)}&until=${iso(NOW - HOUR)}`);
  const plot = page.locator(".u-over");
  const { width } = await plot.boundingBox();
  await after(page, () => plot.click({ position: { x: width * 0.76, y: 150 } }));
  expect([await totalOf(page), await tasksListed(page)]).toEqual(["1 attempt", [idOf(story)]]);
});

test("an error's links by model and to its recoveries keep a task that ended on another model, or failed later", async () => {
  const switched = session(NOW - HOUR)
    .fail(ERRORS.overloaded, "fallback")
    .use("other", "small")
    .reply()
    .end();
  const failedLater = session(NOW - 2 * HOUR)
    .fail(ERRORS.overloaded, "native")
    .reply()
    .fail(ERRORS.badKey)
    .end();
  const page = await showing(recordsOf(switched, failedLater), `errors/${ERRORS.overloaded.fingerprint}`);
  for (const number of [column(card(page, "By model"), "Tasks hit").getByRole("link"), shownFor(page, "Recovered")]) {
    expect(await number.innerText()).toBe("2");
    await follow(page, number);
    expect(await tasksListed(page)).toEqual([idOf(switched), idOf(failedLater)]);
    await after(page, () => page.goBack());
  }
});

test("a rule's recoveries open the tasks that it rescued, and no task in which its retry failed", async () => {
  const { eof, unavailable, badKey } = ERRORS;
  const failedLater = session(NOW - HOUR)
    .fail(eof, "marker")
    .reply()
    .fail(badKey)
    .end();
  const withPi = session(NOW - 2 * HOUR)
    .fail(eof, "marker")
    .fail(unavailable, "native")
    .reply()
    .end();
  const inVain = session(NOW - 3 * HOUR)
    .fail(eof, "marker")
    .fail(badKey)
    .end();
  const page = await showing(recordsOf(failedLater, withPi, inVain), "rules");
  const recoveries = column(page.getByRole("row", { name: eof.rule_id }), "Recoveries").getByRole("link");
  expect(await recoveries.innerText()).toBe("2");
  await follow(page, recoveries);
  expect(await tasksListed(page)).toEqual([idOf(failedLater), idOf(withPi)]);
});

test("the budget's links go by pi's own count, which leaves out what the HTTP layer resent", async () => {
  const { unavailable } = ERRORS;
  const resent = session(NOW - HOUR)
    .fail(unavailable, "provider")
    .fail(unavailable, "native")
    .reply()
    .end();
  const twice = session(NOW - 2 * HOUR)
    .fail(unavailable, "native")
    .fail(unavailable, "native")
    .reply()
    .end();
  const page = await showing(recordsOf(resent, twice), "rules");
  await follow(page, column(page.getByRole("row", { name: "maxRetries 1" }), "More tasks lost").getByRole("link"));
  expect(await tasksListed(page)).toEqual([idOf(twice)]);
});

test("from a task older than the range, errors like it open their group", async () => {
  const old = session(NOW - 40 * DAY)
    .fail(ERRORS.badKey)
    .end();
  const page = await showing(
    recordsOf(
      old,
      session(NOW - HOUR)
        .reply()
        .end(),
    ),
    `tasks/${idOf(old)}?model=another`,
  );
  await follow(page, link(page, "Errors like it"));
  expect(await textsOf(figure(page, "Errors"))).toEqual(["Errors 1"]);
});

test("looking at all time without filters drops every filter", async () => {
  const page = await showing(
    session(NOW - HOUR)
      .reply()
      .end().records,
    "tasks?since=1m&model=none&outcome=failed&rule=x",
  );
  await follow(page, link(page, "Look at all time, without filters"));
  expect([paramsOf(page), await totalOf(page)]).toEqual([{ since: "all" }, "1 task"]);
});

test("links that the first release made still open their tasks", async () => {
  const byRule = session(NOW - HOUR)
    .fail(ERRORS.eof, "marker")
    .reply()
    .end();
  const lost = exhausted(session(NOW - 2 * HOUR));
  const page = await showing(
    recordsOf(
      byRule,
      lost,
      session(NOW - 3 * HOUR)
        .reply()
        .end(),
    ),
  );
  for (const [query, story] of [
    ["rescued_by=marker", byRule],
    [`rule=${ERRORS.eof.rule_id}&trigger=marker&outcome=recovered`, byRule],
    [`fingerprint=${ERRORS.overloaded.fingerprint}&decision=exhausted&order=lost`, lost],
    ["since=2026-11-20T00%3A00%3A00.000Z&min_attempt_no=3&order=reported", lost],
  ]) {
    await goTo(page, `#/tasks?${query}`);
    expect([query, await tasksListed(page)]).toEqual([query, [idOf(story)]]);
  }
});
