import { expect, test } from "vitest";
import { inOrder } from "../../../collector/store/derived/session-tasks.ts";
import { changedTasksOf, meets, planChanges, rangesAround } from "../../../collector/store/derived/step.ts";
import { ERRORS, session } from "../../support/scripted-session.ts";

/** Does what a store does after a write of `touched`, on lists. */
function settle({ tasks, attempts }, stored, touched) {
  const byTask = Map.groupBy(attempts, (attempt) => attempt.task_id);
  let [range] = rangesAround(changedTasksOf({ tasks: touched, attempts: [] }));
  for (let rounds = 1; ; rounds++) {
    const within = tasks.filter(({ started_at }) => started_at >= range.from && started_at <= range.to);
    const plan = planChanges(
      range,
      stored.filter((row) => meets(row, range)),
      inOrder(
        within,
        (task) => byTask.get(task.task_id),
        () => [],
      ),
    );
    if (!plan.wider) return { ...plan, rounds, tasksRead: within.length };
    range = plan.wider;
  }
}

function played(times, tell) {
  const story = session("2026-03-01T00:00Z");
  for (let task = 0; task < times; task++) tell(story).end().wait(3_600_000);
  return story.records;
}

test("a write at the end of a long session reads only its own task", () => {
  const records = played(300, (story) => story.fail(ERRORS.eof, "marker").reply());
  const { added } = settle(records, [], records.tasks);
  expect(added).toHaveLength(300);
  expect(settle(records, added, records.tasks.slice(-1))).toMatchObject({ rounds: 1, tasksRead: 1, added: [] });
});

test.each([
  ["first", 0],
  ["last", -1],
])("a write to the %s of 300 tasks that episodes chain together takes few rounds", (_which, index) => {
  const records = played(300, (story) => story.reply().fail(ERRORS.eof));
  const { added: stored } = settle(records, [], records.tasks);
  const { rounds, added, removed } = settle(records, stored, [records.tasks.at(index)]);
  expect([stored.length, added, removed]).toEqual([300, [], []]);
  expect(rounds).toBeLessThanOrEqual(10);
});
