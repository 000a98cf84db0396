import * as fc from "fast-check";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { HOUR_MS, isoTime, MINUTE_MS } from "../../../core/common/time.ts";
import { TaskAlerts } from "../../../extension/ui/alerts/task-alerts.ts";
import { notification, Title } from "../../../extension/ui/alerts/terminal.ts";
import { waitOf } from "../../../extension/ui/child-waits.ts";
import { replayPi } from "../../support/replay/replay-pi.ts";

const NOW_MS = Date.UTC(2026, 11, 1, 8);
const cause = { model: "relay/large", errorClass: "cap", reason: "quota", evidence: 429 };

beforeEach(() => {
  vi.stubEnv("TZ", "UTC");
  return () => {
    vi.unstubAllEnvs();
    vi.restoreAllMocks();
  };
});

/** Takes these pauses one after another, and says before which of them the user is called. */
function calledBefore(pausesInMinutes) {
  const alerts = new TaskAlerts();
  let nowMs = NOW_MS;
  return pausesInMinutes.flatMap((minutes, index) => {
    const alert = alerts.onWait({ retryAtMs: nowMs + minutes * MINUTE_MS, cause }, nowMs);
    nowMs += minutes * MINUTE_MS;
    return alert && !alert.isRepeat ? index : [];
  });
}

test.each([
  ["a minute is no long wait", [1], []],
  ["short pauses add up", [0.25, 0.5, 0.5, 1, 1], [2]],
  ["probes are one wait", [2, 4, 8, 15, 15, 15], [0]],
  ["a sleep after an outage is news, and so is the next sleep", [2, 1, 240, 300], [0, 2, 3]],
])("%s", (_name, pauses, called) => {
  expect(calledBefore(pauses)).toEqual(called);
});

test("two models that are tried in turn ring once each", () => {
  const alerts = new TaskAlerts();
  const repeats = ["b", "c", "b", "c"].map((to) => alerts.onSwitch({ from: "a", to, cause }).isRepeat);
  expect(repeats).toEqual([false, false, true, true]);
});

test.each([
  [{ outcome: "ok" }, undefined, "finished"],
  [{ outcome: "ok", no_answer: "empty" }, "stopped", "stopped"],
  [{ outcome: "failed" }, "stopped", "stopped"],
  [{ outcome: "cancelled", cancelled_by: "user" }, undefined, undefined],
  [{ outcome: "cancelled", cancelled_by: "signal", cancel_signal: "SIGINT" }, undefined, undefined],
  [{ outcome: "cancelled", cancelled_by: "signal", cancel_signal: "SIGTERM" }, undefined, "stopped"],
])("the end of %o is %s, and after a long wait %s", (task, withoutWait, afterWait) => {
  const alerts = new TaskAlerts();
  expect(alerts.onEnd(task)?.event).toBe(withoutWait);
  alerts.onWait({ retryAtMs: NOW_MS + HOUR_MS, cause }, NOW_MS);
  expect(alerts.onEnd(task)?.event).toBe(afterWait);
});

test("children that wait are counted, with the first and the last to go on", () => {
  const child = (hours) => ({
    waiting_until: isoTime(NOW_MS + hours * HOUR_MS),
    waiting_for: "quota",
    provider: "zai",
  });
  expect(waitOf([child(1), child(1)], NOW_MS).text).toBe("2 child tasks wait until 09:00: quota on zai");
  expect(waitOf([child(25), child(1)], NOW_MS).text).toBe("2 child tasks wait until 09:00 to Wed 09:00: quota on zai");
});

