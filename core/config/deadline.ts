import { MINUTE_MS, SECOND_MS } from "../common/time.ts";
import type { Settings } from "./settings.ts";

/** Hands a pi's deadline, as an ISO time, to any pi that its tools start. */
export const DEADLINE_VARIABLE = "PI_RETRACE_DEADLINE_AT";

/** A job that is killed at its limit runs no further step, so pi must end early enough for `check` to run. */
const beforeTheKill = (startMs: number, limitMs: number): number =>
  limitMs > 0 ? startMs + limitMs - Math.min(MINUTE_MS, limitMs / 10) : Number.NaN;

/**
 * The time, in epoch milliseconds, past which no wait of ours may run: the earliest of `deadlineMs`, a parent's deadline
 * and the CI job's limit. `env` must be the environment as pi got it, before `DEADLINE_VARIABLE` was set for its tools.
 */
export function deadlineOf(
  { deadlineMs }: Pick<Settings, "deadlineMs">,
  env: NodeJS.ProcessEnv,
  piStartMs: number = performance.timeOrigin,
): number | undefined {
  const deadlines = [
    deadlineMs ? piStartMs + deadlineMs : Number.NaN,
    Date.parse(env[DEADLINE_VARIABLE] ?? ""),
    // GitLab CI.
    beforeTheKill(Date.parse(env.CI_JOB_STARTED_AT ?? "") || piStartMs, Number(env.CI_JOB_TIMEOUT) * SECOND_MS),
    // Buildkite does not say when the job began. Counted from pi's start, the limit is never too early.
    beforeTheKill(piStartMs, Number(env.BUILDKITE_TIMEOUT) * MINUTE_MS),
  ].filter(Number.isFinite);
  return deadlines.length > 0 ? Math.floor(Math.min(...deadlines)) : undefined;
}
