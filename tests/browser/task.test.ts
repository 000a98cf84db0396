import { join } from "node:path";
import { expect, test } from "vitest";
import { settled } from "../support/browser.ts";
import { diagnose } from "../support/history.ts";
import { machine } from "../support/machine.ts";
import { write } from "../support/process.ts";
import { ERRORS, recordsOf, session } from "../support/scripted-session.ts";
import { error, sessionEntries, toText, user } from "../support/session-file.ts";
import { card, column, fact, follow, goTo, HOUR, link, MINUTE, NOW, open, showing, textsOf, totalOf } from "./steps.ts";

const showingTask = (story, options) => showing(story.records, `tasks/${story.records.tasks.at(-1).task_id}`, options);
const stepsOf = (page) => textsOf(page.locator(".step:not(.scale) > :first-child"));

test("a lost task leads with its cause, reset, advice, end, session, the command to resume it and its CI run", async () => {
  const labels = { session_id: "0199-abc", ci_run_id: "4711", ci_run_url: "https://ci.example.com/runs/4711" };
  const story = session(NOW - HOUR, labels)
    .reply()
    .fail(ERRORS.cap, "stopped_by_rule", { resets_at: "2026-11-20T15:30:00.000Z" })
    .end();
  const page = await showingTask(story);
  const ending = page.locator("main > .card").first();
  expect(await ending.locator(".lead").innerText()).toMatch(/failed\s+acme\/large failed with a usage cap/);
  expect(await ending.innerText()).toMatch(/What to do: .*reset/);
  expect(await fact(page, "Resets at").innerText()).toMatch(/^16:30 CET, in 3 h 30 min/);
  expect(await fact(page, "Ended").innerText()).toBe("Nov 20, 12:00:02");
  expect(await ending.locator(".snippet pre").innerText()).toBe(
    `pi-retrace resume ${story.records.tasks.at(-1).task_id}`,
  );
  expect(await link(ending, "4711").getAttribute("href")).toBe(labels.ci_run_url);
  await follow(page, link(ending, "0199-abc"));
  expect(await totalOf(page)).toBe("1 task");
});

test("a CI run's address that is no web address is not a link", async () => {
  const page = await showingTask(
    session(NOW - HOUR, { ci_run_id: "7", ci_run_url: "javascript:alert(1)" })
      .reply()
      .end(),
  );
  expect([await fact(page, "CI run").innerText(), await fact(page, "CI run").locator("a").count()]).toEqual(["7", 0]);
});

test("the waterfall shows the episode, recovery's wait and the fallback", async () => {
  const { overloaded } = ERRORS;
  const story = session(NOW - HOUR)
    .fail(overloaded, "native")
    .wait(2000)
    .fail(overloaded, "recovery")
    .wait(MINUTE)
    .fail(overloaded, "fallback");
  const page = await showingTask(story.use("other", "small").reply().end());
  expect(await stepsOf(page)).toEqual([
    "Blocked by overloaded",
    "Call 1, attempt 1",
    "Backed off",
    "Call 1, attempt 2 ↻ pi's retry 1 of 3",
    "Recovery waited",
    "Call 1, attempt 3 » recovery",
    "Call 1, attempt 4 → fallback to other/small",
  ]);
  expect(await textsOf(page.locator(".step:is(.episode, .wait) .length"))).toEqual(["1 min 5 s", "2.0 s", "1 min 0 s"]);
});

test("a task that carries on an earlier one's episode says so, and links to it", async () => {
  const page = await showingTask(
    session(NOW - HOUR)
      .fail(ERRORS.badKey)
      .end()
      .wait(5 * MINUTE)
      .reply()
      .end(),
  );
  expect(await page.locator(".episode").innerText()).toContain("1 manual resume · 5 min 0 s idle");
  await follow(page, link(page, "It began in an earlier task"));
  expect(await card(page, "How it ended").innerText()).toContain("a refused credential");
});

test("a long task can show its failures only", async () => {
  const story = session(NOW - HOUR);
  for (let call = 1; call <= 300; call++) (call === 120 ? story.fail(ERRORS.eof, "marker") : story).reply();
  const page = await showingTask(story.end());
  expect(await page.locator(".step.attempt").count()).toBe(301);
  await follow(page, link(page, "Failures only"));
  expect(await stepsOf(page)).toEqual([
    "119 calls with no failure",
    expect.stringMatching(/^Blocked/),
    "Call 120, attempt 1",
    "Call 120, attempt 2 § rule's retry 1 of 3",
    "180 calls with no failure",
  ]);
});

