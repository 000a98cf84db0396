import { expect, test } from "vitest";
import { ruleForGroup } from "../../../collector/rule-loop/suggest.ts";
import { shippedRules } from "../../../core/rules/builtin/index.ts";
import { importer } from "../../support/importing.ts";
import { rule } from "../../support/machine.ts";
import { write } from "../../support/process.ts";
import { error, note, omitted, reply, sessionEntries, toText, user } from "../../support/session-file.ts";

/** What is drafted for the first error of a session. */
async function draftedFor(steps, ...ownRules) {
  const { file, sync, store, rows } = await importer();
  write(file("a"), toText(sessionEntries(steps)));
  await sync();
  const { fingerprint } = (await rows()).attempts.find(({ outcome }) => outcome === "error");
  return ruleForGroup(store, {}, fingerprint, [...ownRules, ...shippedRules()]);
}

const thenAnswered = (...steps) => [user, ...steps, user, reply];

test.each([
  ["401: Unknown caller", /refused credential/],
  ["402: Pay first", /empty balance/],
  ["403: Not for you", /Status 403/],
  ["400: The input was flagged", /refusal/],
  ["400: prompt is too long", /compacted already/],
  ["503: Busy", /retried already/],
])("%j gets no rule, though the model answered soon after", async (text, reason) => {
  expect(await draftedFor(thenAnswered(error(text)))).toEqual({
    rule: null,
    replaces: false,
    rule_reason: expect.stringMatching(reason),
  });
});

test("an unknown error gets a retry rule only if the model answered soon after", async () => {
  const moving = error("418: Shard is moving");
  expect(await draftedFor([user, moving])).toMatchObject({ rule: null });
  expect(await draftedFor(thenAnswered(moving))).toMatchObject({ rule: { verdict: "retryable" }, replaces: false });
});

test("an error that no retry ever cleared gets a stop rule", async () => {
  const lost = error("500: Worker lost");
  const task = [user, lost, omitted, lost];
  expect(await draftedFor([...task, ...task, ...task])).toMatchObject({ rule: { verdict: "stop" } });
});

test("a change to one of the user's own rules says that it replaces it", async () => {
  const steps = thenAnswered(error("418: Shard is moving; see billing"), note({ decision: "blocked_by_pi" }));
  expect(await draftedFor(steps, rule("mine", "retryable", "Shard is moving"))).toMatchObject({
    rule: { id: "mine", override: true },
    replaces: true,
  });
});
