import * as fc from "fast-check";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { describeReset } from "../../../core/errors/describe-reset.ts";
import { NOW, read } from "../../support/errors.ts";

// NOW is 16:00 on Wednesday 31 December there, so a time that is wrongly read as local is hours out.
beforeAll(() => vi.stubEnv("TZ", "America/Los_Angeles"));
afterAll(() => vi.unstubAllEnvs());

const resetOf = (text, input) => {
  const { reset } = read(text, input);
  return reset && new Date(reset.atMs).toISOString().replace(":00.000Z", "");
};

test.each([
  [{ "retry-after-ms": "1500.5", "retry-after": "9" }, 1501],
  [{ "Retry-After": " 2 " }, 2000],
  [{ "retry-after": "1.1" }, 1100],
  [{ "retry-after": "Thu, 01 Jan 2026 00:00:30 GMT" }, 30_000],
  [{ "retry-after": "Thursday, 01-Jan-26 00:00:30 GMT" }, 30_000],
  [{ "retry-after": "Thu Jan  1 00:00:02 2026" }, 2000],
  [{ "retry-after": "Wed, 31 Dec 2025 00:00:00 GMT" }, 0],
  [{ "retry-after": "1767225660" }, 60_000],
  [{ "retry-after": "999999999" }, null],
  [{ "retry-after": "-5" }, null],
  [{ "retry-after": "soon" }, null],
  [{ "x-ratelimit-reset": "1767225645" }, 45_000],
  [{ "x-ratelimit-reset": "1767225645500" }, 45_500],
  [{ "ratelimit-reset": "7" }, 7000],
  [{ ratelimit: '"burst";r=4;t=1, "daily";r=0;t=600' }, 600_000],
  [
    {
      "x-ratelimit-remaining-requests": "0",
      "x-ratelimit-reset-requests": "6m0s",
      "x-ratelimit-remaining-tokens": "900",
      "x-ratelimit-reset-tokens": "20ms",
    },
    360_000,
  ],
  [
    {
      "x-ratelimit-remaining-requests": "14000",
      "x-ratelimit-reset-requests": "9h2m",
      "x-ratelimit-remaining-tokens": "12",
      "x-ratelimit-reset-tokens": "7.5s",
    },
    7500,
  ],
  [{ "x-ratelimit-remaining-requests-day": "900", "x-ratelimit-reset-requests-day": "33011.4" }, null],
  [{ "anthropic-ratelimit-tokens-remaining": "0", "anthropic-ratelimit-tokens-reset": "2026-01-01T00:00:12Z" }, 12_000],
  [
    {
      "anthropic-ratelimit-unified-5h-status": "rejected",
      "anthropic-ratelimit-unified-5h-reset": "1767229200",
      "anthropic-ratelimit-unified-7d-status": "allowed",
      "anthropic-ratelimit-unified-7d-reset": "1767629200",
      "anthropic-ratelimit-unified-overage-status": "rejected",
      "anthropic-ratelimit-unified-overage-reset": "1769904000",
    },
    3_600_000,
  ],
  [
    {
      "x-codex-primary-used-percent": "100",
      "x-codex-primary-reset-after-seconds": "900",
      "x-codex-secondary-used-percent": "80",
      "x-codex-secondary-reset-after-seconds": "300000",
    },
    900_000,
  ],
])("the headers %j ask for a wait of %s ms", (headers, expected) => {
  expect(read("429 No", { headers }).hintMs).toBe(expected);
});

test("Retry-After beats the body, which beats the headers of the limit's windows", () => {
  const windows = { "x-ratelimit-reset": "30" };
  expect(read("429 Try again in 9s", { headers: { ...windows, "retry-after": "2" } }).hintMs).toBe(2000);
  expect(read("429 Try again in 9s", { headers: windows }).hintMs).toBe(9000);
});

test("the headers of a limit say nothing about an outage, or about an error inside a 200", () => {
  const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "9000" };
  expect(read("500 No", { headers }).reset).toBeNull();
  expect(read("Broke", { status: 200, headers: { ...headers, "retry-after": "5" } }).reset).toBeNull();
});

