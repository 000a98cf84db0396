import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { formatCount, formatDuration, formatRate } from "../../core/common/figures.ts";
import { settled } from "../support/browser.ts";
import { diagnose, history } from "../support/history.ts";
import { machine, rule } from "../support/machine.ts";
import { asProtobuf, post } from "../support/otlp.ts";
import { CLI, PI, startCollector, write } from "../support/process.ts";
import { ERRORS, recordsOf, session } from "../support/scripted-session.ts";
import {
  after,
  afterRefresh,
  card,
  column,
  DAY,
  everyPage,
  figure,
  follow,
  goTo,
  HOUR,
  MINUTE,
  NOW,
  nav,
  open,
  PHONE,
  serving,
  showing,
  shownFor,
  teamHistory,
  textsOf,
} from "./steps.ts";

/** pi gives up after 18 s, the user comes back 42 s later, and the provider with them. */
function throughOutage(story) {
  for (const waitMs of [2000, 4000, 8000]) story.fail(ERRORS.overloaded, "native").wait(waitMs);
  return story.fail(ERRORS.overloaded, "exhausted").end().wait(42_000).reply().end();
}

/** Two calm weeks, and ten sessions on two machines that run into one outage. */
function oneOutage() {
  const calm = Array.from({ length: 130 }, (_, index) =>
    session(NOW - HOUR - index * 2.5 * HOUR)
      .reply()
      .end(),
  );
  const hit = Array.from({ length: 10 }, (_, index) =>
    session(NOW - DAY + index * 1000, { host: index < 7 ? "laptop" : "runner" }),
  );
  const before = session(NOW - 10 * DAY)
    .fail(ERRORS.eof, "marker")
    .wait(299_000)
    .reply()
    .end();
  return recordsOf(...calm, before, ...hit.map(throughOutage));
}

test("the overview says what was lost against the period before, what to change, and which incident it was", async () => {
  const m = await serving(oneOutage());
  const page = await open(m.url);
  await settled(page);
  expect(await shownFor(page, "Blocked time").innerText()).toBe("10 min 0 s");
  expect(await textsOf(figure(page, "Blocked time").locator(".detail > span"))).toEqual([
    "11 min 30 s per 100 tasks",
    "↑ up 47% from 7 min 49 s, could be chance",
    "10 episodes, median 1 min 0 s",
    "7 min 0 s of it idle, 10 manual resumes",
  ]);
  expect(await shownFor(page, "Lost tasks").innerText()).toBe("10");
  expect(await figure(page, "Tasks saved").locator(".value").innerText()).toBe("10");
  const [best] = (await m.json(["report", "advice", "--since", new Date(NOW - 7 * DAY).toISOString()])).rows;
  expect(await card(page, "Best change").locator(".snippet pre").first().innerText()).toBe(best.command);
  expect(await textsOf(page.locator(".mark-names a"))).toEqual(["acme outage"]);
});

test("an incident's page has its timeline, errors, machines and tasks", async () => {
  const page = await showing(oneOutage());
  await follow(page, page.locator(".mark-names a"));
  await page.reload();
  await settled(page);
  expect(await page.locator("h1").innerText()).toBe("acme outage");
  expect(await textsOf(card(page, "Timeline").locator(".legend li"))).toEqual(["Given up 10", "Retry planned 30"]);
  expect(await textsOf(column(card(page, "Errors"), "Errors"))).toEqual(["40"]);
  expect(await textsOf(card(page, "By machine").locator("tbody tr"))).toEqual(["laptop 28 7 7", "runner 12 3 3"]);
  expect(await textsOf(column(card(page, "Tasks"), "Outcome"))).toEqual(Array(8).fill("✕ failed"));
});

