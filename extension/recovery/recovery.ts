import type { ExtensionContext, InputEvent } from "@earendil-works/pi-coding-agent";
import { type Clock, steadyClock } from "../../core/common/clock.ts";
import type { ProviderError } from "../../core/errors/provider-error.ts";
import type { FixOffer } from "../../core/fixes/fix.ts";
import { type AskPi, askPiWith, type Decided, type DecideOptions, decide } from "../../core/policy/decide.ts";
import type { Effect, Happening, Situation, Transition, Wait } from "../../core/policy/events.ts";
import { nameOf } from "../../core/policy/fallback-offers.ts";
import { reduce } from "../../core/policy/machine.ts";
import { savedState } from "../../core/policy/saving.ts";
import { recoveryIsOn, sharingIsOn } from "../../core/policy/scene.ts";
import { INITIAL_STATE, type SavedState, type State } from "../../core/policy/state.ts";
import type { PolicySettings } from "../../core/policy/step.ts";
import type { ModelChoice } from "../../core/recording/task-events.ts";
import type { ErrorReading } from "../recording/error-reader.ts";
import { describeNotice } from "../ui/notices.ts";
import { WaitDisplay } from "../ui/wait-display.ts";
import type { RecoveryContext } from "./context.ts";
import { availableModel, factsOf, measureContext } from "./models.ts";
import { STATE_ENTRY, type StateEntry } from "./saved-state.ts";
import { Selection } from "./selection.ts";
import { SharedWaits } from "./shared-waits.ts";
import { Waiter } from "./waiter.ts";

/** pi queues a prompt just after it has shown it to us, and the prompt should be there when the request is built. */
const PROMPT_QUEUED_AFTER_MS = 50;

/** The effects that concern the task under way and its record, which carries them out. */
export type TaskEffect = Extract<Effect, { type: "step" | "wait" | "resend" | "giveUp" }>;

export interface TaskLink {
  carryOut(effect: TaskEffect): void;
  /** Nothing holds pi any longer. */
  endWait(): void;
  beginRequest(choice: ModelChoice): void;
}

/** One pass from an event to the machine's rest: whatever pi gave us with the event, and what is shown meanwhile. */
interface Run {
  ctx: ExtensionContext;
  signal: AbortSignal | undefined;
  display: WaitDisplay;
  offer?: FixOffer;
}

/** Runs the recovery machine for one session: it tells it how things stand in pi, and carries its effects out. */
export class Recovery {
  readonly selection: Selection;
  readonly waiter = new Waiter();
  task?: TaskLink;
  /** `/retries fix` turns fixing on for one call. */
  fixesThisCall = false;
  readonly #around: RecoveryContext;
  readonly #sharedWaits: SharedWaits;
  #state = INITIAL_STATE;
  #clock: Clock;

  constructor(around: RecoveryContext, ctx: ExtensionContext) {
    this.#around = around;
    this.#clock = steadyClock(around.clock);
    this.selection = new Selection(around.pi, ctx);
    this.#sharedWaits = new SharedWaits(around);
  }

  get state(): State {
    return this.#state;
  }

  settings(ctx: ExtensionContext): PolicySettings {
    const { settings } = this.#around.config();
    return {
      ...settings,
      fallbackModels: [...new Set(settings.fallbackModels.map((name) => nameOf(availableModel(name, ctx)) || name))],
      fixRequests: settings.fixRequests || this.fixesThisCall,
      deadlineAtMs: this.#around.deadlineAtMs(),
      retry: this.#around.retrySettings(),
      api: ctx.model?.api,
    };
  }

  situation(ctx: ExtensionContext): Situation {
    let context: ReturnType<Situation["context"]> | undefined;
    return {
      nowMs: this.#clock.now(),
      jitter: Math.random(),
      selected: nameOf(ctx.model),
      factsOf: (name) => {
        const model = this.selection.available(name, ctx);
        return model && factsOf(model, ctx);
      },
      context: () => (context ??= measureContext(ctx)),
      postedFor: (name) => this.#sharedWaits.find(name),
    };
  }

