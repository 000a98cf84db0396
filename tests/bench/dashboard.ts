import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { packagePath } from "../../collector/package.ts";
import { launchChromium } from "../support/browser.ts";
import { asProtobuf } from "../support/otlp.ts";
import { bigStore } from "./big-store.ts";
import { batchesOf, send, serve } from "./load.ts";
import { compare, interleaved, median, report, timed } from "./measure.ts";

const RANGES = { "7-day": "7d", "30-day": "30d", "all-time": "all" };
const PARTS = { "figures and chart": ".loading.page", "all of it": ".loading" };

/** From the start of navigation until the chart is drawn and nothing that `pending` selects is left, by the page's clock. */
async function drawOverview(page, url, since, pending = PARTS["all of it"]) {
  await page.goto("about:blank");
  await page.goto(`${url}/#/?since=${since}`, { waitUntil: "commit" });
  const drawn = await page.waitForFunction(
    (selector) => document.querySelector(".plot canvas") && !document.querySelector(selector) && performance.now(),
    pending,
    { timeout: 120_000 },
  );
  await page.locator(PARTS["all of it"]).first().waitFor({ state: "detached", timeout: 120_000 });
  return drawn.jsonValue();
}

async function timeOverview(browser, url) {
  const page = await browser.newPage();
  // The browser and the collector's threads start on a range that is not measured.
  await drawOverview(page, url, "24h");
  for (const [name, since] of Object.entries(RANGES)) {
    const first = await drawOverview(page, url, since);
    const draws = Object.values(PARTS).map((pending) => () => drawOverview(page, url, since, pending));
    const [figures, later] = await interleaved(5, draws);
    compare(`${name} overview, the first to a later one`, first, later, "ms", { atMost: 1.5 });
    report("  its figures and chart", figures, "ms");
  }
  await page.close();
}

export async function bench(folder) {
  report("script, gzipped", gzipSync(readFileSync(packagePath("dist/web/main.js"))).length / 1000, "KB", {
    atMost: 200,
  });
  const [collector, browser] = [await serve(folder, await bigStore(folder)), await launchChromium()];
  try {
    await timeOverview(browser, collector.url);

    const bodies = batchesOf(300, { seed: 7, endMs: Date.now(), days: 1 }).map(asProtobuf);
    const answerTimes = async (goOn) => {
      const times = [];
      while (goOn(times) && bodies.length > 0) times.push(await timed(() => send(collector.url, bodies.pop())));
      return times;
    };
    const alone = await answerTimes((times) => times.length < 30);
    let queryMs = 0;
    const query = timed(async () => (await fetch(`${collector.url}/api/reports/budget`)).json()).then((ms) => {
      queryMs = ms;
    });
    const beside = await answerTimes(() => queryMs === 0);
    await query;
    report("slowest batch during an all-time query, over the query", Math.max(...beside) / queryMs, "×", {
      atMost: 0.25,
      detail: `${beside.length} batches in ${Math.round(queryMs)} ms; median ${Math.round(median(beside))} ms, ${Math.round(median(alone))} ms alone`,
    });
  } finally {
    await Promise.all([browser.close(), collector.stop()]);
  }
}
