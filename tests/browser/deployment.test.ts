// The dashboard as a team runs it: on ClickHouse, fed by other machines, behind a TLS proxy, with a token.
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { createServer } from "node:https";
import { expect, onTestFinished, test } from "vitest";
import { settled, TEAM_HOST } from "../support/browser.ts";
import { startChdb } from "../support/clickhouse.ts";
import { toEntries } from "../support/history.ts";
import { failure, machine, piMachine, scratchFolder, UNAVAILABLE } from "../support/machine.ts";
import { asJson, asProtobuf, post, selfSigned } from "../support/otlp.ts";
import { EXTENSION, PI } from "../support/process.ts";
import { ERRORS, session } from "../support/scripted-session.ts";
import {
  card,
  column,
  everyPage,
  follow,
  goTo,
  HOUR,
  NOW,
  open,
  serving,
  shownFor,
  teamHistory,
  textsOf,
  totalOf,
  walkNumbers,
} from "./steps.ts";

const TOKEN = { PI_RETRACE_TOKEN: "open-sesame" };
const oneLostTask = () =>
  session(NOW - HOUR)
    .fail(ERRORS.badKey)
    .end().records;

/** Serves a collector under /retrace/, as a reverse proxy would. `target` may be replaced as the test goes on. */
async function startProxy(target) {
  const { tls, certFile } = selfSigned(scratchFolder());
  const proxy = { target, certFile };
  const server = createServer(tls, (incoming, outgoing) => {
    if (!incoming.url.startsWith("/retrace/")) return outgoing.writeHead(404).end();
    const options = { method: incoming.method, headers: { ...incoming.headers, "x-forwarded-proto": "https" } };
    const forwarded = request(proxy.target + incoming.url.slice("/retrace".length), options, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(forwarded.on("error", () => outgoing.writeHead(502).end("<h1>Bad Gateway</h1>")));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(proxy, { url: `https://127.0.0.1:${server.address().port}/retrace/` });
}

const openThrough = (proxy, path = "", options = {}) => open(proxy.url + path, { ignoreHTTPSErrors: true, ...options });

async function enter(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

async function signIn(page, token = TOKEN.PI_RETRACE_TOKEN) {
  await enter(page, token);
  await page.locator("header").waitFor();
  await settled(page);
}

test("on ClickHouse every page says what it says on SQLite, and its numbers open their rows", {
  timeout: 900_000,
}, async () => {
  const [records, chdb] = [teamHistory(), await startChdb()];
  onTestFinished(chdb.close);
  const { url } = await machine().serve(["--db", chdb.newUrl()]);
  const entries = toEntries(records);
  while (entries.length > 0) expect((await post(url, asProtobuf(entries.splice(0, 2000)))).status).toBe(200);

  const textsOfPages = async (page) => {
    const texts = {};
    for await (const name of everyPage(page)) texts[name] = await page.locator("main").innerText();
    return texts;
  };
  const week = "/#/?since=2026-11-14&until=2026-11-20";
  const page = await open(url + week);
  expect(await textsOfPages(page)).toEqual(await textsOfPages(await open((await serving(records)).url + week)));
  const { followed, wrong } = await walkNumbers(page, [
    "#/?since=2026-11-18&until=2026-11-18&model=claude-haiku",
    "#/rules",
  ]);
  expect([wrong, followed > 50]).toEqual([[], true]);
});

test("real pi on another machine sends through the proxy, and a shared link opens through sign-in", async () => {
  const proxy = await startProxy((await serving(undefined, TOKEN)).url);
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: proxy.url,
    OTEL_EXPORTER_OTLP_CERTIFICATE: proxy.certFile,
    OTEL_EXPORTER_OTLP_HEADERS: "Authorization=Bearer%20open-sesame",
    PI_RETRACE_EXIT_FLUSH_MS: "30000",
    PI_RETRACE_PROJECT: "nightly",
  };
  await (await piMachine([UNAVAILABLE, failure(401, "Invalid API key")], { env })).print();

  const shared = "#/tasks?since=24h&project=nightly&outcome=failed";
  const page = await openThrough(proxy, shared, { now: Date.now() });
  await enter(page, "wrong");
  await page.getByText("That is not the token.").waitFor();
  await signIn(page);
  expect([page.url(), await totalOf(page)]).toEqual([proxy.url + shared, "1 task"]);
  expect(await page.context().cookies()).toMatchObject([{ secure: true, httpOnly: true, path: "/retrace" }]);

  await follow(page, page.locator("td.name > a"));
  await page.reload();
  expect(await card(page, "How it ended").innerText()).toContain("a refused credential");
  expect(await textsOf(page.locator(".evidence > p:first-of-type"))).toEqual(
    Array(2).fill(expect.stringContaining("exportErrorText")),
  );
});

test("when the cookie expires under an open page, it says so and returns to that page", async () => {
  const page = await open(`${(await serving(oneLostTask(), TOKEN)).url}/#/tasks?outcome=failed`);
  await signIn(page);
  const [cookie] = await page.context().cookies();
  const endMs = Date.now() - 1;
  const signature = createHmac("sha256", TOKEN.PI_RETRACE_TOKEN).update(`dashboard until ${endMs}`).digest("hex");
  await page.context().addCookies([{ ...cookie, value: `${endMs}.${signature}` }]);
  await page.clock.fastForward(10_000);
  await page.getByText("Your sign-in has expired.").waitFor();
  await signIn(page);
  expect(await totalOf(page)).toBe("1 task");
});

test("a changed token is named as the reason to sign in again, and a proxy's 502 is not taken for a wrong token", async () => {
  const m = await serving(oneLostTask(), TOKEN);
  const proxy = await startProxy(m.url);
  const page = await openThrough(proxy);
  await signIn(page);

  await m.collector.stop();
  const changed = await m.serve([], { PI_RETRACE_TOKEN: "a-new-one" });
  proxy.target = changed.url;
  await page.reload();
  await page.getByText("The collector's token has changed since you signed in.").waitFor();

  await changed.stop();
  await enter(page, "a-new-one");
  await page.getByText("The token was not checked: the server, or a proxy before it, answered 502.").waitFor();
});

test("two collectors on one host keep a sign-in each", async () => {
  const [first, second] = [
    await serving(oneLostTask(), TOKEN),
    await serving(undefined, { PI_RETRACE_TOKEN: "another" }),
  ];
  const page = await open(first.url);
  await signIn(page);
  await page.goto(second.url);
  await signIn(page, "another");
  await page.goto(first.url);
  expect(await shownFor(page, "Lost tasks").innerText()).toBe("1");
});

test("signing out behind a proxy ends the sign-in, and without a token there is none to end", async () => {
  const page = await openThrough(await startProxy((await serving(oneLostTask(), TOKEN)).url));
  await signIn(page);
  const signOut = page.getByRole("button", { name: "Sign out" });
  await signOut.click();
  await page.getByText("This collector needs its token").waitFor();
  expect(await page.context().cookies()).toEqual([]);

  await page.goto((await serving(oneLostTask())).url);
  await settled(page);
  expect(await signOut.count()).toBe(0);
});

test("on plain HTTP, where the browser offers no clipboard, a link and a command are still copied", async () => {
  const { url } = await serving(oneLostTask(), TOKEN);
  const page = await open(`${url.replace("127.0.0.1", TEAM_HOST)}/#/tasks/last`);
  await signIn(page);
  expect(await page.evaluate(() => [isSecureContext, "clipboard" in navigator])).toEqual([false, false]);
  async function copiedBy(button) {
    await button.click();
    await page.evaluate(() => document.body.appendChild(document.createElement("textarea")).focus());
    await page.keyboard.press("ControlOrMeta+V");
    return page.locator("textarea").last().inputValue();
  }
  expect(await copiedBy(page.getByRole("button", { name: "Copy link" }))).toBe(page.url());
  await page.getByText("Copied").waitFor();
  const snippet = page.locator(".snippet");
  expect(await copiedBy(snippet.getByRole("button"))).toBe(await snippet.locator("pre").innerText());
});

test("several senders at once, with repeats and out of order, make one true account", async () => {
  const m = await serving();
  const now = Date.now();
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: m.url, PI_RETRACE_EXIT_FLUSH_MS: "30000", PI_RETRACE_PROJECT: "real" };
  const child = `"${process.execPath}" "${PI.cli}" -e "${EXTENSION}" -p "Do a part." < /dev/null`;
  const withChild = await piMachine([{ command: child }, UNAVAILABLE], { env });
  const refused = await piMachine([failure(401, "Invalid API key")], { env });
  const scripted = (host, hoursAgo) => session(now - hoursAgo * HOUR, { host, project: "scripted" });
  const recovered = scripted("laptop", 1).fail(ERRORS.overloaded, "native").wait(2000).reply().end().entries;
  const lost = scripted("runner", 2)
    .fail(ERRORS.overloaded, "native")
    .fail(ERRORS.overloaded, "exhausted")
    .end().entries;
  await Promise.all([
    withChild.print(),
    refused.print(),
    ...[recovered, recovered].map((entries) => post(m.url, asProtobuf(entries))),
    ...lost.toReversed().map((entry) => post(m.url, asJson([entry]), "application/json")),
  ]);

  const page = await open(m.url, { now: Date.now() });
  await settled(page);
  const figures = ["Lost tasks", "Tasks rescued", "Failed attempts"].map((name) => shownFor(page, name).innerText());
  expect(await Promise.all(figures)).toEqual(["2", "2", "5"]);
  await goTo(page, `#/errors/${ERRORS.overloaded.fingerprint}`);
  expect(await textsOf(card(page, "By machine").locator("tbody tr"))).toEqual(["runner 2 1 1", "laptop 1 1 0"]);

  await goTo(page, "#/tasks?project=real&outcome=ok");
  await follow(page, page.locator("td.name > a"));
  expect(await textsOf(column(card(page, "Child tasks"), "Outcome"))).toEqual(["↻ recovered"]);
});

test("the resume command works as pasted in another folder, and no path reaches the page", async () => {
  const m = await piMachine([failure(401, "Invalid API key")]);
  await m.print();
  const { url } = await m.serve();
  const page = await open(`${url}/#/tasks/last`, { now: Date.now() });
  const command = await page.locator(".snippet pre").innerText();
  for (const path of ["tasks/last", "tasks", "reports/tasks"])
    expect(await (await fetch(`${url}/api/${path}`)).text()).not.toContain(m.folder);

  await m.cli(command.split(" ").slice(1), { cwd: scratchFolder(), input: "Carry on." });
  const [failed, resumed] = await m.tasks();
  expect(resumed).toMatchObject({ outcome: "ok", session_id: failed.session_id });
});
