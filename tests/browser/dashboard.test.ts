import { afterAll, expect, onTestFinished, test } from "vitest";
import { FORMATS } from "../../collector/terminal/table.ts";
import { launchChromium, settled } from "../support/browser.ts";
import { diagnose, history, toEntries } from "../support/history.ts";
import { machine } from "../support/machine.ts";
import { asProtobuf, post } from "../support/otlp.ts";
import { CLI, PI, startCollector } from "../support/process.ts";
import { sqliteWith } from "../support/sqlite.ts";

const { count, duration, money, rate } = FORMATS;
const recent = (tasks, more) => history({ tasks, endMs: Date.now() - 600_000, days: 5, ...more });

const browser = await launchChromium();
afterAll(() => browser.close());

/** Every test also fails on a script error, a breach of the security policy, or a request to another origin. */
async function open(url, options = {}) {
  const page = await browser.newPage({ timezoneId: "Europe/Berlin", ...options });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.clock.install();
  await page.goto(url);
  return page;
}

async function serving(records, env) {
  const m = machine();
  if (records) await sqliteWith(records, m.paths.database);
  return { ...m, collector: await m.serve([], env) };
}

async function follow(page, link) {
  await link.click();
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(resolve)));
  await settled(page);
}

const figure = (page, name) => page.locator(".figure", { has: page.getByText(name, { exact: true }) });
const shownFor = (page, name) => figure(page, name).locator("strong").innerText();
const card = (page, name) => page.getByRole("region", { name, exact: true });
const nav = (page, name) => page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name }).first();
const cellsOf = (scope) =>
  scope.locator("tbody tr").evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

test("from the overview to an error group to a task, the figures are the CLI's", async () => {
  const m = await serving(recent(400));
  const page = await open(m.collector.url);
  const [summary] = (await m.json(["report", "--since", "7d"])).rows;
  const expected = {
    "Task failure rate": rate(summary.task_failure_rate),
    "Attempt failure rate": rate(summary.attempt_failure_rate),
    "Rescued by a marker": count(summary.rescued_by_marker),
    "Rescued by pi": count(summary.rescued_by_pi),
    "Time lost": duration(summary.lost_ms),
    "Reported retry cost": money(summary.retry_cost_usd),
    "Estimated retry cost": money(summary.estimated_cost_usd),
  };
  for (const [name, value] of Object.entries(expected))
    expect([name, await shownFor(page, name)]).toEqual([name, value]);
  expect(await page.locator(".legend b").allInnerTexts()).toEqual(
    [
      ...["failed", "recovered", "cancelled", "unfinished", "ok", "marker_retries", "native_retries"].map(
        (key) => summary[key],
      ),
      summary.retries - summary.marker_retries - summary.native_retries,
    ].map(count),
  );

  await follow(page, figure(page, "Attempt failure rate"));
  const groups = (await m.json(["report", "errors", "--since", "7d"])).rows;
  expect((await cellsOf(page)).map((cells) => cells.slice(2, 5))).toEqual(
    groups.map((group) => [count(group.errors), rate(group.recovered_share), duration(group.lost_ms)]),
  );

  const cut = groups.find((group) => group.example === "unexpected EOF");
  await follow(page, page.getByRole("link", { name: "unexpected EOF" }));
  expect(await shownFor(page, "Errors")).toBe(count(cut.errors));
  expect((await cellsOf(card(page, "By model"))).reduce((sum, cells) => sum + Number(cells[2]), 0)).toBe(cut.errors);
  expect(await cellsOf(card(page, "What was decided"))).toContainEqual([
    "Retried",
    `pi alone would stop; rule ${cut.rule_id} says retryable`,
    count(cut.retry),
  ]);
  const rule = await page.locator(".rule pre").innerText();
  expect((await m.cli(["rules", "add", "-"], { input: rule })).code).toBe(0);
  expect((await m.json(["explain", cut.example])).rule_id).toBe(JSON.parse(rule).id);

  await follow(page, figure(page, "Recovered"));
  await follow(page, page.locator("tbody a").first());
  const { attempts } = await m.json(["show", /tasks\/(\w+)/.exec(page.url())[1]]);
  const badges = await page.locator(".attempt .badge").evaluateAll((all) => all.map((badge) => badge.dataset.tone));
  expect(badges).toEqual(attempts.flatMap(({ trigger, outcome }) => [trigger, outcome]));
  expect(await page.locator(".attempt", { hasText: "◆ marker" }).count()).toBeGreaterThan(0);
  expect(await page.locator(".wait > :last-child").allInnerTexts()).toEqual(
    attempts.flatMap(({ wait_ms }) => (wait_ms ? [duration(wait_ms)] : [])),
  );
});

test("the rules page has the CLI's rules, suggestions and budget", async () => {
  const m = await serving(history({ tasks: 400, endMs: Date.now(), days: 0.05 }));
  const page = await open(`${m.collector.url}/#/rules`);
  await settled(page);
  const [rules, budget, { suggestions }] = await Promise.all(
    [
      ["report", "rules"],
      ["report", "budget"],
      ["rules", "suggest"],
    ].map((args) => m.json(args)),
  );
  expect((await cellsOf(card(page, "What each rule did"))).map((cells) => cells.slice(0, 6))).toEqual(
    rules.rows.map((row) => [
      row.rule_id,
      row.verdict,
      ...[row.hits, row.retries_caused, row.recoveries, row.stops].map(count),
    ]),
  );
  expect((await cellsOf(card(page, "Retry budget"))).map((cells) => cells[3])).toEqual(
    budget.rows.map((row) => rate(row.success_rate)),
  );
  expect(await page.locator(".suggestion > p").allInnerTexts()).toEqual([suggestions[0].evidence]);
});

