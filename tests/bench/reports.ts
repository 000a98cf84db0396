import { statSync } from "node:fs";
import Database from "better-sqlite3";
import { REPORT_NAMES, runReport } from "../../collector/reports/catalog.ts";
import { parseFilters } from "../../collector/reports/time.ts";
import { SqliteStore } from "../../collector/store/sqlite/sqlite-store.ts";
import { bigStore } from "./big-store.ts";
import { compare, interleaved, report, timed } from "./measure.ts";

const FULL_SCAN = "SELECT model, count(*) AS attempts, sum(duration_ms) FROM attempts GROUP BY model";
const GROUPED_BY_CALL = ["errors", "budget"];
const CASES = [...REPORT_NAMES.map((name) => [name]), ["summary", "model"], ["summary", "day"], ["cost", "day"]];

export async function bench(folder) {
  const [store, tenth] = [
    await SqliteStore.open(await bigStore(folder)),
    await SqliteStore.open(await bigStore(folder, 0.1)),
  ];
  const bare = new Database(store.name, { readonly: true });
  const fullScan = () => bare.prepare(FULL_SCAN).all();
  const attempts = fullScan().reduce((sum, row) => sum + row.attempts, 0);
  report("SQLite store", statSync(store.name).size / attempts, "B/attempt", { detail: `${attempts} attempts` });
  const filters = parseFilters({ since: "7d" });
  const ratios = [];
  for (const [name, by] of CASES) {
    const [scan, allTime, week, weekOfTenth] = await interleaved(
      3,
      [
        fullScan,
        () => runReport(store, name, { by }),
        () => runReport(store, name, { by, filters }),
        () => runReport(tenth, name, { by, filters }),
      ].map((work) => () => timed(work)),
    );
    const title = by ? `${name} --by ${by}` : name;
    compare(`${title}, against one full scan`, allTime, scan, "ms", {
      atMost: GROUPED_BY_CALL.includes(name) ? 3 : 1.5,
    });
    // Below this, the ratio is the clock's noise.
    if (week > 2) ratios.push({ title, week, weekOfTenth });
  }
  const [worst] = ratios.sort((a, b) => b.week / b.weekOfTenth - a.week / a.weekOfTenth);
  compare(`7 days, against a tenth of the history; worst: ${worst.title}`, worst.week, worst.weekOfTenth, "ms", {
    atMost: 1.5,
  });
  await Promise.all([bare.close(), store.close(), tenth.close()]);
}
