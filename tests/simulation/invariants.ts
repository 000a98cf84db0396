// Invariants 3 to 8, which each run must keep by itself. Each yields what is wrong, in words.
import { isDeepStrictEqual } from "node:util";
import { mostRequests } from "../../core/policy/bound.ts";
import { backoffMs } from "../../core/policy/pi-retry-settings.ts";
import { MAX_BILLED_FAILURES } from "../../core/policy/plan.ts";
import { attemptsOf, failed, sum } from "./log.ts";
import { RESERVED_TOKENS } from "./pi.ts";
import { faultsOf, providerIn } from "./providers.ts";
import { HOUR, MINUTE, ROUTER, SECOND } from "./stories.ts";

/** The longest pause between two requests to a model, by the fault that it last showed. */
const LONGEST_PAUSES = { outage: 2 * MINUTE, offline: 2 * MINUTE, throttle: 31 * MINUTE, cap: 31 * MINUTE };
/** What may come between: a short wait on the user's own model, a shared wait, and other models' requests. */
const SLACK_MS = 5 * MINUTE;
const MOST_EARLY_TRIES = 3;
/** A posted wait is forgotten if nobody asks its model for about this long. */
const FORGOTTEN_AFTER_MS = 34 * MINUTE;
const FAULTS_OF_THE_PROVIDER = ["outage", "throttle", "cap", "weekly cap", "dead key", "empty balance", "cut"];
const ROUNDING_USD = 1e-9;

const kindOf = (request) => request?.answer.fault?.kind;
const before = ({ requests }, { requestNo }) => requests.filter((request) => request.requestNo < requestNo);
const lastTo = (model, requests) => requests.findLast(({ selected }) => selected === model);
const isOurWait = ({ why }) => why !== "shared" && why !== "hint";
const isRefusal = (request) => kindOf(request) === "filter";

/** What a fallback has cost the task before this entry. pi reports no usage for a summary that fails. */
const fallbackUsd = (entry) =>
  sum(before(entry.task, entry), (one) => (one.onFallback && !(one.summary && failed(one)) ? one.answer.costUsd : 0));

/** Whether the call could go to this listed model at the time of the entry, by the plainest reading of the docs. */
function couldFallBack(model, entry, story) {
  const requests = before(entry.call, entry);
  const tokens = requests.at(-1)?.answer.tokens;
  const fits = model === ROUTER || providerIn(story, model).contextWindow > tokens + RESERVED_TOKENS;
  const affordable = sum(before(entry.task, entry), ({ answer }) => answer.costUsd) < entry.settings.recoveryBudgetUsd;
  const wanted = FAULTS_OF_THE_PROVIDER.includes(kindOf(lastTo(entry.own, requests))) && !requests.some(isRefusal);
  // A task that is resumed has spent some of its budget before.
  return (
    wanted &&
    fits &&
    affordable &&
    !entry.task.resumed &&
    entry.settings.fallbackModels.includes(model) &&
    model !== entry.own
  );
}

function* onlyWhereTheUserSaid({ requests, waits, acts, world }) {
  for (const request of requests) {
    const { selected, onFallback, unasked, summary, settings, call, own } = request;
    if (!onFallback || unasked) continue;
    if (!settings.fallbackModels.includes(selected)) yield `${selected} was asked, and is not listed`;
    if (summary || acts.length > 0) continue;
    const earlier = before(call, request);
    const refusal = earlier.find((one) => !one.summary && isRefusal(one));
    if (refusal && refusal.selected !== selected) yield `${selected} got what ${refusal.selected} refused`;

    // While this machine is offline, a fallback is asked only just after the user's own model.
    const [lastOwn, previous] = [lastTo(own, earlier), earlier.at(-1)];
    const bothOffline = kindOf(lastOwn) === "offline" && kindOf(lastTo(selected, earlier)) === "offline";
    const nothingElse =
      world.story.actions.length === 0 && settings.fallbackModels.length === 1 && !settings.deadlineAtMs;
    if (!bothOffline || !nothingElse || world.processes.length > 1 || previous.summary) continue;
    if (waits.some(({ why, requestNo }) => why === "shared" && requestNo === request.requestNo)) continue;
    const ownIsStillTried = lastOwn.atMs - earlier[0].atMs < settings.recoverForMs;
    if (previous === lastOwn && request.atMs > lastOwn.endMs && ownIsStillTried)
      yield "a fallback came before the user's model";
  }
}

