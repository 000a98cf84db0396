// Plays an episode again under other settings. The machine is the live one; only the provider is taken from the record.
import { maxRetries, requestsPerAttempt } from "../../../core/policy/pi-retry-settings.ts";
import { type Answer, type PlayedCall, playCall } from "../../../core/policy/play.ts";
import { recoveryIsOn } from "../../../core/policy/scene.ts";
import { INITIAL_STATE } from "../../../core/policy/state.ts";
import { type ClassifiedError, isRecovery, type PolicySettings } from "../../../core/policy/step.ts";
import { type FailedCall, type LostEpisode, type Outlook, resetOf, type SeenError, tasksLost } from "./evidence.ts";

/** The two ends of the jitter. */
const [SHORTEST_PAUSES, LONGEST_PAUSES] = [0, 1];
/** More than a day of recovery makes. Some users set `retry.maxRetries` to a million. */
const MOST_ATTEMPTS = 3000;

/** The figures assume the worst that the record allows: that each model stayed down until it was seen to be back. */
export interface Replay {
  /** The failed tasks that would not have failed: the one that is saved, and the resumes after it. */
  spared: number;
  /** Those, and the ones that are spared if a model was back sooner than anybody saw, or if a fix works. */
  possiblySpared: number;
  resumesSaved: number;
  requests: number;
  waitMs: number;
  /** Whether recovery took over from pi. */
  carriedOn: boolean;
  /** Of the first call that succeeds, if one does. */
  answer?: { atMs: number; heldUpMs: number; onFallback: boolean };
}

/** Of a fallback that the episode never tried, nothing is known. At worst it fails in the same way. */
const untried = ({ first }: FailedCall): Outlook => ({ errors: [first], downUntilMs: -Infinity, backByMs: Infinity });

/** A reset that is still ahead has come nearer. A wait that has passed would have been asked for again. */
function errorAt(seen: SeenError, nowMs: number): ClassifiedError {
  const leftMs = (resetOf(seen) ?? nowMs) - nowMs;
  return leftMs > 0 ? { ...seen.error, hintMs: leftMs } : seen.error;
}

function replayCall(
  call: FailedCall,
  { outlooks }: LostEpisode,
  startMs: number,
  settings: PolicySettings,
  jitter: number,
): PlayedCall & { perhapsAnswered: boolean } {
  const outlookOf = (model: string): Outlook => outlooks.get(model) ?? untried(call);
  function answer(model: string, nowMs: number, attemptNo: number): Answer {
    const { errors, backByMs } = outlookOf(model);
    if (nowMs >= backByMs || attemptNo > MOST_ATTEMPTS) return {};
    // While the replay keeps pace with the record, each attempt fails as it did. After that, it meets the latest error.
    const recorded = model === call.model ? call.errors[attemptNo - 1] : undefined;
    const latest = errors.findLast((error) => error.startMs <= nowMs) ?? (errors[0] as SeenError);
    const seen = recorded && nowMs <= recorded.startMs ? recorded : latest;
    // pi's own attempts spend nothing of recovery's budget.
    const costUsd = attemptNo > 1 + maxRetries(settings.retry) ? seen.costUsd : 0;
    return { error: errorAt(seen, nowMs + seen.durationMs), durationMs: seen.durationMs, costUsd };
  }
  // A doubtful stop gets more tries on a model that has answered before, which is the costlier case.
  const state = { ...INITIAL_STATE, answered: [call.model] };
  const played = playCall(answer, settings, { model: call.model, startMs, jitter: () => jitter, state });
  const perhapsAnswered =
    played.attempts.some(({ model, atMs }) => atMs >= outlookOf(model).downUntilMs) ||
    played.steps.some(({ kind }) => kind === "fix");
  return { ...played, answered: played.answered && played.attempts.length <= MOST_ATTEMPTS, perhapsAnswered };
}

/** Each lost call starts when it really did, or as soon as the one before it is given up. */
function replay(episode: LostEpisode, settings: PolicySettings, jitter: number): Replay {
  const result: Replay = { spared: 0, possiblySpared: 0, resumesSaved: 0, requests: 0, waitMs: 0, carriedOn: false };
  let endMs = 0;
  for (const [index, call] of episode.calls.entries()) {
    const startMs = Math.max(call.first.startMs, endMs);
    const played = replayCall(call, episode, startMs, settings, jitter);
    endMs = played.endMs;
    result.requests += played.attempts.length * requestsPerAttempt(settings.retry);
    result.waitMs += played.waitMs;
    result.carriedOn ||= played.steps.some(isRecovery);
    if (played.perhapsAnswered) result.possiblySpared ||= tasksLost(episode, index);
    if (played.answered) {
      const resumesSaved = Math.max(0, episode.manualResumes - index);
      const answer = {
        atMs: endMs,
        heldUpMs: endMs - startMs,
        onFallback: played.attempts.at(-1)?.model !== call.model,
      };
      return { ...result, spared: tasksLost(episode, index), resumesSaved, answer };
    }
  }
  // The user's last prompt made one more request, which succeeded.
  const lastPromptAnswered = episode.manualResumes >= episode.calls.length;
  return { ...result, requests: result.requests + Number(lastPromptAnswered) };
}

/** The replay that saves the fewest tasks, however recovery's pauses fall. */
export function surestReplay(episode: LostEpisode, settings: PolicySettings): Replay {
  if (!recoveryIsOn(settings)) return replay(episode, settings, SHORTEST_PAUSES);
  // An attempt that is still failing when `recoverForMs` runs out takes the place of the last try.
  const recoverForMs = Math.max(Math.sign(settings.recoverForMs), settings.recoverForMs - episode.longestAttemptMs);
  const slow = replay(episode, { ...settings, recoverForMs }, LONGEST_PAUSES);
  if (slow.spared === 0) return slow;
  const hasty = replay(episode, settings, SHORTEST_PAUSES);
  return hasty.spared < slow.spared ? hasty : slow;
}

/** The fewest tasks saved, with the most requests and the most waiting. */
export function worstReplay(episode: LostEpisode, settings: PolicySettings): Replay {
  const surest = surestReplay(episode, settings);
  if (!recoveryIsOn(settings)) return surest;
  const all = [surest, ...[SHORTEST_PAUSES, LONGEST_PAUSES].map((jitter) => replay(episode, settings, jitter))];
  const most = (figure: "possiblySpared" | "requests" | "waitMs"): number => Math.max(...all.map((one) => one[figure]));
  return { ...surest, possiblySpared: most("possiblySpared"), requests: most("requests"), waitMs: most("waitMs") };
}
