import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { packagePath } from "../../collector/package.ts";
import { launchChromium } from "../support/browser.ts";
import { asProtobuf } from "../support/otlp.ts";
import { bigStore } from "./big-store.ts";
import { batchesOf, send, serve } from "./load.ts";
import { cli, compare, interleaved, median, report, timed } from "./measure.ts";

/** From the start of navigation to the frame after both charts are on the page, by the page's own clock. */
async function drawOverview(page, url) {
  await page.goto("about:blank");
  await page.goto(url, { waitUntil: "commit" });
  const drawn = await page.waitForFunction(
    () => document.querySelectorAll(".plot canvas").length === 2 && performance.now(),
  );
  await page.waitForLoadState("networkidle");
  return drawn.jsonValue();
}

export async function bench(folder) {
  report("script, gzipped", gzipSync(readFileSync(packagePath("dist/web/main.js"))).length / 1000, "KB", {
    atMost: 200,
  });
  const db = await bigStore(folder);
  const [collector, browser] = [await serve(folder, db), await launchChromium()];
  try {
    const page = await browser.newPage();
    const [drawn, printed] = await interleaved(9, [
      () => drawOverview(page, collector.url),
      () => timed(() => cli(["--db", db, "--since", "7d"], folder)),
    ]);
    compare("7-day overview, against the CLI's summary", drawn, printed, "ms", { atMost: 2 });
    await page.close();

    const bodies = batchesOf(300, { seed: 7, endMs: Date.now(), days: 1 }).map(asProtobuf);
    const answerTimes = async (goOn) => {
      const times = [];
      while (goOn(times) && bodies.length > 0) times.push(await timed(() => send(collector.url, bodies.pop())));
      return times;
    };
    const alone = await answerTimes((times) => times.length < 30);
    let queryMs = 0;
    const query = timed(async () => (await fetch(`${collector.url}/api/reports/errors`)).json()).then((ms) => {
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