function* theUserWins({ requests, acts, world }) {
  for (const [index, act] of acts.entries()) {
    const [last, next] = [requests[act.requestNo - 1], requests[act.requestNo]];
    if (!next || next.unasked || acts[index + 1]?.requestNo === act.requestNo) continue;
    const wasBeingAsked = last && last.selected === act.model && !(last.endMs <= act.atMs);
    if (act.model && next.selected !== act.model && !wasBeingAsked)
      yield `${next.selected} was asked, and not ${act.model}`;
    // pi's own backoff still comes first, if one of its retries is due.
    const waitedOn = next.task === act.task && next.atMs > act.atMs + backoffMs(world.maxRetries, {});
    if (act.duringWait && waitedOn && world.awakeSinceMs === 0) yield "the request that the user asked for waits";
  }
}

function* bounded({ tasks, requests, waits, acts, world }) {
  for (const call of tasks.flatMap(({ calls }) => calls)) {
    const attempts = attemptsOf(call);
    const bound = Math.max(0, ...new Set(attempts.map(({ settings }) => settings)).values().map(mostRequests));
    const routed = attempts.some(({ selected }) => selected === ROUTER);
    if (attempts.length > bound * (routed ? 2 : 1) * (1 + acts.length)) yield "a call is over its bound";
  }
  for (const request of requests.filter(({ onFallback, unasked }) => onFallback && !unasked)) {
    const { selected, model, settings, atMs, requestNo } = request;
    const isPaid = selected === ROUTER || providerIn(world.story, model).usdPerMillion > 0;
    if (isPaid && fallbackUsd(request) >= settings.recoveryBudgetUsd + ROUNDING_USD)
      yield "a paid fallback is over budget";
    const last = requests[requestNo - 1];
    const justFailedThere =
      last?.selected === ROUTER && last.model === selected && last.endMs === atMs && !last.summary;
    if (justFailedThere && kindOf(last) && !request.summary && acts.length === 0)
      yield "a switch to the model that has just failed";
  }
  for (const { untilMs, retryAtMs, settings } of waits) {
    if (Math.max(untilMs, retryAtMs) > settings.deadlineAtMs) yield "a wait runs past the deadline";
  }
}

function* noLongWaits({ waits, requests, acts, world }) {
  const { story } = world;
  const heldSinceMs = new Map();
  for (const wait of waits) {
    const { why, atMs, endMs, untilMs, requestNo, settings, call, own } = wait;
    const [last, lastButOne] = [requests[requestNo - 1], requests[requestNo - 2]];
    if (why === "shared") {
      const key = last?.task === wait.task ? requestNo : wait.task;
      if (!heldSinceMs.has(key)) heldSinceMs.set(key, atMs);
      if (untilMs - heldSinceMs.get(key) > settings.maxWaitMs) yield "a shared wait holds for longer than maxWaitMs";
    }
    const routerMovesOn = last?.selected === ROUTER && lastButOne?.model !== last.model && !lastButOne?.summary;
    if (why === "hint" && routerMovesOn) yield "a Retry-After holds a request that goes elsewhere";
    if (!isOurWait(wait) || acts.length > 0 || world.awakeSinceMs > 0 || settings.deadlineAtMs) continue;

    const earlier = before(call, wait);
    for (const model of [own, ...settings.fallbackModels].filter((one) => one !== ROUTER)) {
      // What a router's requests show counts for a fallback, but not for the user's own model.
      const request = model === own ? lastTo(own, earlier) : earlier.findLast((one) => one.model === model);
      const { kind, reset, lengthMs } = request?.answer.fault ?? {};
      if (!LONGEST_PAUSES[kind] || (model === own ? earlier.some(isRefusal) : !couldFallBack(model, wait, story)))
        continue;
      const waitedForMs = endMs - earlier.find((one) => one.model === model).atMs;
      // A resumed task has used some of its time before, and paid failures have a limit of their own.
      const paidFailures = earlier.filter((one) => one.model === model && one.answer.billed).length;
      if (wait.task.resumed || paidFailures >= MAX_BILLED_FAILURES) continue;
      const inReach = reset !== "days late" && reset !== "too late" && lengthMs < 5 * HOUR;
      if (!inReach || waitedForMs >= (kind === "cap" ? 5 * HOUR : settings.recoverForMs)) continue;
      const faultEnds = faultsOf(story, model).map((fault) =>
        fault.startMs <= endMs ? fault.startMs + fault.lengthMs : 0,
      );
      const idleMs = endMs - Math.max(request.endMs, ...faultEnds);
      if (idleMs > LONGEST_PAUSES[kind] + SLACK_MS) yield `${model} has been back for ${idleMs / SECOND} s`;
    }
  }
}

