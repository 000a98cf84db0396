import { afterAll, expect, onTestFinished, test } from "vitest";
import { queryFor } from "../../collector/reports/catalog.ts";
import { printQuery, runQuery } from "../../collector/reports/query.ts";
import { sqlFileNames } from "../../collector/reports/sql-files.ts";
import { openStore } from "../../collector/store/open.ts";
import { startChdb } from "../support/clickhouse.ts";
import { fleet } from "../support/fleet.ts";
import { limitsContract } from "../support/limits-contract.ts";
import { reportContract } from "../support/report-contract.ts";

const engine = await startChdb();
afterAll(() => engine.close());

async function open(url = engine.newUrl()) {
  const store = await openStore(url);
  onTestFinished(() => store.close());
  return store;
}

reportContract(open);
limitsContract(open);

test("a report's printed SQL gives its rows in a client that sets nothing", async () => {
  const url = engine.newUrl();
  const store = await open(url);
  await store.write(fleet({ sessions: 60, errorRate: 0.3 }));
  const filters = { since: "2026-11-10T00:00:00.000Z", provider: "anthropic" };
  const address = `http://${engine.host}/?database=${url.split("/").at(-1)}`;
  for (const name of sqlFileNames()) {
    const query = queryFor(name, { filters });
    const body = printQuery(name, query, store.dialect).replace(/;\s*$/, " FORMAT JSONCompact");
    const { data } = await (await fetch(address, { method: "POST", body })).json();
    const { rows } = await runQuery(store, name, query);
    const asText = (values) => values.map((value) => (value === null ? null : String(value)));
    expect(data.map(asText), name).toEqual(rows.map((row) => asText(Object.values(row))));
  }
});