test.each([
  ["Please try again in 8.5s.", 8500],
  ["Please try again in 250ms.", 250],
  ["try again in 1h9m38.016s", 4_178_016],
  ["Retry after 2 minutes and 5 seconds", 125_000],
  ["Try again in ~12 min.", 750_000],
  ["Try again in 4 days 20 hours 9 minutes.", 418_140_000],
  ["Resets in 2hr 15min", 8_100_000],
  ["Upgrade, or wait 3 hours 43 minutes for your limit to reset.", 13_380_000],
  ["Retry your request in about an hour", 3_600_000],
  ["Your allowance renews in 2 weeks", 1_209_600_000],
  ["Come back in 01:02:03", 3_723_000],
  ["Please retry after 1,800 seconds", 1_800_000],
  ["Please try again 30 seconds later", 30_000],
  ["Retry after 30.", 30_000],
  ["Retry-After: 12", 12_000],
  ["Server requested 90s retry delay (max: 60s).", 90_000],
  ["Quota spent, back in 20s", 20_000],
  [String.raw`{"message":"{\"retryDelay\": \"47s\"}"}`, 47_000],
  ['{"retry_after_seconds":12,"limit":5}', 12_000],
  ['{"retryAfterMs":250}', 250],
  ['{"retryDelay":{"seconds":30}}', 30_000],
  ['{"wait_seconds":30,"wait":true}', 30_000],
  ["{'resets_in_seconds': 7200}", 7_200_000],
  ['{"resets_at":1767229200}', 3_600_000],
  ['{"resetAt":1767229200000}', 3_600_000],
  ['{"quotaResetTimeStamp":"2026-01-01T02:00:00Z"}', 7_200_000],
  ['429: {"metadata":{"headers":{"X-RateLimit-Remaining":"0","X-RateLimit-Reset":"1767229200000"}}}', 3_600_000],
  ["Usage limit reached|1767229200", 3_600_000],
  ["请 30 秒后重试", 30_000],
  ["额度将于 3 小时 20 分钟后恢复", 12_000_000],
  ["请一分钟后再试", 60_000],
  ["请等待 5 秒", 5000],
  ["请三十秒后重试", 30_000],
  ["预计 10 分钟内恢复", 600_000],
  ["Please try in thirty seconds", 30_000],
  ["Try again in 1-2 minutes", 120_000],
  ["You can send more messages in 2 hours", 7_200_000],
  ["Limited for the next 15 minutes", 900_000],
  ["The block expires in 20 minutes", 1_200_000],
  ["Back off for 10 seconds", 10_000],
  ['{"retryAfter":"PT1M30S"}', 90_000],
  ['{"clears_in":900}', 900_000],
  ['{"seconds_until_reset":300}', 300_000],
  ['{"blocked_until":"2026-01-01T01:00:00Z"}', 3_600_000],
  ["请四十五秒后重试", null],
  ["Retry after twenty-five seconds", null],
  ["timed out after 30 seconds; retry in 3 different ways", null],
  ["Limits reset every 5 hours", null],
  ["Connection reset after 30s", null],
  ['{"retry_after":0}', null],
  ["It was reset at 2025-06-01T00:00:00Z", null],
  ['422: {"detail":[{"msg":"No","input":"try again in 5 hours, retry_after: 60"}]}', null],
])("%j asks for a wait of %s ms", (text, expected) => expect(read(text).hintMs).toBe(expected));

test.each([
  ["已用完，2026-01-02 08:00:00 UTC+8 后可继续使用", "2026-01-02T00:00"],
  ["resets at 2026-01-01T05:00:00Z (2056)", "2026-01-01T05:00"],
  ["It will reset at 2026-01-01 11:30:00 +0800 CST. Upgrade.", "2026-01-01T03:30"],
  ["Blocked until 2026-01-02 09:00 UTC+5:30", "2026-01-02T03:30"],
  ["You regain access on 2026-02-01 at 00:00 UTC.", "2026-02-01T00:00"],
  ["The quota will reset at 01-03 07:15:00 UTC.", "2026-01-03T07:15"],
  ["Resets at 00:00 UTC on February 1", "2026-02-01T00:00"],
  ["Try again after Fri, 02 Jan 2026 10:00:00 GMT", "2026-01-02T10:00"],
  ["resets 10am (Asia/Seoul)", "2026-01-01T01:00"],
  ["resets 8am (Asia/Seoul)", "2026-01-01T23:00"],
  ["resets 12:30am (Europe/London)", "2026-01-01T00:30"],
  ["resets Jan 3, 7pm (America/New_York)", "2026-01-04T00:00"],
  ["resets Mar 9 at 7pm (America/New_York)", "2026-03-09T23:00"],
  ["Resets Monday 9:00 AM PT", "2026-01-05T17:00"],
  ["Quotas reset at midnight Pacific time.", "2026-01-01T08:00"],
  ["Try again tomorrow at 09:00 UTC", "2026-01-02T09:00"],
  ["额度将于北京时间 2026年1月2日 08:00 重置", "2026-01-02T00:00"],
  ["请在明天下午3点(北京时间)后再试", "2026-01-02T07:00"],
])("%j names the moment %s UTC", (text, expected) => {
  expect(resetOf(text)).toBe(expected);
  expect(read(text).hintMs).toBe(Date.parse(`${expected}Z`) - NOW);
});

