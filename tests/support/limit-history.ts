// A subscriber's two days, in which the five-hour window fills twice.
import { HOUR_MS, isoTime, MINUTE_MS } from "../../core/common/time.ts";
import { toRecords } from "./history.ts";
import { oneTask } from "./planted-tasks.ts";

const CAP = { outcome: "error", http_status: 429, reason: "quota", error_class: "cap" };
const [FIVE_HOURS_MS, WEEK_MS] = [5 * HOUR_MS, 168 * HOUR_MS];

/** The fills block for an hour and for half an hour. The project "shop" uses three quarters, by price. */
export function limitHistory(startMs) {
  const at = (hours, moreMs = 0) => isoTime(startMs + hours * HOUR_MS + moreMs);
  const reading = (limit_used, limit_resets_at, limit_window_ms = FIVE_HOURS_MS) => ({
    limit_window_ms,
    limit_used,
    limit_resets_at,
  });
  const reply = (cost_usd, ...window) => ({ input_tokens: 900, output_tokens: 100, cost_usd, ...reading(...window) });
  const task = (hours, project, model, attempts) =>
    oneTask(startMs + hours * HOUR_MS, attempts, { provider: "anthropic", project, model });
  return toRecords([
    ...task(0, "shop", "opus", [reply(2, 0.5, at(5))]),
    // The probe is told of the same reset, a second off, and the good reply comes well after it.
    ...task(4, "shop", "opus", [
      { ...CAP, ...reading(1, at(5)) },
      { ...CAP, ...reading(1, at(5, -1000)), started_at: at(4, 30 * MINUTE_MS) },
      { ...reply(1, 0.4, at(100), WEEK_MS), started_at: at(6) },
    ]),
    ...task(28.5, "docs", "sonnet", [
      { ...CAP, ...reading(1, at(29)) },
      { ...reply(1, 0.25, at(34)), started_at: at(29) },
    ]),
    ...oneTask(startMs, [reply(9, 1, at(0, 1000), MINUTE_MS)], { provider: "openai" }),
  ]);
}
