// Requests that are no attempts, and replies that pi takes for good ones.
import { expect, test } from "vitest";
import { piMachine, pluck, UNAVAILABLE } from "../support/machine.ts";
import { EXTENSION, write } from "../support/process.ts";
import { outage } from "../support/recovery.ts";

/** The scripted reply reports 1,280 tokens, which is over this threshold. */
const ALWAYS_COMPACTS = {
  model: { contextWindow: 2000, maxTokens: 500 },
  settings: { compaction: { reserveTokens: 1000, keepRecentTokens: 1 } },
  retry: { baseDelayMs: 100, maxRetries: 2 },
};

test.each([
  ["fails for good", 3, [503]],
  ["gets through in the end", 2, [null, null]],
])("a summary that %s blocks its task for as long as it fails", async (_that, failures, statuses) => {
  const m = await piMachine([{}, ...outage(failures)], ALWAYS_COMPACTS);
  await m.print();
  const [[task], [episode]] = [await m.tasks(), await m.sql("SELECT * FROM episodes")];
  expect(pluck(await m.failures(), "stage", "http_status")).toEqual(statuses.map((status) => ["compaction", status]));
  expect(task.compaction_ms).toBeGreaterThanOrEqual(300);
  expect([task.outcome, task.lost_ms, episode.blocked_ms]).toEqual(["ok", task.compaction_ms, task.compaction_ms]);
});

test("each failed request for a branch's summary is a failure", async () => {
  const m = await piMachine([{}, UNAVAILABLE, UNAVAILABLE], { retry: { maxRetries: 1 } });
  const navigator = write(
    `${m.folder}/navigator.ts`,
    `export default (pi) => pi.registerCommand("back", {
      async handler(_words, ctx) {
        const { id } = ctx.sessionManager.getEntries().find(({ message }) => message?.role === "user");
        await ctx.navigateTree(id, { summarize: true }).catch((error) => ctx.ui.notify(error.message));
      },
    });`,
  );
  const pi = m.start({ extensions: [EXTENSION, navigator] });
  await pi.prompt();
  expect(await pi.command("/back")).toContain("Service unavailable");
  await pi.quit();
  expect(pluck(await m.failures(), "stage", "model")).toEqual(Array(2).fill(["branch_summary", "coder-large"]));
});

test("tool calls that the output limit cuts off are waste", async () => {
  const m = await piMachine(Array(3).fill({ command: "true", finish: "length" }), { model: { maxTokens: 80 } });
  await m.print();
  const [task] = await m.tasks();
  expect(pluck(await m.attempts(), "cut_off_calls")).toEqual([1, 1, 1, null]);
  expect(task.retry_cost_usd).toBeCloseTo(0.75 * task.cost_usd, 9);
});
