import { expect, test } from "vitest";
import { runReport } from "../../collector/reports/catalog.ts";
import { HOUR_MS, isoTime } from "../../core/common/time.ts";
import { limitHistory } from "./limit-history.ts";

const START_MS = Date.UTC(2026, 10, 2, 8);
const at = (hours) => isoTime(START_MS + hours * HOUR_MS);

export function limitsContract(open) {
  test("report limits counts each fill once, blocks only until the reset, and says what used the limits", async () => {
    const store = await open();
    await store.write(limitHistory(START_MS));
    const fromRecords = await runReport(store, "limits", {});
    await store.catchUp();
    const report = await runReport(store, "limits", {});
    expect(report).toEqual(fromRecords);
    expect(report.rows.map((row) => report.columns.map((column) => row[column]))).toEqual([
      ["anthropic", 5 * HOUR_MS, 2, 1.5 * HOUR_MS, 1, 0.25, at(29), at(34)],
      ["anthropic", 168 * HOUR_MS, 0, 0, 0.4, 0.4, at(6), at(100)],
    ]);
    expect(report.projects).toEqual([
      { provider: "anthropic", label: "shop", replies: 2, tokens: 2000, cost_usd: 3, use_share: 0.75 },
      { provider: "anthropic", label: "docs", replies: 1, tokens: 1000, cost_usd: 1, use_share: 0.25 },
    ]);
    expect(report.models.map(({ label }) => label)).toEqual(["opus", "sonnet"]);

    const { rows } = await runReport(store, "limits", { filters: { project: "docs" } });
    expect(rows).toMatchObject([{ fills: 1, blocked_ms: HOUR_MS / 2 }]);
  });
}
