import { beforeEach, expect, test, vi } from "vitest";
import { jsonLines } from "../../support/process.ts";
import { recordingPath, replayPi } from "../../support/replay/replay-pi.ts";

beforeEach(() => {
  vi.stubEnv("TZ", "America/Los_Angeles");
  return () => vi.unstubAllEnvs();
});

/** Plays a task that ends on its first error, and returns what the user is told. */
async function noticeOn(status, text, headers = {}, options = {}) {
  const pi = replayPi(options);
  const events = jsonLines(recordingPath("throttle"));
  await pi.emit({ type: "session_start" });
  for (const event of events.slice(0, events.findIndex(({ type }) => type === "agent_end") + 1)) {
    if (event.type === "after_provider_response") Object.assign(event, { status, headers });
    if (event.message?.errorMessage) event.message.errorMessage = `${status}: ${text}`;
    await pi.emit(event);
  }
  await pi.emit({ type: "agent_settled", aborted: false });
  return pi.notices.join("\n");
}

test("a hint of 3,000 s stops the task, and the notice says when, and that recovery would have waited", async () => {
  const [account, offer] = (await noticeOn(429, "Too many requests", { "retry-after": "3000" })).split("\n");
  expect(account).toMatch(/^pi-retrace: Not retried: the wait is longer than maxWaitMs allows\./);
  expect(account).toMatch(/resets in 50 minutes, at 2026-12-01 00:50 PST/);
  expect(offer).toBe("Recovery could have saved this task, by waiting for the reset: /retries auto turns it on.");
});

test("a reset in an unknown zone is said to be so", async () => {
  const text =
    '{"code":"1308","message":"Usage limit reached for 5 hour. Your limit will reset at 2026-12-01 19:30:00"}';
  const notice = await noticeOn(429, text);
  expect(notice).toMatch(/Not retried.*zone/);
});

test("after an outage the notice offers /retries resume, and recovery in one line", async () => {
  const pi = replayPi();
  await pi.play("outage");
  expect(pi.notices[0].split("\n")).toEqual([
    expect.stringMatching(/^pi-retrace: Gave up after 3 retries.* \/retries resume sends the call again\.$/),
    "Recovery could have saved this task, by trying for longer: /retries auto turns it on.",
  ]);
});

test.each([
  ["a bad request", 400, '{"type":"invalid_request_error","message":"Unknown parameter"}', {}],
  ["a reset that is days away", 429, "Too many requests", { "retry-after": "400000" }],
  ["an empty balance with no other provider", 402, "Insufficient balance", {}],
])("recovery is not offered for %s", async (_name, ...error) => {
  expect(await noticeOn(...error)).toMatch(/^pi-retrace: Not retried[^\n]*$/);
});

test("on Bedrock, the notice counts the SDK's own tries", async () => {
  const pi = replayPi({ api: "bedrock-converse-stream" });
  await pi.play("outage");
  expect(pi.notices[0]).toContain("Bedrock's SDK sent each attempt up to 3 times");
});

test("with no UI the notice gives the task's id, and names a variable in place of a slash command", async () => {
  const pi = replayPi({ hasUI: false });
  await pi.play("outage");
  expect(pi.notices[0]).toContain(
    `PI_RETRACE_AUTO=true turns it on.\nDetails: pi-retrace show ${pi.tasks()[0].task_id}`,
  );
  expect(pi.notices[0]).not.toMatch(/ \/[a-z]/);
});

test.each([
  ["is empty", { content: [] }, "last reply was empty"],
  [
    "is cut off while thinking",
    { content: [{ type: "thinking", thinking: "Hm" }], stopReason: "length" },
    "output limit cut off",
  ],
])("a task whose last reply %s gets a notice", async (_name, reply, words) => {
  const pi = replayPi();
  await pi.play("answer", {
    message_end: ({ message }) => void (message.role === "assistant" && Object.assign(message, reply)),
  });
  expect(pi.notices).toEqual([expect.stringContaining(words)]);
});

test("a compaction that fails is named with its own error", async () => {
  const pi = replayPi({ retry: { maxRetries: 0 } });
  await pi.play("failed-compaction");
  expect(pi.notices).toEqual([expect.stringMatching(/the request for its summary failed: 503.*Service unavailable/)]);
  expect(pi.notices[0]).not.toContain("could not compact it enough");
});