/** A listed model of another provider, which has never failed, is asked before a long wait or giving up. */
function* noFallbackIsForgotten({ waits, tasks, requests, world }) {
  const longWaits = waits.filter((wait) => isOurWait(wait) && wait.retryAtMs - wait.atMs > SLACK_MS / 2);
  for (const entry of [...longWaits, ...tasks.filter(({ outcome }) => outcome === "lost").map(({ end }) => end)]) {
    const hasFailed = (model) => (one) => (one.selected === model || one.model[0] === model[0]) && failed(one);
    const forgotten = entry.settings.fallbackModels.find(
      (model) => couldFallBack(model, entry, world.story) && !requests.slice(0, entry.requestNo).some(hasFailed(model)),
    );
    if (forgotten) yield `${forgotten} was never asked`;
  }
}

/** A call starts on a fallback only while the user's model cools down: until its reset, or for at most an hour. */
function* loansEnd({ tasks, requests, world }) {
  for (const call of tasks.flatMap(({ calls, resumed }) => (resumed ? [] : calls))) {
    const [first] = attemptsOf(call);
    if (!first?.onFallback || first.own === ROUTER || providerIn(world.story, first.own).contextWindow < 1_000_000)
      continue;
    // A cap on any of the provider's models cools the others down too.
    const failures = requests.filter(
      (one) => one.requestNo < first.requestNo && one.model[0] === first.own[0] && kindOf(one),
    );
    if (first.unasked || failures.some((one) => kindOf(one) === "cap" || kindOf(one) === "throttle")) continue;
    if (first.atMs - failures.at(-1)?.endMs > HOUR + SECOND) yield "a loan outlasts its cool-down";
  }
}

function* aReplyWakesTheOthers(log) {
  const { waits, requests, world } = log;
  if (world.processes.length === 1 || !world.settings.shareWaits || world.awakeSinceMs > 0) return;
  const all = world.processes.flatMap(({ pi }) => pi.log.requests);
  const replies = all.filter(
    (one) => one.endMs && !one.summary && !one.unasked && !failed(one) && requests[one.requestNo] !== one,
  );
  for (const wait of waits.filter((one) => isOurWait(one) && one.why !== "doubt")) {
    const reply = replies.find(({ model, endMs }) => model === wait.own && endMs > wait.atMs && endMs <= wait.endMs);
    if (!reply) continue;
    const earlier = before(wait.call, wait);
    const [last, next] = [lastTo(wait.own, earlier), requests[wait.requestNo]];
    const isNews =
      LONGEST_PAUSES[kindOf(last)] && last.endMs <= reply.atMs && reply.atMs - last.endMs < FORGOTTEN_AFTER_MS;
    if (!isNews || earlier.some(isRefusal) || next?.task !== wait.task || next.atMs <= reply.endMs + SECOND) continue;
    const failedSince = all.some(
      (one) => one.model[0] === reply.model[0] && failed(one) && one.atMs > reply.atMs && one.atMs < next.atMs,
    );
    const wakings = replies.filter(({ endMs }) => endMs > earlier[0].atMs && endMs <= reply.endMs).length;
    if (!failedSince && wakings <= MOST_EARLY_TRIES) yield "another pi has had a reply, and this one waits on";
  }
}

