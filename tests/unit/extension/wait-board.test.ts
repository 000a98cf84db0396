import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { WaitBoard } from "../../../extension/recovery/wait-board.ts";
import { scratchFolder } from "../../support/machine.ts";
import { HOUR, MINUTE } from "../../support/policy.ts";
import { filesIn, write } from "../../support/process.ts";

const KEY = { endpoint: "https://api.example.com/v1", credential: "key", model: "large" };
const cause = { model: "a/large", errorClass: "throttle", reason: null, evidence: 429, fingerprint: null };

/** The sweep compares with the times of files, so the board's times are near the real one. */
function boardWithWait(lengthMs) {
  const [folder, startMs] = [scratchFolder(), Date.now()];
  const board = new WaitBoard(folder);
  function post(forMs, atMs = 0, key = KEY) {
    const sinceMs = startMs + atMs;
    board.post(key, { cause, sentAtMs: sinceMs, sinceMs, untilMs: sinceMs + forMs, turnAtMs: sinceMs });
  }
  post(lengthMs);
  return { board, folder, startMs, post, find: (atMs = 0) => board.find(KEY, startMs + atMs) };
}

test("of those who ask for one turn, the first gets it", () => {
  const { board, startMs, find } = boardWithWait(1000);
  const claim = (afterMs) => board.claim(KEY, afterMs, startMs + 1000);
  expect([claim(startMs), claim(startMs)]).toEqual([true, false]);
  expect(claim(find(1000).turnAtMs)).toBe(true);
});

test("a wait can be lengthened, and not shortened", () => {
  const { startMs, post, find } = boardWithWait(5000);
  post(1000);
  expect(find().untilMs - startMs).toBe(5000);
  post(9000);
  expect(find().untilMs - startMs).toBe(9000);
});

test("a wait that nobody attends to is forgotten, and one that dates from the future is ignored", () => {
  const { find } = boardWithWait(5 * HOUR);
  expect([find(34 * MINUTE), find(35 * MINUTE), find(-5000)].map(Boolean)).toEqual([true, false, false]);
});

test("withdrawing a model's wait withdraws that on its whole key too", () => {
  const { board, post, find } = boardWithWait(1000);
  post(2000, 0, { ...KEY, model: undefined });
  board.withdraw(KEY);
  expect(find()).toBeUndefined();
});

test.each(["", "{", "null", '{"untilMs":"soon"}', '{"sinceMs":0,"untilMs":1e999}'])(
  "a file that holds %j is ignored",
  (text) => {
    const { folder, find } = boardWithWait(1000);
    write(filesIn(folder)[0], text);
    expect(find()).toBeUndefined();
  },
);

test("old files go with the next post", () => {
  const { board, folder, startMs, post } = boardWithWait(1000);
  board.claim(KEY, startMs, startMs + 1000);
  post(1000, 10 * MINUTE, { ...KEY, model: "small" });
  expect(readdirSync(folder)).toHaveLength(3);
  post(1000, 2 * HOUR, { ...KEY, model: "small" });
  expect(readdirSync(folder)).toHaveLength(1);
});
