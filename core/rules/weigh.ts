import type { ProviderError } from "../errors/provider-error.ts";
import { RANKS, SHORT_WAIT_MS } from "./builtin/vocabulary.ts";
import type { ErrorClass } from "./classification.ts";
import { isFirm, type Origin, type Signal } from "./signals.ts";

/** What the signals add up to. */
export interface Balance {
  /**
   * `proved`: act on it. `likely`: one weak signal, enough for a retry but not for a stop.
   * `disputed`: the signals conflict, and the side that retries is taken, for one retry.
   */
  standing: "proved" | "likely" | "disputed";
  /** The side that was taken, strongest signal first. */
  agreeing: [Signal, ...Signal[]];
  /** In a dispute, the other side. */
  opposing: Signal[];
}

/**
 * The statuses that providers send each class with. Local servers and relays send 500 for every kind of failure,
 * and nearly everyone sends 429 for a spent allowance or an empty balance.
 */
const SENT_WITH: Partial<Record<ErrorClass, number[]>> = {
  throttle: [400, 402, 403, 429],
  balance: [400, 401, 402, 403, 412, 429, 500],
  cap: [400, 402, 403, 429, 500],
  auth: [400, 401, 403, 407, 412, 429, 500],
  refusal: [400, 403, 421, 422, 451, 500],
  model_gone: [400, 404, 410, 422, 500, 503],
  bad_request: [400, 403, 404, 405, 410, 415, 422, 500, 501],
  overflow: [400, 413, 422],
};
/** These come with so many causes that they confirm exact words, but not loose ones. */
const CATCH_ALL_STATUSES = [429, 500];
/** A 5xx that asks for a retry, or tells of a step that failed, may be just what its status says. */
const OWNS_THE_FAULT =
  /please (?:retry|try again)(?! with)|can retry|retrying|still starting|(?<!service )\bunavailable\b|upstream response|failed to run|while (?:read|writ|check|fetch)ing|请重试/i;
/** The 4xx statuses that do not blame the request. */
const TRANSIENT_4XX = [408, 424, 425, 429, 498, 499];

/** Among equally strong signals, the more particular cause names the error. */
const CLASS_ORDER: ErrorClass[] = ["overflow", "refusal", "balance", "cap", "model_gone", "auth", "bad_request"];
const REASON_ORDER = ["overloaded", "quota", "rate-limit", "timeout", "decode", "transport", "server"];
const ORIGIN_ORDER: Origin[] = ["message", "status", "code", "transport"];

const retries = ({ rule }: Signal): boolean => rule.verdict === "retryable";
const isConclusive = ({ rank }: Signal): boolean => rank === "fact" || rank === "code";
const isNotEmpty = (signals: Signal[]): signals is Balance["agreeing"] => signals.length > 0;

function statusFits({ rule, rank }: Signal, { status, quotedStatus }: ProviderError): boolean {
  return (SENT_WITH[rule.errorClass] ?? []).some(
    (sent) => (sent === status || sent === quotedStatus) && (rank !== "clue" || !CATCH_ALL_STATUSES.includes(sent)),
  );
}

/** Every criterion is a property of the signal, so the order of the rules never matters. */
function strongestFirst(signals: Signal[], error: ProviderError): Signal[] {
  const place = <T>(order: readonly T[], item: T): number =>
    order.includes(item) ? order.indexOf(item) : order.length;
  // A gateway files what its filter blocks under the same status and codes as a wrong key.
  const mayHideRefusal = signals.some(({ rule }) => rule.reason === "auth" || rule.reason === "forbidden");
  const criteria: ((signal: Signal) => number)[] = [
    ({ rule }) => Number(rule.namesNoCause ?? false),
    (signal) => Number(!(mayHideRefusal && isFirm(signal) && signal.rule.errorClass === "refusal")),
    ({ rank }) => place(RANKS, rank),
    (signal) => Number(!retries(signal) && !statusFits(signal, error)),
    ({ rule }) => place(CLASS_ORDER, rule.errorClass),
    ({ rule }) => place(REASON_ORDER, rule.reason),
    ({ origin }) => place(ORIGIN_ORDER, origin),
    ({ rule }) => -rule.match.length,
  ];
  return signals.toSorted(
    (a, b) => criteria.map((score) => score(a) - score(b)).find(Boolean) ?? (a.rule.id < b.rule.id ? -1 : 1),
  );
}

