// Stands where the extension does: it takes the model of pi's events to the real reader, rules, machine and recorder, and
// carries the effects out. It decides nothing.
import { EMPTY_REPLY_TEXT } from "../../core/errors/markers.ts";
import { readError } from "../../core/errors/provider-error.ts";
import { classifiedError, decide } from "../../core/policy/decide.ts";
import { reduce } from "../../core/policy/machine.ts";
import { recoveryIsOn } from "../../core/policy/scene.ts";
import { isCurrent, merged } from "../../core/policy/shared-wait.ts";
import { INITIAL_STATE } from "../../core/policy/state.ts";
import { isRecovery } from "../../core/policy/step.ts";
import { TaskRecorder } from "../../core/recording/task-recorder.ts";
import { shippedRules } from "../../core/rules/builtin/index.ts";
import { classify } from "../../core/rules/classify.ts";
import { readSavedState, STATE_ENTRY } from "../../extension/recovery/saved-state.ts";
import { askPi, memoised, route } from "./pi.ts";
import { providerIn } from "./providers.ts";
import { ROUTER } from "./stories.ts";

/** Every wait in a story's errors is relative, so an error reads the same at any time. */
const readings = memoised((_key, { text, status, headers, cut }) => {
  const error = readError({ text, atMs: 0, hadOutput: cut, response: status && { status, headers } });
  return { error, classification: classify(error, shippedRules()) };
});
const read = (answer) => readings(`${answer.text} ${answer.headers?.["retry-after"]}`, answer);

/** The folder of shared waits. */
export class Board {
  #waits = new Map();

  constructor(world) {
    this.world = world;
  }

  find(model) {
    const waits = [this.#waits.get(model), this.#waits.get(model[0])];
    return waits.filter((wait) => wait && isCurrent(wait, this.world.nowMs)).sort((a, b) => b.untilMs - a.untilMs)[0];
  }

  post({ model, wholeKey, wait }) {
    const key = wholeKey ? model[0] : model;
    const posted = this.#waits.get(key);
    this.#waits.set(key, merged(posted && isCurrent(posted, wait.sinceMs) ? posted : undefined, wait));
    this.world.stir();
  }

  claim(model) {
    this.find(model).turnAtMs = this.world.nowMs;
    this.world.stir();
  }

  withdraw(model) {
    this.#waits.delete(model);
    this.#waits.delete(model[0]);
    this.world.stir();
  }
}

export class Sidecar {
  state = INITIAL_STATE;
  /** Set while pi is held, when the world may end the wait early. */
  waiting = false;
  woken = false;
  continues = false;
  droppedReply = false;
  choices = [];
  #entries = [];
  #keptFixes = new Set();
  #fixesOnTrial = new Set();
  #recorder;
  #inSummary = false;

  constructor(pi) {
    this.pi = pi;
    this.world = pi.world;
    const { story, board } = pi.world;
    this.factsOf = memoised((model) => {
      if (model === ROUTER) return { contextWindow: 0, seesImages: true, free: false, routes: true };
      const { contextWindow, usdPerMillion } = providerIn(story, model);
      return { contextWindow, seesImages: true, free: usdPerMillion === 0, routes: false };
    });
    this.context = () => ({ tokens: pi.tokens, hasImages: false });
    this.postedFor = (model) => board.find(model);
  }

  choose(model) {
    this.choices.push(model);
    this.#entries.push({ type: "model_change" });
  }

  hasFixFor(model) {
    return this.#fixesOnTrial.has(model) || this.#keptFixes.has(model);
  }