  askPi({ provider }: ProviderError): AskPi {
    return askPiWith(this.#around.host.predicates, provider ?? "");
  }

  /** What would follow this error. Nothing changes until it is given to `commit`. */
  decide(
    { error, classification }: ErrorReading,
    ctx: ExtensionContext,
    options: Pick<DecideOptions, "text" | "finalText" | "attempt">,
  ): Decided {
    this.#takeChoices(ctx);
    const scene = { state: this.#state, now: this.situation(ctx), settings: this.settings(ctx) };
    return decide(error, classification, { ...options, ...scene, askPi: this.askPi(error) });
  }

  async commit({ state, effects }: Transition, offer: FixOffer | undefined, ctx: ExtensionContext): Promise<void> {
    this.#state = state;
    const run = { ...this.#newRun(ctx, ctx.signal), offer };
    for (const effect of effects) await this.#carryOut(effect, run);
  }

  /** Tells the machine of an event, and returns once all that follows from it is done, waits included. */
  async send(first: Happening, ctx: ExtensionContext, signal = ctx.signal, offer?: FixOffer): Promise<void> {
    const run = { ...this.#newRun(ctx, signal), offer };
    for (let happening: Happening | undefined = first; happening; ) {
      happening = await this.#step(happening, run);
    }
    run.display.clear();
    this.task?.endWait();
  }

  /** Waits for the step that follows a failure, if one does. */
  async takeDueStep(ctx: ExtensionContext, signal = ctx.signal): Promise<void> {
    if (this.#state.phase.name === "waiting" && !signal?.aborted) await this.send({ type: "timer" }, ctx, signal);
  }

  /** Returns once the request may leave. False if it has been cancelled instead. */
  async beforeRequest(ctx: ExtensionContext, signal = ctx.signal): Promise<boolean> {
    await this.takeDueStep(ctx, signal);
    if (signal?.aborted) return false;
    await this.send({ type: "request" }, ctx, signal);
    const free = this.situation(ctx).factsOf(nameOf(ctx.model))?.free === true;
    this.task?.beginRequest({ onFallback: this.#state.loan !== null, free });
    return !signal?.aborted;
  }

  skipsCompaction(overflow: boolean, ctx: ExtensionContext): boolean {
    this.#around.reloadConfig();
    return this.#reduceNow({ type: "compacting", overflow }, ctx).some(({ type }) => type === "skipCompaction");
  }

  async endCall(reply: Omit<Extract<Happening, { type: "reply" }>, "type">, ctx: ExtensionContext): Promise<void> {
    this.fixesThisCall = false;
    this.selection.endCall();
    await this.send({ type: "reply", ...reply }, ctx);
  }

  /** The user's new prompt ends a wait, whereas a follow-up has asked to wait its turn. */
  noteInput({ source, streamingBehavior }: InputEvent, ctx: ExtensionContext): void {
    if (!this.waiter.waiting || source === "extension" || streamingBehavior === "followUp") return;
    // With recovery off, the only wait is one that the provider asked for.
    const settings = this.settings(ctx);
    if (!recoveryIsOn(settings) && !sharingIsOn(settings)) return;
    this.#around.clock.after(PROMPT_QUEUED_AFTER_MS, () => this.waiter.end("wake"));
  }

  /** Saves the state again, so that a branch that `/tree` has moved to has it too. */
  async carryLoanToBranch(ctx: ExtensionContext): Promise<void> {
    this.selection.skipEntriesSoFar(ctx);
    const { loan } = this.#state;
    if (!loan) return;
    await this.selection.select(loan.fallback, loan.contextWindow, ctx);
    this.#save(savedState(this.#state), ctx);
  }

  async endTask(interrupted: boolean, ctx: ExtensionContext): Promise<void> {
    this.task = undefined;
    this.fixesThisCall = false;
    this.selection.endTask();
    this.#sharedWaits.forgetKeys();
    await this.send({ type: "end", interrupted }, ctx);
    this.#clock = steadyClock(this.#around.clock);
  }

  #newRun(ctx: ExtensionContext, signal: AbortSignal | undefined): Run {
    return { ctx, signal, display: new WaitDisplay(ctx, (text) => this.#around.tell(ctx, text, "info")) };
  }

  /** For an event whose effects need no waiting. */
  #reduceNow(happening: Happening, ctx: ExtensionContext): Effect[] {
    if (happening.type !== "chose") this.#takeChoices(ctx);
    const { state, effects } = reduce(this.#state, { ...this.situation(ctx), ...happening }, this.settings(ctx));
    this.#state = state;
    for (const effect of effects) if (effect.type === "save") this.#save(effect.saved, ctx);
    return effects;
  }

  /** Outside a wait, a choice of model changes the state and nothing else. */
  #takeChoices(ctx: ExtensionContext): void {
    const models = this.selection.takeChoices(ctx);
    if (models.length > 0) this.#reduceNow({ type: "chose", models }, ctx);
  }

  /** Returns the event that follows from this one, if any does. */
  async #step(given: Happening, run: Run): Promise<Happening | undefined> {
    const { ctx } = run;
    const isWaiting = given.type === "timer" || given.type === "wake";
    if (!isWaiting) this.#takeChoices(ctx);
    const models = isWaiting ? this.selection.takeChoices(ctx) : [];
    const happening: Happening = models.length > 0 ? { type: "chose", models } : given;

    // A saved setting decides where the next request goes. With no loan and no trouble, that can only be one model.
    if (this.#state.loan || isWaiting) this.#around.reloadConfig();
    const settings = this.settings(ctx);
    if (sharingIsOn(settings)) await this.#sharedWaits.prepare(this.#modelInQuestion(happening, ctx), ctx);
    const { state, effects } = reduce(this.#state, { ...this.situation(ctx), ...happening }, settings);

    const change = effects.find((effect) => effect.type === "select");
    // The machine is asked again, and now finds that model unavailable.
    if (change && !(await this.selection.select(change.model, change.contextWindow, ctx))) return happening;
    this.#state = state;
    let next: Happening | undefined;
    for (const effect of effects) next = (await this.#carryOut(effect, run)) ?? next;
    return next;
  }

  #modelInQuestion(happening: Happening, ctx: ExtensionContext): string {
    return (happening.type === "reply" && happening.servedBy) || nameOf(ctx.model);
  }

  async #carryOut(effect: Effect, run: Run): Promise<Happening | undefined> {
    const { ctx, offer } = run;
    this.#around.announce(effect, ctx);
    switch (effect.type) {
      case "wait":
        this.task?.carryOut(effect);
        return this.#wait(effect, run);
      case "claim":
        return { type: "timer", hasTurn: this.#sharedWaits.claim(effect.model, effect.afterMs) };
      case "resend":
        this.selection.nameModelInPrompt();
        return void this.task?.carryOut(effect);
      case "step":
      case "giveUp":
        return void this.task?.carryOut(effect);
      case "tryFix":
        return void (offer && (await this.#around.fixer.apply(offer, ctx)));
      case "undoFix":
        return void this.#around.fixer.undo();
      case "post":
        return void (await this.#sharedWaits.post(effect.model, effect.wholeKey, effect.wait, ctx));
      case "withdraw":
        return void this.#sharedWaits.withdraw(effect.model);
      case "save":
        return void this.#save(effect.saved, ctx);
      case "tell": {
        const quiet = { hasUI: ctx.hasUI, recoveryIsOn: recoveryIsOn(this.settings(ctx)) };
        const notice = describeNotice(effect.notice, this.#clock.now(), quiet);
        return void (notice && this.#around.tell(ctx, notice.text, notice.level));
      }
      // The caller has taken care of these.
      case "select":
      case "skipCompaction":
        return undefined;
    }
  }

  async #wait(wait: Wait, { ctx, signal, display }: Run): Promise<Happening | undefined> {
    const settings = this.settings(ctx);
    const [config, shared] = [this.#around.config(), this.#sharedWaits.version()];
    const tick = (nowMs: number): boolean => {
      let changed = false;
      this.#around.guarded(() => {
        display.update(wait, nowMs, recoveryIsOn(settings) || sharingIsOn(settings));
        changed =
          this.selection.hasChoices(ctx) ||
          this.#around.reloadConfig() !== config ||
          this.#sharedWaits.version() !== shared;
      });
      return changed;
    };
    const end = await this.waiter.hold({ untilMs: wait.untilMs, clock: this.#clock, signal, tick });
    if (end === "cancelled") return undefined;
    return { type: end === "wake" ? "wake" : "timer" };
  }

  #save(saved: SavedState, ctx: ExtensionContext): void {
    if (!saved.loan) this.selection.thinkingLevel = undefined;
    const entry: StateEntry = {
      ...saved,
      thinkingLevel: this.selection.thinkingLevel,
      ...(saved.due && { sessionId: ctx.sessionManager.getSessionId() }),
    };
    this.#around.noteInSession(STATE_ENTRY, entry);
  }
}
