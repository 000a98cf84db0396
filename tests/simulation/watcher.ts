// Watches one process from outside, and throws at the first breach of invariants 3 to 8. It goes by what the providers
// saw and the user did, and asks the machine only for what invariant 7 compares.
import { deepStrictEqual } from "node:assert";
import { mostRequests } from "../../core/policy/bound.ts";
import { backoffMs } from "../../core/policy/pi-retry-settings.ts";
import { RESERVED_TOKENS } from "./pi.ts";
import { faultsOf, providerIn } from "./providers.ts";
import { HOUR, MINUTE, ROUTER, SECOND } from "./stories.ts";

export class Breach extends Error {}

export function must(holds, invariant, what) {
  if (!holds) throw new Breach(`Invariant ${invariant}: ${what}`);
}

/** The longest pause between two requests to a model, by the fault that it last showed. */
const LONGEST_PAUSES = { outage: 2 * MINUTE, offline: 2 * MINUTE, throttle: 31 * MINUTE, cap: 31 * MINUTE };
/** What may come between: a short wait on the user's own model, a shared wait, and other models' requests. */
const SLACK_MS = 5 * MINUTE;
const MOST_EARLY_TRIES = 3;

export class Watcher {
  tasks = [];
  requests = [];
  costUsd = 0;
  dead = false;
  #due;

  constructor(world) {
    this.world = world;
    this.own = world.story.model;
  }

  beginTask() {
    this.task = { calls: [], spentUsd: 0, summariesUsd: 0, triggers: [], recorded: [], startMs: this.world.nowMs };
    this.task.resumed = this.dead;
    this.call = undefined;
    this.dead = false;
  }

  beginCall() {
    const startMs = this.world.nowMs;
    this.call = { startMs, requests: 0, met: new Map(), last: new Map(), earlyTries: 0, blockedMs: 0, attempts: [] };
    this.task.calls.push(this.call);
  }

  choose(model, waiting) {
    this.own = model;
    this.chosen = model;
    if (this.call) Object.assign(this.call, { refusedBy: undefined, requests: 0, disturbed: true });
    if (waiting) this.prompt();
  }