test("the models page has the CLI's figures, and time lost stays with the model that failed", async () => {
  const m = await serving(teamHistory());
  const page = await open(`${m.url}/#/models?since=all&order=blocked_per_100_tasks_ms`);
  await settled(page);
  const rows = (await m.json(["report", "models"])).rows.sort(
    (a, b) => b.blocked_per_100_tasks_ms - a.blocked_per_100_tasks_ms,
  );
  const reliability = card(page, "Reliability");
  expect(await textsOf(column(reliability, "Model"))).toEqual(rows.map((row) => `${row.model} ${row.provider}`));
  expect(await textsOf(column(reliability, "Task failure rate"))).toEqual(
    rows.map(
      ({ task_failure_rate: rate, task_failure_rate_low: low, task_failure_rate_high: high, failed }) =>
        `${formatRate(rate)} ${formatRate(low)} to ${formatRate(high)} · ${failed} failed`,
    ),
  );
  expect(await textsOf(column(page, "First output, 95%"))).toEqual(rows.map((row) => formatDuration(row.p95_ttft_ms)));
});

test("errors can be ordered by time lost, and a new one is marked", async () => {
  const often = [1, 2, 8].map((days) =>
    session(NOW - days * DAY)
      .fail(ERRORS.unavailable, "native")
      .reply()
      .end(),
  );
  const slow = session(NOW - HOUR)
    .fail(ERRORS.eof, "marker")
    .wait(MINUTE)
    .reply()
    .end();
  const page = await showing(recordsOf(...often, slow), "errors");
  expect(await textsOf(column(page, "Time lost"))).toEqual(["2.0 s", "1 min 1 s"]);
  await after(page, () => page.getByLabel("Order").selectOption("Most time lost"));
  expect(await textsOf(column(page, "Time lost"))).toEqual(["1 min 1 s", "2.0 s"]);
  expect(await textsOf(page.locator("td.name", { has: page.locator(".badge") }))).toEqual([
    expect.stringMatching(/^unexpected EOF new/),
  ]);
});

test("an error's page drafts a rule only where the evidence supports one, and the CLI accepts it", async () => {
  const [passing, noMoney] = [diagnose("400: Shard is rebalancing"), diagnose("402: Insufficient balance")];
  const stories = [passing, ERRORS.badKey, noMoney].flatMap((error, kind) =>
    [1, 2, 3].map((hours) =>
      session(NOW - hours * HOUR - kind)
        .fail(error, "not_retryable", { pi_action: "stop" })
        .end()
        .reply()
        .end(),
    ),
  );
  const m = await serving(recordsOf(...stories));
  const page = await open(m.url);
  for (const { fingerprint } of [ERRORS.badKey, noMoney]) {
    await goTo(page, `#/errors/${fingerprint}`);
    expect([await card(page, "No rule to add").count(), await page.locator(".snippet").count()]).toEqual([1, 0]);
  }

  await goTo(page, `#/errors/${passing.fingerprint}`);
  expect(await textsOf(card(page, "What was decided").locator("tbody tr"))).toEqual([
    expect.stringMatching(/^Not retried pi classes this error as not retryable; .* 3$/),
  ]);
  const draft = await page.locator(".snippet pre").innerText();
  expect((await m.cli(["rules", "add", "-"], { input: draft })).code).toBe(0);
  expect(await m.json(["explain", passing.error_text])).toMatchObject({
    rule_id: JSON.parse(draft).id,
    verdict: "retryable",
  });
});

test("the rules page has the CLI's rules, suggestions and budget", async () => {
  const m = await serving(history({ tasks: 400, endMs: NOW, days: 0.05 }));
  const page = await open(`${m.url}/#/rules`);
  await settled(page);
  const commands = ["report rules", "report budget", "rules suggest"];
  const [rules, budget, { suggestions }] = await Promise.all(commands.map((command) => m.json(command.split(" "))));
  expect(await textsOf(column(page, "Hits"))).toEqual(rules.rows.map((row) => formatCount(row.hits)));
  expect(await textsOf(column(page, "Chance"))).toEqual(budget.rows.map((row) => formatRate(row.success_rate)));
  expect(await textsOf(page.locator(".suggestion > p"))).toEqual([suggestions[0].evidence]);
});

