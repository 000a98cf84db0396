// A pi that another pi's tool starts.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { shellWord } from "../../core/common/shell.ts";
import { machine, piMachine, pluck, UNAVAILABLE } from "../support/machine.ts";
import { EXTENSION, PI, write } from "../support/process.ts";

const piCommand = (...args) =>
  `${[process.execPath, PI.cli, ...args, "-p", "Help."].map(shellWord).join(" ")} </dev/null`;

test("a child joins its parent's task and trace, live and on import, and other tools see no TRACEPARENT", async () => {
  const command = `${piCommand("-e", EXTENSION)}; echo "[$TRACEPARENT]" > seen`;
  const m = await piMachine([{ command }, UNAVAILABLE]);
  await m.print();
  const elsewhere = machine();
  await elsewhere.json(["import", join(m.folder, "sessions")]);

  for (const [parent, child, ...others] of [await m.tasks(), await elsewhere.tasks()]) {
    expect([parent, others]).toMatchObject([{ outcome: "ok", parent_task_id: null }, []]);
    const { task_id, trace_id } = parent;
    expect(child).toMatchObject({ outcome: "recovered", parent_task_id: task_id, root_task_id: task_id, trace_id });
  }
  expect(readFileSync(join(m.folder, "seen"), "utf8")).toBe("[]\n");
  expect(readdirSync(join(m.paths.data, "tasks"))).toEqual([]);
});

test.each([
  ["records itself, and keeps no session", ["-e", EXTENSION, "--no-session"], "live"],
  ["only leaves a session file", [], "import"],
])("a subagent that %s costs once, though the tool reports its cost too", async (_that, args, source) => {
  const m = await piMachine([{ command: piCommand(...args) }]);
  const reporter = write(
    join(m.folder, "reporter.ts"),
    `export default (pi) => {
      let usage;
      pi.on("message_end", ({ message }) => void (usage = message.usage ?? usage));
      pi.on("tool_result", () => ({ usage }));
    };`,
  );
  await m.print({ extensions: [reporter, EXTENSION] });
  const [parent, child] = await m.tasks();
  expect(pluck([parent, child], "source", "other_cost_usd")).toEqual([
    ["live", null],
    [source, null],
  ]);
  expect(parent.cost_usd).toBeCloseTo(2 * child.cost_usd, 9);
  expect(
    m
      .sessionFiles()
      .map((file) => readFileSync(file, "utf8"))
      .join(""),
  ).toMatch(/"role":"toolResult".*"usage"/);
});