  /** pi's own backoff still comes first, if one of its retries is due. */
  prompt() {
    this.call.requests = 0;
    this.#due = {
      byMs: this.world.nowMs + backoffMs(this.world.maxRetries, {}),
      invariant: 4,
      what: "the user's request waits",
    };
  }

  step(step) {
    this.task.lastStep = step;
  }

  record = ({ kind, record }) => kind === "attempts" && this.task.recorded.push(record);

  request({ model, selected, summary, unasked, answer }) {
    const { world, call, task } = this;
    const { nowMs, settings } = world;
    this.requests.push({ model, summary, routed: selected === ROUTER, atMs: nowMs, answer });
    this.costUsd += answer.costUsd;
    const onFallback = selected !== this.own;
    answer.onFallback = onFallback;
    if (unasked || summary) this.#due = undefined;
    if (!settings || unasked) return;

    must(!onFallback || settings.fallbackModels.includes(selected), 3, `${selected} was asked, and is not listed`);
    const isPaid = selected === ROUTER || providerIn(world.story, model).usdPerMillion > 0;
    must(
      !onFallback || !isPaid || task.spentUsd < settings.recoveryBudgetUsd + 1e-9,
      5,
      "a paid fallback is over budget",
    );
    if (summary) return;

    must(
      [undefined, selected].includes(call.refusedBy) || !onFallback,
      3,
      `${selected} got what ${call.refusedBy} refused`,
    );
    must([undefined, selected].includes(this.chosen), 4, `the user chose ${this.chosen}, and ${selected} was asked`);
    must(++call.requests <= mostRequests(settings), 5, "the call is over its bound");
    const due = this.#due;
    must(!due || nowMs <= due.byMs || world.awakeSinceMs > 0, due?.invariant, due?.what);
    this.chosen = this.#due = undefined;
    if (onFallback && call.attempts.length === 0 && !task.resumed) this.#checkLoan(nowMs);
    if (onFallback && !this.requests.at(-2)?.summary) this.#checkNetwork(selected);
  }

  answer({ model, selected, summary, answer }) {
    const { world, call, task } = this;
    const { fault, sentAtMs } = answer;
    if (selected === this.chosen) this.chosen = undefined;
    // pi reports no usage for a summary that fails.
    if (answer.onFallback && !(summary && answer.text))
      task[summary ? "summariesUsd" : "fallbackUsd"] =
        (task[summary ? "summariesUsd" : "fallbackUsd"] ?? 0) + answer.costUsd;
    task.spentUsd = task.summariesUsd + (task.fallbackUsd ?? 0);
    if (fault && call && selected === this.own && !call.met.has(fault)) call.met.set(fault, sentAtMs);
    if (fault?.kind === "filter" && call && !summary) call.refusedBy ??= selected;
    if (fault) this.failed = new Map(this.failed).set(model[0], { fault, atMs: world.nowMs });
    if (fault) world.lastFailures = { ...world.lastFailures, [model[0]]: sentAtMs };
    for (const { pi } of world.processes)
      if (pi.watcher !== this && !(summary && !answer.text)) pi.watcher.#hear(model, answer);
    if (!call || call.answered) return;
    if (!summary) call.attempts.push({ selected, answer, endMs: world.nowMs });
    call.last.set(selected, {
      fault,
      model,
      atMs: world.nowMs,
      sinceMs: call.last.get(selected)?.sinceMs ?? world.nowMs,
    });
    call.answered = !summary && !answer.text && !answer.empty;
  }

  beginWait({ untilMs, retryAtMs, why }) {
    const { deadlineAtMs = Infinity } = this.world.settings;
    must(Math.max(untilMs, retryAtMs) <= deadlineAtMs, 5, "a wait runs past the deadline");
    if (why === "shared") {
      this.heldSinceMs ??= this.world.nowMs;
      if (this.heldFor !== this.requests.length)
        [this.heldFor, this.heldSinceMs] = [this.requests.length, this.world.nowMs];
      must(
        untilMs - this.heldSinceMs <= this.world.settings.maxWaitMs,
        6,
        "a shared wait holds for longer than maxWaitMs",
      );
    }
    this.waitingFor = why;
  }

  endWait({ why }, startedAtMs) {
    const { world, call } = this;
    const { nowMs, settings } = world;
    this.waitingFor = undefined;
    if (why === "shared" && call.attempts.length === 0) call.blockedMs += nowMs - startedAtMs;
    if (why === "shared" || why === "hint" || call.disturbed || call.refusedBy || world.awakeSinceMs > 0) return;
    for (const [model, { fault, atMs, sinceMs }] of call.last) {
      const pauseMs = LONGEST_PAUSES[fault?.kind];
      const isUsable = model === this.own || this.#mayFallBackTo(model);
      const withinSettings = nowMs - sinceMs < (fault?.kind === "cap" ? 5 * HOUR : settings.recoverForMs);
      const outOfReach = fault?.reset === "days late" || fault?.reset === "too late" || fault?.lengthMs > 5 * HOUR;
      if (!pauseMs || !isUsable || !withinSettings || outOfReach || model === ROUTER || settings.deadlineAtMs) continue;
      const idleMs = nowMs - Math.max(atMs, this.#healthySinceMs(model));
      must(idleMs <= pauseMs + SLACK_MS, 6, `${model} has been back for ${idleMs / SECOND} s`);
    }
  }

  kill() {
    this.killedInWait = this.waitingFor && this.waitingFor !== "shared" && this.waitingFor !== "hint";
    if (this.task) this.endTask("killed");
    this.dead = true;
  }

  restart(before, saved) {
    const same = (a, b, what) => {
      try {
        deepStrictEqual(a, b);
      } catch {
        must(false, 7, `the ${what} was ${JSON.stringify(b)}, and is ${JSON.stringify(a)}`);
      }
    };
    if (!this.world.settings.shareWaits || this.chosen) return;
    same(saved?.coolDowns ?? [], before.coolDowns, "cool-downs");
    same(saved?.loan ?? null, before.loan, "loan");
    if (this.killedInWait) same(saved?.due?.next, JSON.parse(JSON.stringify(before.phase.next)), "due step");
  }

  endTask(outcome, record, state) {
    const { task, world } = this;
    this.tasks.push(Object.assign(task, { outcome, endMs: world.nowMs }));
    this.task = this.call = this.#due = this.waitingFor = undefined;
    if (record && !world.story.actions.some(({ atMs }) => atMs <= world.nowMs)) this.#checkRecord(task, record, state);
  }

  /** Another process has had this answer. */
  #hear(model, { text, empty, sentAtMs }) {
    const { world, call } = this;
    if (this.#due?.invariant === 6 && (text || empty)) this.#due = undefined;
    const waitsForIt = ["backoff", "reset", "probe"].includes(this.waitingFor) && world.settings.shareWaits;
    const last = waitsForIt && call.last.get(model);
    if (text || empty || !LONGEST_PAUSES[last?.fault?.kind] || model !== this.own || call.refusedBy) return;
    if (world.lastFailures[model[0]] > sentAtMs || last.atMs > sentAtMs || ++call.earlyTries > MOST_EARLY_TRIES) return;
    // A posted wait is forgotten if nobody asks its model for over half an hour.
    if (call.attempts.at(-1)?.answer.overflow || sentAtMs - last.atMs > 34 * MINUTE) return;
    this.#due ??= {
      byMs: world.nowMs + SECOND,
      invariant: 6,
      what: "another pi has had a reply, and this one waits on",
    };
  }

  #mayFallBackTo(model) {
    const { settings, story } = this.world;
    const fits =
      model !== ROUTER && providerIn(story, model).contextWindow > this.requests.at(-1).answer.tokens + RESERVED_TOKENS;
    const ownObjects = ["bad request", "bare 400", "refused", undefined].includes(
      this.call.last.get(this.own)?.fault?.kind,
    );
    return (
      fits && !ownObjects && settings.fallbackModels.includes(model) && this.task.spentUsd < 0.5 && this.own !== ROUTER
    );
  }

  #healthySinceMs(model) {
    const { nowMs, story } = this.world;
    const ends = faultsOf(story, model).map(({ startMs, lengthMs }) => (startMs <= nowMs ? startMs + lengthMs : 0));
    return Math.max(0, ...ends);
  }

  /** A call starts on a fallback only while the user's model is cooling down, which is for an hour or until its reset. */
  #checkLoan(nowMs) {
    const { fault, atMs } = this.failed?.get(this.own[0]) ?? {};
    const mayNotFit = this.own === ROUTER || providerIn(this.world.story, this.own).contextWindow < 1_000_000;
    if (!fault || mayNotFit || fault.kind === "cap" || fault.kind === "throttle") return;
    must(nowMs - atMs <= HOUR + SECOND, 6, "the loan has outlasted the cool-down");
  }

  /** When this machine is offline, the user's model is asked just before any fallback that has failed for that too. */
  #checkNetwork(selected) {
    const { last, attempts, disturbed } = this.call;
    const bothOffline = [selected, this.own].every((model) => last.get(model)?.fault?.kind === "offline");
    if (!bothOffline || disturbed || this.world.story.actions.length > 0 || attempts.at(-1).selected === selected)
      return;
    const sinceOwnMs = this.world.nowMs - last.get(this.own).atMs;
    const ownIsOver = this.world.nowMs - last.get(this.own).sinceMs >= this.world.settings.recoverForMs;
    const othersSlow = this.world.processes.length > 1 || this.world.settings.fallbackModels.length > 1;
    must(
      sinceOwnMs === 0 || ownIsOver || othersSlow || this.world.settings.deadlineAtMs,
      3,
      "a fallback came before the user's model",
    );
  }

  #checkRecord({ calls, recorded, outcome, summariesUsd }, record, state) {
    const attempts = calls.flatMap((call) =>
      call.attempts.map((attempt, index) => ({ ...attempt, before: call.attempts[index - 1] })),
    );
    must(recorded.length === attempts.length, 8, "attempts are missing");
    let recoveryUsd = 0;
    for (const [index, { selected, answer, before }] of attempts.entries()) {
      const { trigger, outcome } = recorded[index];
      const movedToFallback = before !== undefined && answer.onFallback && selected !== before.selected;
      must((trigger === "initial") === !before, 8, `attempt ${index} is ${trigger}`);
      must(trigger !== "fallback" || answer.onFallback, 8, "a return to the user's model is called a fallback");
      must(!movedToFallback || trigger === "fallback" || before.answer.overflow, 8, `a switch is called ${trigger}`);
      const sentByUs = ["recovery", "fallback", "fix"].includes(trigger);
      if (answer.onFallback || (sentByUs && outcome === "error")) recoveryUsd += answer.costUsd;
    }
    must(Math.abs((record.recovery_cost_usd ?? 0) - recoveryUsd) < 1e-9, 8, "recovery_cost_usd is wrong");
    const summariesFailed = this.requests.some(({ summary, answer }) => summary && answer.text);
    must(
      summariesFailed ||
        Math.abs(state.spentUsd - recoveryUsd - summariesUsd) < 1e-9 ||
        this.world.settings.fallbackModels.includes(ROUTER),
      8,
      "the budget's count is wrong",
    );
    if (outcome !== "finished") return;

    const troubled = calls.filter((call) => call.attempts.length > 1);
    const savedByFallback = troubled.some(
      ({ attempts }) =>
        attempts.at(-1).answer.onFallback && attempts.some(({ selected }) => selected !== attempts.at(-1).selected),
    );
    must((record.rescued_by === "fallback") === savedByFallback, 8, `rescued_by is ${record.rescued_by}`);
    const blockedMs = calls.reduce(
      (sum, { attempts, blockedMs }) => sum + blockedMs + attempts.at(-1).answer.sentAtMs - attempts[0].answer.sentAtMs,
      0,
    );
    must(record.lost_ms === blockedMs, 8, `lost_ms is ${record.lost_ms}, and the task was blocked for ${blockedMs}`);
  }
}