test("the strip says who is waiting and until when, and leads to the task", async () => {
  const now = Date.now();
  const untilMs = Math.ceil((now + 2 * HOUR) / HOUR) * HOUR;
  const waiting = session(now - MINUTE).failUntil(ERRORS.cap, untilMs);
  const overdue = session(now - 9 * HOUR, { project: "docs" }).failUntil(ERRORS.cap, now - HOUR);
  const page = await showing(recordsOf(waiting, overdue), "rules", { now, timezoneId: "UTC" });
  const strip = card(page, "Now");
  await strip.waitFor();
  const until = `${new Date(untilMs).toISOString().slice(11, 16)} UTC`;
  expect(await textsOf(strip.getByRole("listitem"))).toEqual([
    expect.stringMatching(
      `^shop on laptop is waiting for acme/large \\(quota\\) until .*${until}, in [23] h( \\d+ min)?$`,
    ),
  ]);
  await follow(page, link(strip, "shop on laptop"));
  expect((await stepsOf(page)).at(-1)).toMatch(new RegExp(`^Waiting until .*${until}$`));
});

test("retry cost and retries mean the same in the list and on the task's page", async () => {
  const story = session(NOW - HOUR)
    .fail(ERRORS.unavailable, "provider")
    .fail(ERRORS.overflow, "compact", { cost_usd: 1 })
    .compact({ costUsd: 2 })
    .reply({ cost_usd: 4 });
  const page = await showing(story.end().records, "tasks");
  const names = ["Retry cost", "Retries"];
  expect(await Promise.all(names.map((name) => column(page, name).innerText()))).toEqual(["$3.00", "2"]);
  await follow(page, page.locator("td.name > a"));
  const facts = [...names, "Total cost"].map((name) => fact(page, name).innerText());
  expect(await Promise.all(facts)).toEqual(["$3.00", "2", "$7.00"]);
});

test("a 20,000-character error keeps its end, and shows where it was cut", async () => {
  const long = `400: ${"The request was logged. ".repeat(850)}Cause: the tool schema is invalid`;
  const m = machine();
  await m.cli(["import", write(join(m.folder, "long.jsonl"), toText(sessionEntries([user, error(long)])))]);
  const page = await open(`${(await m.serve()).url}/#/tasks/last`);
  const text = card(page, "How it ended").locator(".error-text");
  expect(await text.innerText()).toContain("Cause: the tool schema is invalid");
  await text.getByRole("button", { name: /^Show [\d,]+ more characters$/ }).click();
  expect(await text.locator(".cut").innerText()).toMatch(/^\[… [\d,]+ characters left out …\]$/);
});

test("an error that the first release cut is marked as cut", async () => {
  const cut = { ...diagnose("400: long"), error_text: "x".repeat(8192) };
  const page = await showingTask(
    session(NOW - HOUR)
      .fail(cut)
      .end(),
  );
  expect(await card(page, "How it ended").innerText()).toContain("the rest was not stored");
});

test("missing text is put down to the HTTP layer or to exportErrorText, whichever it was", async () => {
  const story = session(NOW - HOUR)
    .fail(ERRORS.unavailable, "provider", { error_text: null, attempt_key: null })
    .fail(ERRORS.badKey, "not_retryable", { error_text: null });
  const page = await showingTask(story.end());
  expect(await textsOf(page.locator(".evidence > p:first-of-type"))).toEqual([
    "pi's HTTP layer resent this request by itself, and does not show the text of such a response.",
    "No text came with it. It stays on the sender's machine unless exportErrorText is set.",
  ]);
  await goTo(page, `#/errors/${ERRORS.unavailable.fingerprint}`);
  expect(await card(page, "The error").innerText()).toContain("pi's HTTP layer resent");
});

test("a wait that was cancelled is not called a retry", async () => {
  const { unavailable } = ERRORS;
  const page = await showingTask(
    session(NOW - HOUR)
      .fail(unavailable, "native")
      .wait(2000)
      .fail(unavailable, "native")
      .wait(700)
      .cancel(),
  );
  expect(await textsOf(page.locator(".evidence summary b"))).toEqual([
    "Retried:",
    "A retry was due, but the wait was cancelled:",
  ]);
  expect((await stepsOf(page)).at(-1)).toBe("Waited until it was cancelled");
});

test("an imported cancellation claims no times that it does not have", async () => {
  const story = session(NOW - HOUR, { source: "import" })
    .attempt("cancelled")
    .cancel();
  Object.assign(story.entries.at(-1).record, { cancel_requested_at: null, cancel_confirmed_at: null });
  const page = await showingTask(story);
  expect(await textsOf(page.locator(".notice"))).toEqual([
    "This task was read from a session file, which says less than a live record.",
  ]);
});

test("observe mode is named on the task, the overview and the rules", async () => {
  const page = await showingTask(
    session(NOW - HOUR)
      .fail(ERRORS.eof, "not_retryable", { mode: "observe" })
      .end(),
  );
  expect(await page.locator(".notice").innerText()).toContain("This task ran in observe mode");
  for (const hash of ["#/", "#/rules"]) {
    await goTo(page, hash);
    await settled(page);
    expect(await page.locator(".notice").innerText()).toContain(
      "Observe mode: 1 of the errors in this range was only recorded",
    );
  }
});