function* noIdleWaiting(log) {
  for (const part of [noLongWaits, noFallbackIsForgotten, loansEnd, aReplyWakesTheOthers]) yield* part(log);
}

function* aRestartChangesNothing({ restarts, world }) {
  for (const { state, saved, userChose } of world.settings.shareWaits ? restarts : []) {
    const { phase, coolDowns, loan } = state;
    const due = phase.name === "waiting" && phase.next.why !== "retry" ? phase.next : undefined;
    const [was, is] = [
      { coolDowns, loan, due },
      { coolDowns: saved?.coolDowns ?? [], loan: saved?.loan ?? null, due: due && saved?.due?.next },
    ];
    if (!userChose && !isDeepStrictEqual(was, is)) yield `${JSON.stringify(was)} became ${JSON.stringify(is)}`;
  }
}

function* theRecordIsTrue({ tasks, world }) {
  const firstActMs = Math.min(...world.story.actions.map(({ atMs }) => atMs));
  for (const task of tasks.filter(({ record, end }) => record && end.atMs < firstActMs)) {
    const { calls, record, recordedAttempts, requests } = task;
    const attempts = attemptsOf(task);
    if (recordedAttempts.length !== attempts.length) return yield "attempts are missing";
    let recoveryUsd = 0;
    for (const [index, { selected, onFallback, call, answer }] of attempts.entries()) {
      const { trigger, outcome } = recordedAttempts[index];
      const repeated = attempts[index - 1]?.call === call ? attempts[index - 1] : undefined;
      const switched = repeated && onFallback && selected !== repeated.selected;
      const isWrong = (trigger === "initial") !== !repeated || (trigger === "fallback") !== Boolean(switched);
      if (isWrong && !(switched && repeated.answer.overflow)) yield `attempt ${index} is called ${trigger}`;
      const sentByUs = ["recovery", "fallback", "fix"].includes(trigger);
      if (onFallback || (sentByUs && outcome === "error")) recoveryUsd += answer.costUsd;
    }
    if (Math.abs((record.recovery_cost_usd ?? 0) - recoveryUsd) > ROUNDING_USD) yield "recovery_cost_usd is wrong";
    const summaries = requests.filter(({ summary }) => summary);
    const summariesUsd = sum(summaries, ({ onFallback, answer }) => (onFallback ? answer.costUsd : 0));
    const isKnown = !summaries.some((one) => failed(one) || one.selected === ROUTER);
    if (isKnown && Math.abs(task.spentUsd - recoveryUsd - summariesUsd) > ROUNDING_USD)
      yield "the budget's count is wrong";
    if (task.outcome !== "finished") continue;

    const byCall = calls.map(attemptsOf);
    const byFallback = byCall.some(
      (tries) => tries.at(-1).onFallback && tries.some((one) => one.selected !== tries.at(-1).selected),
    );
    if ((record.rescued_by === "fallback") !== byFallback) yield `rescued_by is ${record.rescued_by}`;
    const heldFirst = task.waits.filter((wait) => attemptsOf(wait.call)[0].requestNo >= wait.requestNo);
    const blockedMs =
      sum(byCall, (tries) => tries.at(-1).atMs - tries[0].atMs) + sum(heldFirst, (one) => one.endMs - one.atMs);
    if (record.lost_ms !== blockedMs) yield `lost_ms is ${record.lost_ms}, and the task was blocked for ${blockedMs}`;
  }
}

export const INVARIANTS = {
  3: onlyWhereTheUserSaid,
  4: theUserWins,
  5: bounded,
  6: noIdleWaiting,
  7: aRestartChangesNothing,
  8: theRecordIsTrue,
};
