// A model of one pi process: its retry loop, its compactions and a virtual model's router. Each step that takes time
// yields the moment at which it ends. tests/pi/simulation.test.ts checks it against real pi.
import { isContextOverflow } from "@earendil-works/pi-ai/utils/overflow";
import { isRetryableAssistantError } from "@earendil-works/pi-ai/utils/retry";
import { askPiWith } from "../../core/policy/decide.ts";
import { backoffMs } from "../../core/policy/pi-retry-settings.ts";
import { answerTo, providerIn } from "./providers.ts";
import { OWN, ROUTER, SECOND_MODEL } from "./stories.ts";

export const [FIRST_TOKENS, RESERVED_TOKENS] = [2000, 16_384];
export const [ESC, KILL] = [Symbol("Esc"), Symbol("kill -9")];

export function memoised(work) {
  const known = new Map();
  return (key, ...more) => known.get(key) ?? known.set(key, work(key, ...more)).get(key);
}

/** pi's real word lists. */
export const askPi = memoised(askPiWith({ isContextOverflow, isRetryableAssistantError }, "any"));

export const route = (failed) => (failed === OWN ? SECOND_MODEL : OWN);

export class Pi {
  tokens = FIRST_TOKENS;
  /** Set if an extension has selected the model with a smaller window. */
  contextWindow = null;
  /** Our extension, unless this is pi alone. */
  sidecar;

  constructor(world, log) {
    this.world = world;
    this.log = log;
    this.selected = world.story.model;
  }

  select(model, contextWindow = null) {
    this.selected = model;
    this.contextWindow = contextWindow;
  }

  *runTasks(tasks) {
    yield* this.sidecar?.open() ?? [];
    for (const { pauseMs, calls, tokensPerCall } of tasks) {
      const task = { callsLeft: calls, tokensPerCall };
      let [startAtMs, resumes] = [this.world.nowMs + pauseMs, undefined];
      while (startAtMs !== undefined) {
        try {
          yield startAtMs;
          startAtMs = undefined;
          this.log.beginTask();
          yield* this.#endTask((yield* this.#runTask(task, resumes)) ? "finished" : "lost");
        } catch (interruption) {
          if (interruption === ESC) yield* this.#endTask("cancelled");
          else if (interruption.type !== KILL) throw interruption;
          else {
            if (startAtMs === undefined) resumes = "when_due";
            startAtMs = yield* this.#restart(interruption);
          }
        }
      }
    }
  }

  *#endTask(outcome) {
    this.log.endTask(outcome, { record: this.sidecar?.endRecord(outcome), spentUsd: this.sidecar?.state.spentUsd });
    yield* this.sidecar?.send({ type: "end" }) ?? [];
  }

  /** The user opens the session again, and accepts the offer to carry on. */
  *#restart({ forMs, withModel }) {
    const [state, userChose] = [this.sidecar?.state, this.sidecar?.choices.length > 0];
    this.log.kill();
    yield this.world.nowMs + forMs;
    this.select(this.selected);
    if (withModel) this.log.act(this.selected);
    const saved = yield* this.sidecar?.open(withModel) ?? [];
    this.log.restarts.push({ state, saved, userChose });
    return this.world.nowMs;
  }

  *#runTask(task, resumes) {
    yield* this.#compactIfFull();
    yield* this.sidecar?.beginTask(resumes) ?? [];
    while (task.callsLeft > 0) {
      if (!(yield* this.#call(task.tokensPerCall))) return false;
      task.callsLeft--;
      if (task.callsLeft === 0 || this.selected !== ROUTER) yield* this.#compactIfFull();
    }
    return true;
  }

  *#call(growth) {
    const { sidecar, world } = this;
    const retry = { maxRetries: world.maxRetries };
    let [retryNo, failed, compacted] = [0, undefined, false];
    this.log.beginCall();
    for (;;) {
      yield* sidecar?.beforeRequest() ?? [];
      const selected = this.selected;
      const model = selected === ROUTER ? route(failed) : selected;
      const requestsBefore = this.log.requests.length;
      if (selected === ROUTER) yield* this.#compactIfFull(model);
      const answer = yield* this.request(model, { selected, unasked: this.log.requests.length > requestsBefore });
      const text = sidecar ? yield* sidecar.endReply(model, answer) : answer.text;
      if (text === undefined) {
        this.tokens += answer.empty ? 0 : growth;
        this.answeredLast = model;
        return !answer.empty;
      }

      yield* sidecar?.takeDueStep() ?? [];
      const action = askPi(text);
      failed = model;
      if (action === "retry" && retryNo < retry.maxRetries) {
        yield world.nowMs + backoffMs(++retryNo, retry);
        continue;
      }
      retryNo = 0;
      if (action === "overflow" && !sidecar?.droppedReply && this.selected === selected) {
        if (compacted || !(yield* this.#compact(true))) return false;
        compacted = true;
        continue;
      }
      failed = undefined;
      yield* this.#compactIfFull();
      if (!sidecar?.continues) return false;
    }
  }

  *request(model, { selected = this.selected, summary = false, unasked = false }) {
    const { world, tokens } = this;
    const fixed = this.sidecar?.hasFixFor(selected);
    const answer = {
      ...answerTo(world.story, model, world.nowMs, { tokens, summary, fixed }),
      tokens,
      sentAtMs: world.nowMs,
    };
    const request = this.log.request({ model, selected, summary, unasked, answer });
    yield world.nowMs + answer.durationMs;
    this.log.answer(request);
    return answer;
  }

  /** Under a virtual model, the window is that of the real one that is asked, or that answered last. */
  *#compactIfFull(model = this.selected === ROUTER ? this.answeredLast : this.selected) {
    const window = this.contextWindow ?? (model && providerIn(this.world.story, model).contextWindow);
    if (this.tokens > window - RESERVED_TOKENS) yield* this.#compact(false);
  }

  *#compact(overflow) {
    const { sidecar, world, selected } = this;
    if (sidecar && (yield* sidecar.skipsCompaction(overflow))) return false;
    const model = selected === ROUTER ? route() : selected;
    const retry = { maxRetries: world.maxRetries };
    const startedAtMs = world.nowMs;
    let answer = yield* this.request(model, { selected, summary: true });
    for (let retryNo = 1; answer.text && askPi(answer.text) === "retry" && retryNo <= retry.maxRetries; retryNo++) {
      yield world.nowMs + backoffMs(retryNo, retry);
      answer = yield* this.request(model, { selected, summary: true, unasked: true });
    }
    if (answer.text && overflow && sidecar) answer = yield* sidecar.rescueSummary(answer);
    yield* sidecar?.endCompaction(answer, overflow, startedAtMs) ?? [];
    if (!answer.text) this.tokens = FIRST_TOKENS;
    return !answer.text;
  }
}
