// The last step of finding incidents: say what kind of trouble a burst was.

import { digest } from "../../../core/common/hash.ts";
import { byFrequency } from "../../../core/common/lists.ts";
import { plural } from "../../../core/common/text.ts";
import { isoTime } from "../../../core/common/time.ts";
import { storedClassification } from "../../../core/rules/stored-classification.ts";
import { sessionKeyOf } from "../../store/derived/session-tasks.ts";
import { type AttemptRow, classOf, gotNoAnswer, isError } from "../attempt.ts";
import { type Burst, burstOf, isLimit } from "./bursts.ts";

export type IncidentKind = "outage" | "cap" | "network" | "parallel" | "throttle";

/** A stray error from elsewhere does not change whose trouble it was. */
const NEARLY_ALL = 0.8;
/** With no good reply since, an incident counts as ongoing for this long after its last error, or until its reset. */
const ONGOING_MS = 5 * 60_000;

export interface Incident {
  incident_id: string;
  title: string;
  kind: IncidentKind;
  provider: string;
  /** Set if the trouble was one machine's alone. */
  host: string | null;
  started_at: string;
  /** Exclusive, and never in the future. */
  ended_at: string;
  /** Of a cap that is still going on. */
  resets_at: string | null;
  ongoing: 0 | 1;
  duration_ms: number;
  models: string;
  reason: string | null;
  explanation: string;
}

type Diagnosis = Pick<Incident, "kind" | "host" | "title" | "explanation">;

const shareOf = (errors: AttemptRow[], holds: (error: AttemptRow) => boolean): number =>
  errors.filter(holds).length / errors.length;

function diagnose(provider: string, burst: Burst, during: AttemptRow[]): Diagnosis {
  const { errors } = burst;
  const [host = null] = byFrequency(errors.map((error) => error.host));
  const onOneMachine = shareOf(errors, (error) => error.host === host) >= NEARLY_ALL;
  const othersGotReplies = during.some((attempt) => attempt.host !== host && !isError(attempt));

  if (isLimit(burst)) {
    const explanation =
      "An allowance or a balance was used up. Retries do not help; a reset, a top-up or another provider does.";
    return { kind: "cap", host: onOneMachine && othersGotReplies ? host : null, title: `${provider} cap`, explanation };
  }
  // Without another machine to compare with, a stream that breaks midway may as well be the provider's fault.
  const neverConnected = shareOf(errors, (error) => error.stage !== "stream") >= NEARLY_ALL;
  if (onOneMachine && shareOf(errors, gotNoAnswer) >= NEARLY_ALL && (othersGotReplies || neverConnected)) {
    const machine = host ?? "One machine";
    const comparison = othersGotReplies
      ? "while other machines got replies"
      : "and no other machine shows whether it was up";
    const explanation = `${machine} could not reach ${provider}, ${comparison}. Check its DNS, proxy and link.`;
    return {
      kind: "network",
      host,
      title: host === null ? `network to ${provider}` : `network of ${host}`,
      explanation,
    };
  }
  if (shareOf(errors, (error) => classOf(error) === "throttle") <= 0.5) {
    const explanation = `${provider} failed far more often than it usually does. Longer retries or a fallback model get a task through.`;
    return { kind: "outage", host: null, title: `${provider} outage`, explanation };
  }
  const sessions = new Set(during.map(sessionKeyOf)).size;
  if (sessions > 1) {
    const explanation = `${plural(sessions, "session")} ran into one rate limit together. Run fewer at once, or turn on shareWaits.`;
    return { kind: "parallel", host: null, title: `parallel runs on ${provider}`, explanation };
  }
  const explanation = "One session alone ran into the rate limit. Wait longer between retries, or raise the limit.";
  return { kind: "throttle", host: null, title: `${provider} rate limit`, explanation };
}

/** `attempts` are the provider's, in and around the burst. */
export function describeIncident(provider: string, burst: Burst, attempts: AttemptRow[], nowMs: number): Incident {
  const { startMs, errors } = burst;
  // A cap has only lasted until now, wherever its reset lies.
  const endMs = Math.max(burstOf(errors).endMs, Math.min(burst.endMs, nowMs));
  const [started_at, ended_at] = [isoTime(startMs), isoTime(endMs)];
  const during = attempts.filter((attempt) => attempt.started_at >= started_at && attempt.started_at < ended_at);
  const { title, kind, host, explanation } = diagnose(provider, burst, during);
  const resetMs = storedClassification(errors.at(-1) as AttemptRow).resetsAtMs ?? 0;
  const answersAgain = (attempt: AttemptRow): boolean =>
    !isError(attempt) && attempt.started_at >= ended_at && (host === null || attempt.host === host);
  const ongoing = nowMs < Math.max(endMs + ONGOING_MS, resetMs) && !attempts.some(answersAgain);
  return {
    incident_id: digest((errors[0] as AttemptRow).attempt_id, 12),
    title,
    kind,
    provider,
    host,
    started_at,
    ended_at,
    resets_at: ongoing && kind === "cap" && resetMs > nowMs ? isoTime(resetMs) : null,
    ongoing: ongoing ? 1 : 0,
    duration_ms: endMs - startMs,
    models: byFrequency(errors.flatMap((error) => error.model ?? [])).join(", "),
    reason: byFrequency(errors.map((error) => error.reason ?? error.failure_kind))[0] ?? null,
    explanation,
  };
}