/** The signals that name the cause. In a dispute those are the stronger side, which the one retry is there to test. */
export function namingSide({ agreeing, opposing }: Balance): Balance["agreeing"] {
  return isNotEmpty(opposing) && RANKS.indexOf(opposing[0].rank) < RANKS.indexOf(agreeing[0].rank)
    ? opposing
    : agreeing;
}

/** A stop takes a fact, a documented code, or signals from two parts of the error. */
function provesStop(stops: Balance["agreeing"], forRetry: Signal[], error: ProviderError): boolean {
  const [lead] = stops;
  if (stops.some(isConclusive)) return true;
  const origins = new Set(stops.map(({ origin }) => origin));
  const mayBeOutage = (error.status ?? 0) >= 500 && OWNS_THE_FAULT.test(error.message);
  if (statusFits(lead, error) && !mayBeOutage) origins.add("status");
  if (isFirm(lead)) {
    // No passing fault is worded as an empty balance, unless the balance is a gateway's own.
    if (lead.rule.errorClass === "balance" && error.status === null && !/upstream/i.test(error.message)) return true;
    // A rate limit's code says that some limit was hit, as 429 does, and a distant reset that a retry comes too soon.
    const hasLimitCode = forRetry.some(({ origin, rule }) => origin === "code" && rule.errorClass === "throttle");
    if (hasLimitCode && lead.rule.reason === "quota") origins.add("code");
    if (error.reset && error.reset.atMs - error.atMs > SHORT_WAIT_MS) origins.add("transport");
  }
  return origins.size >= 2;
}

/**
 * Firm signals are heard before clues. Where they disagree, the error gets one retry, because a wrong stop loses a task
 * and a wrong retry only a request.
 */
export function weigh(signals: Signal[], error: ProviderError): Balance | undefined {
  const ranked = strongestFirst(signals, error);
  const forRetry = ranked.filter(retries);
  const forStop = ranked.filter((signal) => !retries(signal));
  const heard = ranked.some(isFirm) ? ranked.filter(isFirm) : ranked;
  const heardForRetry = heard.filter(retries);
  const heardForStop = heard.filter((signal) => !retries(signal));
  const status = error.status ?? error.quotedStatus;
  const blamesRequest = status !== null && status < 500 && !TRANSIENT_4XX.includes(status);

  function retry(disputed: boolean): Balance | undefined {
    if (!isNotEmpty(forRetry)) return undefined;
    if (disputed) return { standing: "disputed", agreeing: forRetry, opposing: forStop };
    const origins = new Set(forRetry.map(({ origin }) => origin));
    if (statusFits(forRetry[0], error)) origins.add("status");
    const proved = origins.size >= 2 || forRetry.some(isConclusive);
    return { standing: proved ? "proved" : "likely", agreeing: forRetry, opposing: [] };
  }

  if (!isNotEmpty(forStop) || heardForStop.length === 0) {
    // Words alone do not outweigh a status that blames the request.
    return retry(blamesRequest && !heardForRetry.some((signal) => isConclusive(signal) || statusFits(signal, error)));
  }

  const [lead] = forStop;
  const proved = provesStop(forStop, forRetry, error);
  const stop: Balance = { standing: proved ? "proved" : "likely", agreeing: forStop, opposing: [] };
  // Compacting loses no task, and a fact leaves nothing to weigh.
  if (lead.rule.verdict === "overflow" || heardForStop.some(({ rank }) => rank === "fact")) return stop;

  // Wording that is not proved is contradicted by a transient status, and with no status is left to pi.
  if (heardForRetry.length === 0) return proved || status === null || blamesRequest ? stop : (retry(true) ?? stop);
  // Among clues, one for a retry is enough.
  if (!isFirm(lead)) return retry(blamesRequest);
  // A cap that says when it resets is simply waited for, so only its name is in question.
  if (lead.rule.errorClass === "cap" && error.hintMs !== null) {
    return heardForRetry.some(({ rule }) => !rule.namesNoCause) && error.hintMs <= SHORT_WAIT_MS ? retry(false) : stop;
  }
  return retry(true);
}
