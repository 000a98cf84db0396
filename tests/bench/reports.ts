import { statSync } from "node:fs";
import Database from "better-sqlite3";
import { REPORT_NAMES, runReport } from "../../collector/reports/catalog.ts";
import { parseFilters } from "../../collector/reports/time.ts";
import { SqliteStore } from "../../collector/store/sqlite/sqlite-store.ts";
import { ERRORS, session } from "../support/scripted-session.ts";
import { bigStore } from "./big-store.ts";
import { compare, interleaved, report, timed } from "./measure.ts";

const FULL_SCAN = "SELECT model, count(*) AS attempts, sum(duration_ms) FROM attempts GROUP BY model";
const QUICK = ["summary", "errors", "models", "timeline"];
const QUERIES = {
  "": {},
  " --model": { filters: { model: "glm" } },
  " --project": { filters: { project: "shop" } },
};
const byDay = (tz) => ({ by: "day", period: "day", tz });

/** Each with its title, its report, its query and the most that it may take, in full scans. */
const CASES = [
  ...QUICK.flatMap((name) => Object.entries(QUERIES).map(([option, query]) => [name + option, name, query, 0.3])),
  ...["UTC", "Europe/Berlin", "Asia/Kolkata"].flatMap((tz) =>
    ["summary", "timeline"].map((name) => [`${name} by day, in ${tz}`, name, byDay(tz), 0.3]),
  ),
  ["summary --by model", "summary", { by: "model" }, 0.3],
  ["summary --host, from the records", "summary", { filters: { host: "host-1" } }, 3],
  ...REPORT_NAMES.filter((name) => !QUICK.includes(name)).map((name) => [name, name, {}, 3]),
];

/** A store in use gets new tasks between two reports, so one is written before each timing. */
async function afterNewTask(store, work) {
  await store.write(
    session(Date.now() - 5000)
      .fail(ERRORS.eof, "marker")
      .reply()
      .end().records,
  );
  return timed(work);
}

/** No answer is kept between runs, so every run is a first one. Each has a connection of its own, too. */
async function allTime(store, db) {
  const fullScan = () => timed(() => db.prepare(FULL_SCAN).all());
  for (const [title, name, query, atMost] of CASES) {
    const run = async () => {
      const fresh = await SqliteStore.open(store.name);
      return afterNewTask(store, () => runReport(fresh, name, query)).finally(() => fresh.close());
    };
    const [scan, ours] = await interleaved(3, [fullScan, run]);
    compare(`${title}, to one scan`, ours, scan, "ms", { atMost });
  }
}

async function lastWeek(store, tenth) {
  const filters = parseFilters({ since: "7d" });
  const ratios = [];
  for (const name of REPORT_NAMES) {
    const measures = [store, tenth].map((from) => () => timed(() => runReport(from, name, { filters })));
    const [week, weekOfTenth] = await interleaved(3, measures);
    // Below this, the ratio is the clock's noise.
    if (week > 10) ratios.push({ title: name, week, weekOfTenth });
  }
  const [worst] = ratios.sort((a, b) => b.week / b.weekOfTenth - a.week / a.weekOfTenth);
  compare(`7 days, against a tenth of the history; worst: ${worst.title}`, worst.week, worst.weekOfTenth, "ms", {
    atMost: 1.5,
  });
}

export async function bench(folder) {
  const store = await SqliteStore.open(await bigStore(folder));
  const tenth = await SqliteStore.open(await bigStore(folder, 0.1));
  const db = new Database(store.name);
  const attempts = db.prepare("SELECT count(*) FROM attempts").pluck().get();
  report("SQLite store", statSync(store.name).size / attempts, "B/attempt", { detail: `${attempts} attempts` });
  await allTime(store, db);
  await lastWeek(store, tenth);
  await Promise.all([db.close(), store.close(), tenth.close()]);
}