describe("the terminal", () => {
  test.each([
    [{ TERM: "xterm-kitty" }, "\x07\x1b]9;pi in shop: Done\x07"],
    [{ TERM: "xterm" }, "\x07\x1b]9;pi in shop: Done\x07\x1b]777;notify;pi in shop;Done\x07"],
    [{ LC_TERMINAL: "iTerm2", TMUX: "1" }, "\x07\x1bPtmux;\x1b\x1b]9;pi in shop: Done\x07\x1b\\"],
  ])("%o gets a bell and one notification that it knows", (env, sequence) => {
    expect(notification("shop", "Done", env)).toBe(sequence);
  });

  test("no text can end a notification or a title, or start a sequence of its own", () => {
    const piece = fc.constantFrom(
      "\x1b",
      "\x07",
      "\x9c",
      "\x9d",
      "\x1b]52;c;eA==\x07",
      "\x1b\\",
      ";",
      "\r\n",
      "\u202e",
      "a",
    );
    const text = fc.string({ unit: fc.oneof(piece, fc.string({ unit: "binary", maxLength: 2 })) });
    const skeleton = (sequence) => sequence.replace(/[^\p{Cc}\p{Bidi_Control};]/gu, "");
    fc.assert(
      fc.property(text, text, (project, words) => {
        expect(skeleton(notification(project, words, {}))).toBe(skeleton(notification("", "", {})));
        const ctx = { cwd: project, sessionManager: { getSessionName: () => words }, ui: { setTitle: vi.fn() } };
        new Title().show(ctx, words);
        expect(skeleton(ctx.ui.setTitle.mock.lastCall[0])).toMatch(/^;*$/);
      }),
      { seed: 1 },
    );
  });

  /** Plays a throttle of this many seconds, and returns what reached the terminal. */
  async function throttled(seconds, { mode = "tui", ...settings } = {}) {
    const [pi, titles] = [replayPi({ settings: { project: "shop", ...settings } }), []];
    Object.assign(pi.ctx, { mode, cwd: "/home/shop" });
    Object.assign(pi.ctx.ui, { setTitle: (title) => titles.push(title), setWorkingMessage() {} });
    pi.ctx.sessionManager.getSessionName = () => undefined;
    const stdout = vi.spyOn(process.stdout, "write").mockReturnValue(true);
    await pi.play("throttle", {
      after_provider_response: ({ headers }) => void Object.assign(headers, { "retry-after": String(seconds) }),
    });
    expect(pi.notices.join()).not.toContain("fault");
    return { titles, texts: stdout.mock.calls.map(([sequence]) => /pi in shop: (\P{Cc}*)/u.exec(sequence)[1]) };
  }

  test("tells of a long wait and of the finish, and the title is pi's in between", async () => {
    const { titles, texts } = await throttled(90);
    expect(titles).toEqual(["Waiting until 08:01 - π - shop", "π - shop", "Finished - π - shop"]);
    expect(texts).toEqual([
      "The task is waiting out rate limit (429) on relay/coder-large. The next try is at 08:01.",
      expect.stringMatching(/^The task finished, after 1 min/),
    ]);
  });

  test.each([
    ["after a short wait", 30, {}],
    ["with notify off", 90, { notify: false }],
    ["outside the TUI", 90, { mode: "rpc" }],
  ])("is left alone %s", async (_name, seconds, settings) => {
    expect(await throttled(seconds, settings)).toEqual({ titles: [], texts: [] });
  });
});

test("the footer warns of a limit in Codex's frame, and clears by itself at the reset", async () => {
  const pi = replayPi();
  pi.ctx.mode = "tui";
  const primary = { used_percent: 90, window_minutes: 300, reset_after_seconds: 7200 };
  const data = { type: "codex.rate_limits", rate_limits: { primary } };
  await pi.play("answer", { provider_stream_event: (event) => void Object.assign(event, { data }) });
  expect(pi.statuses).toEqual(["5-hour limit 90% used, resets 10:00, runs out about 08:20 at this pace"]);
  expect(pi.attempts()).toMatchObject([
    { limit_window_ms: 5 * HOUR_MS, limit_used: 0.9, limit_resets_at: "2026-12-01T10:00:00.000Z" },
  ]);
  await pi.clock.advance(2 * HOUR_MS);
  expect(pi.statuses.slice(1)).toEqual(["5-hour limit 90% used, resets 10:00", undefined]);
});