  *open(chosen = false) {
    const entries = this.#entries.map((entry) => JSON.parse(JSON.stringify(entry)));
    const saved = readSavedState(entries, "session");
    [this.choices, this.waiting, this.#fixesOnTrial] = [[], false, new Set()];
    yield* this.send({ type: "open", saved, chosen, answered: this.state.answered });
    return saved;
  }

  *beginTask(resumes) {
    this.#inSummary = false;
    const start = { taskId: "task", traceId: "", spanId: "", parentSpanId: null, atMs: this.world.nowMs, labels: {} };
    this.#recorder = this.world.records ? new TaskRecorder(start, this.pi.log.record) : undefined;
    yield* this.send({ type: "task", resumes });
  }

  endRecord(outcome) {
    this.waiting = false;
    return outcome === "cancelled" ? undefined : this.#recorder?.summary(this.world.nowMs);
  }

  *takeDueStep() {
    if (this.state.phase.name === "waiting") yield* this.send({ type: "timer" });
  }

  *beforeRequest() {
    yield* this.takeDueStep();
    yield* this.send({ type: "request" });
    this.continues = false;
    this.choice = { onFallback: this.state.loan !== null };
  }

  /** Returns the error's text as pi gets it, or nothing if the reply is no error. */
  *endReply(servedBy, answer) {
    const decided =
      answer.text || (answer.empty && recoveryIsOn(this.world.settings)) ? this.#decide(servedBy, answer) : undefined;
    const failed = decided && (!answer.empty || isRecovery(decided.step));
    this.#record(servedBy, answer, failed ? decided : undefined);
    if (decided && !failed) this.pi.log.step(decided.step);
    if (!failed) {
      if (this.#fixesOnTrial.has(this.pi.selected) && !answer.empty) this.#keptFixes.add(this.pi.selected);
      this.#fixesOnTrial.clear();
      yield* this.send({ type: "reply", servedBy, costUsd: answer.costUsd, noAnswer: answer.empty });
      return undefined;
    }
    this.state = decided.state;
    this.droppedReply = isRecovery(decided.step);
    for (const effect of decided.effects) this.#carryOut(effect);
    return decided.edit?.text ?? answer.text ?? EMPTY_REPLY_TEXT;
  }

  *skipsCompaction(overflow) {
    return (yield* this.send({ type: "compacting", overflow })).some(({ type }) => type === "skipCompaction");
  }

  /** pi shows only the text of the error that its own summary ended in. */
  *rescueSummary(failed) {
    if (!recoveryIsOn(this.world.settings)) return failed;
    this.#inSummary = true;
    for (let [answer, seen, servedBy] = [failed, { text: failed.text }]; ; seen = answer) {
      const { error, classification } = read(seen);
      const classified = { ...classifiedError(error, classification, askPi(seen.text)), billed: seen.billed };
      yield* this.send({ type: "failure", error: classified, servedBy, costUsd: seen.costUsd, summary: true });
      yield* this.takeDueStep();
      if (this.state.phase.name === "stopped") return answer;
      yield* this.beforeRequest();
      servedBy = this.pi.selected === ROUTER ? route() : this.pi.selected;
      answer = yield* this.pi.request(servedBy, { summary: true });
      if (!answer.text) {
        yield* this.send({ type: "reply", servedBy, summary: true });
        return answer;
      }
    }
  }

  *endCompaction(answer, overflow, startedAtMs) {
    this.#inSummary = false;
    if (!answer.text) yield* this.send({ type: "compacted", costUsd: answer.costUsd });
    if (overflow) this.#recorder?.noteCompaction(this.world.nowMs - startedAtMs, null, !answer.text);
    if (overflow && answer.text) this.#recorder?.dropRetry(null);
  }

  *send(first) {
    let last = [];
    for (let given = first; given; ) {
      const isWaiting = given.type === "timer" || given.type === "wake";
      if (!isWaiting) this.#takeChoices();
      last = this.#reduce(
        isWaiting && this.choices.length > 0 ? { type: "chose", models: this.choices.splice(0) } : given,
      );
      given = undefined;
      for (const effect of last)
        given = effect.type === "wait" ? yield* this.#wait(effect) : (this.#carryOut(effect) ?? given);
    }
    return last;
  }

  #situation(more) {
    const { factsOf, context, postedFor, world, pi } = this;
    return { nowMs: world.nowMs, jitter: world.jitter(), selected: pi.selected, factsOf, context, postedFor, ...more };
  }

  #reduce(happening) {
    const { state, effects } = reduce(this.state, this.#situation(happening), this.world.settings);
    this.state = state;
    return effects;
  }

  #takeChoices() {
    if (this.choices.length === 0) return;
    const effects = this.#reduce({ type: "chose", models: this.choices.splice(0) });
    for (const effect of effects) if (effect.type === "save") this.#carryOut(effect);
  }

  #decide(servedBy, answer) {
    this.#takeChoices();
    const { error, classification } = read(answer.empty ? { text: EMPTY_REPLY_TEXT } : answer);
    const attempt = {
      servedBy,
      costUsd: answer.costUsd,
      billed: answer.billed,
      fix: answer.fault?.kind === "refused" ? "image" : null,
    };
    return decide(error, classification, {
      askPi,
      attempt,
      state: this.state,
      now: this.#situation(),
      settings: this.world.settings,
    });
  }

  #record(model, { sentAtMs, costUsd }, decided) {
    const { kind } = decided?.step ?? {};
    this.#recorder?.addAttempt({
      ...{ attempt_id: "attempt", span_id: "", provider: model[0], model, startedAtMs: sentAtMs },
      ...{ duration_ms: this.world.nowMs - sentAtMs, cost_usd: costUsd, outcome: decided ? "error" : "ok" },
      choice: { ...this.choice, free: this.factsOf(model).free },
      dueRetry: kind === "retry" ? "native" : undefined,
    });
  }

  *#wait(wait) {
    const { world, pi } = this;
    const startedAtMs = world.nowMs;
    const logged = pi.log.beginWait(wait);
    this.waiting = true;
    yield wait.untilMs;
    this.waiting = false;
    logged.endMs = world.nowMs;
    if (wait.why === "shared" && !this.#inSummary)
      this.#recorder?.addDelay({ kind: "shared wait", startedAtMs, durationMs: world.nowMs - startedAtMs, cause: {} });
    const type = this.woken ? "wake" : "timer";
    this.woken = false;
    return { type };
  }

  #carryOut(effect) {
    const { board } = this.world;
    switch (effect.type) {
      case "claim":
        board.claim(effect.model);
        return { type: "timer", hasTurn: true };
      case "select":
        this.#entries.push({ type: "model_change" });
        return void this.pi.select(effect.model, effect.contextWindow);
      case "resend":
        if (effect.by === "pi") return undefined;
        this.continues = true;
        return void this.#recorder?.expectRetry({ trigger: effect.by });
      case "step":
        return void this.pi.log.step(effect.step);
      case "giveUp":
        this.pi.log.step(effect.stop);
        return (
          void this.#recorder?.expectRetry({ trigger: "recovery" }) ?? void this.#recorder?.dropRetry(this.world.nowMs)
        );
      case "tryFix":
        return void this.#fixesOnTrial.add(this.pi.selected);
      case "undoFix":
        return void this.#fixesOnTrial.clear();
      case "post":
        return void board.post(effect);
      case "withdraw":
        return void board.withdraw(effect.model);
      case "save":
        this.#entries = [{ type: "custom", customType: STATE_ENTRY, data: { ...effect.saved, sessionId: "session" } }];
    }
  }
}