test.each([
  ["Try again at 7:58 PM.", "2026-01-01T03:58"],
  ["try again at Jan 23rd, 2026 4:15 AM.", "2026-01-23T12:15"],
  ["Your quota will refresh on 2/1/2026, 3:00:00 PM.", "2026-01-02T23:00"],
  ["Allowance resets on 2026-02-01.", "2026-02-01T08:00"],
  ["It resets when your cycle ends on 1/24/2026", "2026-01-24T08:00"],
  ["resets 5pm (Not/Anywhere)", "2026-01-01T01:00"],
  ["resets at 18:00 CST", "2026-01-01T02:00"],
  ["Your limit will reset at 2026-01-01 12:00:00", "2026-01-01T04:00"],
  ["您的限额将在 2026-01-01 12:00:00 重置", "2026-01-01T04:00"],
  ["重置时间：2026/1/2 0:00", "2026-01-01T16:00"],
])("%j has no zone, so %s UTC is a guess and no wait", (text, expected) => {
  expect(resetOf(text)).toBe(expected);
  expect(read(text)).toMatchObject({ hintMs: null, reset: { zoneKnown: false } });
});

test("a time from Zhipu itself is known to be China's", () => {
  expect(read("Your limit will reset at 2026-01-01 12:00:00", { provider: "zai" }).hintMs).toBe(14_400_000);
});

test("a reset is shown in local time with its zone, and a guess is called one", () => {
  const resetsAtMs = NOW + 3_000_000;
  expect(describeReset({ resetsAtMs, resetZoneKnown: true }, NOW)).toBe(
    "The limit resets in 50 minutes, at 2025-12-31 16:50 PST.",
  );
  expect(describeReset({ resetsAtMs, resetZoneKnown: false }, NOW)).toBe(
    "The limit may reset at 2025-12-31 16:50 PST, but the provider's time zone is unknown, so that is not waited for.",
  );
});

test("any moment of the coming year is read back from each way of writing it", async () => {
  const spellings = [
    (date) => `resets at ${date.toISOString()}`,
    (date) => `try again after ${date.toUTCString()}`,
    (date) => `{"resets_at":${date.getTime() / 1000}}`,
    (date) =>
      `resets ${date.toLocaleString("en-US", { timeZone: "Asia/Kolkata", dateStyle: "long", timeStyle: "medium" })} (Asia/Kolkata)`,
  ];
  await fc.assert(
    fc.property(fc.integer({ min: 1, max: 365 * 86_400 }), fc.constantFrom(...spellings), (seconds, spell) => {
      expect(read(spell(new Date(NOW + seconds * 1000))).hintMs).toBe(seconds * 1000);
    }),
    { seed: 1 },
  );
});

test("whatever a provider writes, the wait is a whole number of milliseconds within a year, or nothing", async () => {
  const pieces = fc.constantFrom(
    ..."retry after |resets at |99|1e9|.|:|-|/|0|2026|s|days|pm|Feb |UTC|+| |1798000000".split("|"),
  );
  const values = fc.array(pieces, { maxLength: 10 }).map((parts) => parts.join(""));
  await fc.assert(
    fc.property(values, values, (text, header) => {
      const { hintMs } = read(`429 ${text}`, { headers: { "retry-after": header } });
      return hintMs === null || (Number.isInteger(hintMs) && hintMs >= 0 && hintMs <= 366 * 86_400_000);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test("a date in Retry-After is read with its year: a past one asks for no wait, and a far one is a mistake", () => {
  const moments = fc.date({ min: new Date("1900-01-01"), max: new Date("9999-12-31"), noInvalidDate: true });
  fc.assert(
    fc.property(moments, (moment) => {
      const waitMs = Date.parse(moment.toUTCString()) - NOW;
      const { hintMs } = read("503 No", { headers: { "retry-after": moment.toUTCString() } });
      expect(hintMs).toBe(waitMs > 366 * 86_400_000 ? null : Math.max(0, waitMs));
    }),
    { seed: 1, examples: [[new Date(0)], [new Date("2100-01-01")]] },
  );
});

test("an exact header beats the round figure that pi makes of it, and a figure alone is never too early", () => {
  const waitMs = (minutes, resetInSeconds) => {
    const headers = resetInSeconds && {
      "x-codex-primary-used-percent": "100",
      "x-codex-primary-reset-at": String(NOW / 1000 + resetInSeconds),
    };
    const text = `You have hit your ChatGPT usage limit (plus plan). Try again in ~${minutes} min.`;
    return read(text, { status: 429, headers: headers ?? {} }).hintMs;
  };
  expect([waitMs(0, 11), waitMs(2, 95), waitMs(0), waitMs(2, 9000)]).toEqual([11_000, 95_000, 30_000, 150_000]);
});

test("the wait of a Copilot user's own limit is read, and outlasts a shorter Retry-After", () => {
  const ofUser = { "x-ratelimit-user-retry-after": "900" };
  expect(read("429 No", { headers: ofUser }).hintMs).toBe(900_000);
  expect(read("429 No", { headers: { ...ofUser, "retry-after": "1" } }).hintMs).toBe(900_000);
});