test("the command for a suggestion that changes the user's own rule works as it is printed", async () => {
  const blocked = diagnose("429: Shard is rebalancing, see billing");
  const stories = [1, 2, 3].map((hours) =>
    session(NOW - hours * HOUR)
      .fail(blocked, "blocked_by_pi")
      .end()
      .reply()
      .end(),
  );
  const m = await serving(recordsOf(...stories));
  m.setRules(rule("mine", "retryable", "Shard is rebalancing"));
  const page = await open(`${m.url}/#/rules`);
  await page.getByText("The rule", { exact: true }).click();
  write(join(m.folder, "rule.json"), await page.locator(".snippet pre").innerText());
  const command = await page.locator("code", { hasText: "rules add" }).innerText();
  expect(await m.cli(command.split(" ").slice(1))).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Added mine"),
  });
});

test("markup from a sender shows as text on every page, and fits a phone", async () => {
  const markup = `<img src=x onerror="document.title='owned'"><b id=injected>${"W".repeat(120)}</b>`;
  const records = oneOutage();
  for (const record of [...records.tasks, ...records.attempts]) {
    const { error_text, fingerprint } = record.outcome === "error" ? diagnose(`500: ${markup}`) : record;
    const labels = { provider: markup, model: markup, project: markup, host: markup };
    if (record.attempt_id)
      Object.assign(record, { limit_window_ms: 5 * HOUR, limit_used: 0.5, fix: record.attempt_no > 1 ? markup : null });
    Object.assign(record, labels, record.attempt_id && { error_text, fingerprint, rule_id: record.rule_id && markup });
  }
  const page = await showing(records, "", PHONE);
  for await (const name of everyPage(page)) {
    const seen = await page.evaluate(
      (text) => ({
        asText: document.querySelector("main").textContent.includes(text),
        elements: document.querySelectorAll("main img, #injected").length,
        width: document.documentElement.scrollWidth,
      }),
      markup.slice(0, 80),
    );
    expect({ name, ...seen }).toEqual({ name, asText: true, elements: 0, width: 380 });
  }
});

test("it goes from empty to filled by itself, and says what it had to reject", async () => {
  const { url } = await serving();
  const page = await open(url);
  const refreshUntil = (text) => afterRefresh(page, () => page.getByText(text).count()).toBeGreaterThan(0);
  await page.getByText("No tasks are recorded yet").waitFor();

  const { entries } = session(NOW - HOUR)
    .reply()
    .end();
  await post(url, asProtobuf(entries));
  await refreshUntil("No attempt failed in this range.");
  await post(url, asProtobuf([{ ...entries[0], record: { ...entries[0].record, attempt_no: -1 } }]));
  await refreshUntil("1 invalid span rejected");
});

test("a page, task, error or incident that is not there says so", async () => {
  const page = await showing(
    session(NOW - HOUR)
      .reply()
      .end().records,
  );
  for (const [path, message] of [
    ["nowhere", "There is no such page"],
    ["tasks/none", "There is no such task."],
    ["errors/none", "This error did not occur in this range."],
    ["incidents/none", "There is no such incident"],
    ["?model=none", "No tasks in this range."],
    ["tasks?offset=-1", "a whole number"],
  ]) {
    await goTo(page, `#/${path}`);
    expect(await page.locator("main").innerText()).toContain(message);
  }
  await follow(page, nav(page, "Overview"));
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("demo --serve shows the demo's runs", async () => {
  const args = ["demo", "--serve", "--port", "0"];
  const demo = await startCollector(machine().env, args, [process.execPath, CLI, "--pi", PI.folder]);
  onTestFinished(() => demo.stop("SIGTERM"));
  const page = await open(demo.url, { now: Date.now() });
  const [, share, finished] = /(\S+%) of (\d+) finished tasks/.exec(await figure(page, "Lost tasks").innerText());
  expect(demo.output()).toContain(`${share} (${await shownFor(page, "Lost tasks").innerText()} of ${finished})`);
});