test("a figure, and a bar of a chart, lead to exactly the tasks behind them", async () => {
  const m = await serving(recent(300));
  const page = await open(m.collector.url);
  for (const name of ["Rescued by a marker", "Rescued by pi"]) {
    const value = await shownFor(page, name);
    await follow(page, figure(page, name));
    expect(await cellsOf(page)).toHaveLength(Number(value));
    await page.goBack();
  }
  const chart = card(page, "Tasks by outcome");
  await chart.locator(".u-over").hover();
  await chart.getByText("In all").waitFor({ state: "detached" });
  const inBar = (await chart.locator(".legend b").allInnerTexts()).reduce((sum, text) => sum + Number(text), 0);
  await follow(page, chart.locator(".u-over"));
  expect([inBar > 0, (await cellsOf(page)).length]).toEqual([true, inBar]);
});

test("range, filters and paging live in the URL", async () => {
  const m = await serving(recent(400, { days: 20 }));
  const page = await open(m.collector.url);
  await page.getByLabel("Time range", { exact: true }).selectOption("all");
  await page.getByLabel("project").selectOption("shop");
  await follow(page, nav(page, "Tasks"));
  await follow(page, page.getByRole("link", { name: "Next" }));
  await page.reload();
  await settled(page);

  expect(new URL(page.url()).hash).toBe("#/tasks?since=all&project=shop&offset=50");
  const { rows } = await m.json(["report", "tasks", "--project", "shop", "--limit", "100"]);
  const links = await page
    .locator("tbody a")
    .evaluateAll((all) => all.map((link) => /tasks\/(\w+)/.exec(link.hash)[1]));
  expect(links).toEqual(rows.slice(50).map((row) => row.task_id));
});

test("markup in an error, a model or a project shows as text, and fits a narrow window", async () => {
  const markup = `<img src=x onerror="document.title='owned'"><b id=injected>${"W".repeat(120)}</b>`;
  const records = recent(30, { errorRate: 0.6 });
  for (const record of [...records.tasks, ...records.attempts]) {
    const error = record.outcome === "error" && diagnose(`500: ${markup}`);
    Object.assign(record, error, { model: markup, project: markup });
  }
  const m = await serving(records);
  const page = await open(m.collector.url, { viewport: { width: 380, height: 700 } });
  const check = async () => {
    expect(await page.locator("main").textContent()).toContain(markup);
    expect(await page.locator("main img, #injected").count()).toBe(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(380);
  };
  await settled(page);
  for (const link of [
    nav(page, "Errors"),
    page.locator("tbody a").first(),
    figure(page, "Errors"),
    page.locator("tbody a").first(),
  ]) {
    await check();
    await follow(page, link);
  }
  await check();
});

test("it goes from empty to filled by itself, and says when the collector is gone", async () => {
  const { collector } = await serving();
  const page = await open(collector.url);
  const refreshUntil = (text) =>
    expect
      .poll(async () => page.clock.fastForward(30_000).then(() => page.getByText(text).count()), { timeout: 60_000 })
      .toBeGreaterThan(0);
  await page.getByText("No tasks are recorded yet").waitFor();

  await post(collector.url, asProtobuf(toEntries(recent(20))));
  await refreshUntil("Data last arrived");
  const before = await shownFor(page, "Time lost");

  const [{ kind, record }] = toEntries(recent(1));
  await post(collector.url, asProtobuf([{ kind, record: { ...record, attempt_no: -1 } }]));
  await refreshUntil("1 invalid span rejected");

  await collector.stop();
  await refreshUntil("The collector does not answer. The figures below are from before.");
  expect(await shownFor(page, "Time lost")).toBe(before);
});

test("a range with nothing in it, a bad range and an unknown task each say so", async () => {
  const { collector } = await serving(recent(5));
  const page = await open(`${collector.url}/#/?since=1m&model=none`);
  await follow(page, page.getByRole("link", { name: "Look at all time" }));
  expect(await page.locator(".figure").count()).toBe(7);
  for (const [path, message] of [
    ["?since=soon", /"soon"; expected/],
    ["tasks/none", /no such task/],
  ]) {
    await page.goto(`${collector.url}/#/${path}`);
    await page.getByRole("alert").filter({ hasText: message }).waitFor();
  }
});

test("the keyboard alone gets from the overview to a task", async () => {
  const page = await open((await serving(recent(60))).collector.url);
  for (const target of [/^Task failure rate/, /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$/]) {
    await settled(page);
    for (let presses = 0; presses < 30; presses++) {
      await page.keyboard.press("Tab");
      if (target.test(await page.evaluate(() => document.activeElement.textContent))) break;
    }
    await follow(page, { click: () => page.keyboard.press("Enter") });
  }
  expect(await card(page, "Task").locator(".badge").innerText()).toBe("✕ failed");
});

test("with a token it asks once", async () => {
  const { collector } = await serving(recent(5), { PI_RETRACE_TOKEN: "open-sesame" });
  const page = await open(`${collector.url}/#/tasks`);
  const enter = async (token) => {
    await page.getByLabel("token").fill(token);
    await page.keyboard.press("Enter");
  };
  await enter("wrong");
  await page.getByText("That is not the token.").waitFor();
  await enter("open-sesame");
  await settled(page);
  await page.reload();
  await settled(page);
  expect(await cellsOf(page)).toHaveLength(5);
});

test("demo --serve shows the demo's runs", async () => {
  const demo = await startCollector(
    machine().env,
    ["demo", "--serve", "--port", "0"],
    [process.execPath, CLI, "--pi", PI.folder],
  );
  onTestFinished(() => demo.stop("SIGTERM"));
  const page = await open(demo.url, { colorScheme: "dark" });
  expect(demo.output()).toContain(`${await shownFor(page, "Task failure rate")} (2 of 8)`);
});
