import * as fc from "fast-check";
import { expect, test } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../core/common/time.ts";
import { windowName } from "../../../core/limits/window-length.ts";
import { windowsInFrame, windowsInHeaders } from "../../../core/limits/windows.ts";

const NOW_MS = Date.UTC(2026, 11, 1, 8);
const IN_AN_HOUR = String(NOW_MS / 1000 + 3600);
const brief = (windows) =>
  windows.map(({ lengthMs, subject, used, resetsAtMs }) => [
    lengthMs,
    subject,
    used,
    resetsAtMs && resetsAtMs - NOW_MS,
  ]);

const CASES = {
  "a Claude plan": [
    {
      "anthropic-ratelimit-unified-5h-utilization": "0.9",
      "anthropic-ratelimit-unified-5h-reset": IN_AN_HOUR,
      "Anthropic-Ratelimit-Unified-7d_sonnet-Utilization": " 1.04 ",
      "anthropic-ratelimit-unified-overage-utilization": "0.5",
    },
    [
      [5 * HOUR_MS, "", 0.9, HOUR_MS],
      [7 * DAY_MS, "sonnet", 1, null],
    ],
  ],
  "Anthropic's API": [
    {
      "anthropic-ratelimit-input-tokens-limit": "1000",
      "anthropic-ratelimit-input-tokens-remaining": "750",
      "anthropic-ratelimit-input-tokens-reset": "2026-12-01T08:00:15Z",
    },
    [[MINUTE_MS, "input tokens", 0.25, 15_000]],
  ],
  "a Codex plan with one window": [
    {
      "x-codex-primary-used-percent": "12.5",
      "x-codex-primary-window-minutes": "10080",
      "x-codex-primary-reset-after-seconds": "600",
      "x-codex-secondary-used-percent": "0",
      "x-codex-secondary-window-minutes": "0",
    },
    [[7 * DAY_MS, "", 0.125, 600_000]],
  ],
  "OpenAI's API": [
    { "x-ratelimit-limit-tokens": "200", "x-ratelimit-remaining-tokens": "50", "x-ratelimit-reset-tokens": "6m0s" },
    [[null, "tokens", 0.75, 360_000]],
  ],
  "a period in the name": [
    {
      "x-ratelimit-limit-requests-day": "100",
      "x-ratelimit-remaining-requests-day": "0",
      "x-ratelimit-reset-requests-day": "33.5",
    },
    [[DAY_MS, "requests", 1, 33_500]],
  ],
  "a gateway": [
    { "X-RateLimit-Limit": "50", "X-RateLimit-Remaining": "10", "X-RateLimit-Reset": `${IN_AN_HOUR}000` },
    [[null, "", 0.8, HOUR_MS]],
  ],
  "values that say nothing": [
    {
      "anthropic-ratelimit-unified-5h-utilization": "",
      "x-ratelimit-limit-tokens": "100",
      "x-ratelimit-remaining-tokens": "-1",
      "x-ratelimit-limit-requests": "0",
      "x-ratelimit-remaining-requests": "0",
      "x-ratelimit-remaining": "5",
    },
    [],
  ],
};

test.each(Object.keys(CASES))("the headers of %s", (name) => {
  const [headers, windows] = CASES[name];
  expect(brief(windowsInHeaders(headers, NOW_MS))).toEqual(windows);
});

test("Codex's websocket frame", () => {
  const primary = { used_percent: 96, window_minutes: 300, reset_at: Number(IN_AN_HOUR) };
  const frame = { type: "codex.rate_limits", rate_limits: { primary, secondary: null } };
  expect(brief(windowsInFrame(frame, NOW_MS))).toEqual([[5 * HOUR_MS, "", 0.96, HOUR_MS]]);
});

test("whatever a provider sends, a window is numbers and plain words", () => {
  const names = Object.values(CASES).flatMap(([headers]) => Object.keys(headers));
  const value = fc.oneof(fc.string({ unit: "binary" }), fc.double().map(String), fc.nat().map(String));
  const name = fc.oneof(
    fc.constantFrom(...names),
    fc.string({ unit: "binary" }).map((text) => `x-ratelimit-remaining-${text}`),
  );
  fc.assert(
    fc.property(fc.dictionary(name, value, { minKeys: 12 }), fc.jsonValue(), (headers, primary) => {
      const frame = { rate_limits: { primary } };
      for (const window of [...windowsInHeaders(headers, NOW_MS), ...windowsInFrame(frame, NOW_MS)]) {
        expect(window.used >= 0 && window.used <= 1).toBe(true);
        expect(window.subject).toMatch(/^[a-z\d ]*$/);
        expect([window.lengthMs ?? 0, window.resetsAtMs ?? 0].every(Number.isSafeInteger)).toBe(true);
      }
    }),
    { seed: 1 },
  );
});

test("a window is named as people name it", () => {
  const lengths = [MINUTE_MS, 90 * MINUTE_MS, 5 * HOUR_MS, 3 * DAY_MS, 7 * DAY_MS];
  expect(lengths.map(windowName)).toEqual(["per-minute", "90-minute", "5-hour", "3-day", "weekly"]);
});
