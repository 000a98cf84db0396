// The pages can be read and worked: what is a link looks like one, no two things look alike, and nobody loses their place.
import { expect, test } from "vitest";
import { diagnose } from "../support/history.ts";
import { asProtobuf, post } from "../support/otlp.ts";
import { ERRORS, recordsOf, session } from "../support/scripted-session.ts";
import {
  after,
  afterRefresh,
  card,
  column,
  follow,
  HOUR,
  link,
  MINUTE,
  NOW,
  nav,
  open,
  serving,
  sharedDashboard,
  shownFor,
  textsOf,
  totalOf,
} from "./steps.ts";

const good = (atMs, labels) => session(atMs, labels).reply().end();
const lostTo = (error, atMs, labels) => session(atMs, labels).fail(error).end();
const withoutText = (text) => ({ ...diagnose(text), error_text: null });

const everyTrigger = session(NOW - HOUR, { project: "triggers" })
  .fail(ERRORS.unavailable, "native")
  .fail(ERRORS.eof, "marker")
  .fail(ERRORS.overloaded, "recovery")
  .fail(ERRORS.overloaded, "fallback")
  .use("other", "small")
  .reply()
  .end();

/** Five sessions on one provider fail four times each, and get a reply at last. */
function outage(provider, atMs, { waitMs = 2000, cost_usd = null } = {}) {
  return Array.from({ length: 5 }, (_, index) => {
    const story = session(atMs + index, { project: "incidents" })
      .use(provider, "large")
      .reply();
    for (const next of ["native", "native", "native", "recovery"])
      story.fail(ERRORS.overloaded, next, { cost_usd }).wait(waitMs);
    return story.reply().end();
  });
}

const show = sharedDashboard(() =>
  recordsOf(
    everyTrigger,
    ...outage("long", NOW - 20 * HOUR, { waitMs: MINUTE }),
    ...outage("dear", NOW - 10 * HOUR, { cost_usd: 0.25 }),
    ...[5, 4, 3, 2, 1].flatMap((hours) => outage(`blip-${hours}`, NOW - hours * HOUR)),
    ...[
      diagnose(String.raw`400: {"error":{"message":"Tool \"grep\" isn\u0027t known.\nSee the docs"}}`),
      diagnose('400: {"error":{"message":"The image is too large"}}'),
      diagnose('413: {"error":{"message":"The image is too large"}}'),
      withoutText("418: The kettle is empty"),
      withoutText("418: The pot is cracked"),
    ].map((error, index) => lostTo(error, NOW - HOUR - index, { project: "titles" })),
    ...Array.from({ length: 200 }, (_, index) =>
      index % 20 === 0
        ? lostTo(ERRORS.badKey, NOW - (index + 1) * MINUTE, { project: "rates" })
        : good(NOW - (index + 1) * MINUTE, { project: "rates" }),
    ),
    session(NOW - 5 * HOUR, { project: "rates" })
      .use("other", "tried-once")
      .reply()
      .end(),
  ),
);

const focused = (page) => page.evaluate(() => document.activeElement.hash);
const styleOf = (locator, ...names) =>
  locator.evaluateAll((all, asked) => all.map((one) => asked.map((name) => getComputedStyle(one)[name]).join()), names);

test("the focus stays on its task through a refresh, and comes back to it with Back", async () => {
  const { url } = await serving(recordsOf(good(NOW - HOUR), good(NOW - 2 * HOUR), good(NOW - 3 * HOUR)));
  const page = await open(`${url}/#/tasks`);
  await page.locator("td.name > a").nth(1).focus();
  const task = await focused(page);
  await post(url, asProtobuf([1, 2, 3, 4].flatMap((minutes) => good(NOW - minutes * MINUTE).entries)));
  await afterRefresh(page, () => totalOf(page)).toBe("7 tasks");
  expect(await focused(page)).toBe(task);

  await after(page, () => page.keyboard.press("Enter"));
  await after(page, () => page.goBack());
  await expect.poll(() => focused(page), { timeout: 60_000 }).toBe(task);
});

test("an error's filter has its name, and follows from one list to the next", async () => {
  const page = await show(`errors/${ERRORS.badKey.fingerprint}`);
  await follow(page, shownFor(page, "Errors"));
  for (const [name, total] of [
    ["Tasks", "10 tasks"],
    ["Episodes", expect.stringMatching(/^10 episodes/)],
    ["Attempts", "10 attempts"],
  ]) {
    await follow(page, link(page.getByRole("navigation", { name: "Lists" }), name));
    await link(page, "Remove the filter: Error: invalid x-api-key").waitFor();
    expect(await totalOf(page)).toEqual(total);
  }
});

test("each kind of retry has its own name, sign and colour, and is explained", async () => {
  const page = await show(`tasks/${everyTrigger.records.tasks.at(-1).task_id}`);
  const badges = page.locator(".step > :first-child .badge");
  expect(await textsOf(badges)).toEqual(["↻ pi's retry", "§ rule's retry", "» recovery", "→ fallback"]);
  expect(new Set(await styleOf(badges, "color")).size).toBe(4);
  expect(await textsOf(page.locator(".trigger-legend dd"))).toEqual([
    expect.stringMatching(/^pi retried by itself.*"native"/),
    expect.stringMatching(/^pi would have stopped.*"marker"/),
    expect.stringContaining("the same model"),
    expect.stringContaining("another model"),
  ]);
});

test("a large count that is a link looks like any other link", async () => {
  const page = await show();
  const looks = (locator) => styleOf(locator, "color", "textDecorationLine", "textDecorationColor");
  expect(await looks(shownFor(page, "Lost tasks"))).toEqual(
    await looks(page.getByRole("link", { name: /^See all/ }).last()),
  );
});

test("every error group has a title of its own, in the provider's words and without escapes", async () => {
  const page = await show("errors?project=titles");
  const titles = await textsOf(page.locator("td.name > a"));
  expect(new Set(titles).size).toBe(5);
  expect(titles).toEqual(
    expect.arrayContaining([
      "The image is too large (400)",
      "The image is too large (413)",
      `Tool "grep" isn't known. See the docs`,
      expect.stringMatching(/418 \(#\w{6}\)$/),
    ]),
  );
});

test("a model with a single task does not flatten the other intervals", async () => {
  const page = await show("models?project=rates");
  const [usual, triedOnce] = await column(card(page, "Reliability"), "Task failure rate").locator(".interval").all();
  const widthOf = async (locator) => (await locator.boundingBox()).width;
  expect((await widthOf(usual.locator(".extent"))) / (await widthOf(usual))).toBeGreaterThan(0.5);
  expect(await triedOnce.getAttribute("class")).toBe("interval cut");
});

test("the overview leads with the worst incident, and incidents have a cost and can be sorted", async () => {
  const page = await show("?project=incidents");
  const first = (scope) => scope.locator("td.name > a").first();
  expect(await first(card(page, "Incidents that blocked the most")).innerText()).toBe("long outage");
  await follow(page, nav(page, "Incidents"));
  expect(await first(page).innerText()).toBe("blip-1 outage");
  await after(page, () => page.getByLabel("Order").selectOption("Highest cost"));
  expect([await first(page).innerText(), await column(page, "Cost").first().innerText()]).toEqual([
    "dear outage",
    "$5.00",
  ]);
  await follow(page, first(page));
  expect(await shownFor(page, "Cost").innerText()).toBe("$5.00");
});
