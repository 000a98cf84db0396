import type { ContextWithSystemEvent, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { nameOf } from "../../core/policy/fallback-offers.ts";
import { availableModel, type Model } from "./models.ts";

export type ThinkingLevel = ReturnType<ExtensionAPI["getThinkingLevel"]>;
type Messages = ContextWithSystemEvent["messages"];

const MODEL_SECTION = /<model>\n.*\n<\/model>/;

/** pi brings the model's name in the system prompt up to date only before a new call, and not before a repeated one. */
function withModelNamed(messages: Messages, ctx: ExtensionContext): Messages {
  const named = messages.findLast((message) => message.role === "system" && message.sections?.model);
  const [model] = MODEL_SECTION.exec(ctx.getSystemPrompt()) ?? [];
  if (!model || named?.role !== "system" || named.sections?.model === model) return messages;
  return [...messages, { role: "system", content: "", sections: { model }, timestamp: named.timestamp }];
}

/** The session's selected model: it changes it for recovery, and tells when the user has. */
export class Selection {
  /** During a loan, the user's own level, which the fallback may not have. */
  thinkingLevel?: ThinkingLevel;
  readonly #pi: ExtensionAPI;
  /** pi would not select these in this task. */
  readonly #refused = new Set<string>();
  #seenLeafId: string | null = null;
  #chosen: string[] = [];
  #stopNaming?: () => void;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.#pi = pi;
    this.skipEntriesSoFar(ctx);
  }

  available(name: string, ctx: ExtensionContext): Model | undefined {
    return this.#refused.has(name) ? undefined : availableModel(name, ctx);
  }

  /**
   * Whether the user has chosen a model since `takeChoices`. It goes by the session's new entries, as choosing the model
   * that is selected already fires no event.
   */
  hasChoices({ sessionManager }: ExtensionContext): boolean {
    const chosen: string[] = [];
    for (let entry = sessionManager.getLeafEntry(); entry && entry.id !== this.#seenLeafId; ) {
      if (entry.type === "model_change") chosen.unshift(`${entry.provider}/${entry.modelId}`);
      entry = entry.parentId ? sessionManager.getEntry(entry.parentId) : undefined;
    }
    this.#seenLeafId = sessionManager.getLeafId();
    this.#chosen.push(...chosen);
    return this.#chosen.length > 0;
  }

  takeChoices(ctx: ExtensionContext): string[] {
    return this.hasChoices(ctx) ? this.#chosen.splice(0) : [];
  }

  /** For changes of model that are not the user's: ours, or the old ones on a branch that `/tree` has moved to. */
  skipEntriesSoFar({ sessionManager }: ExtensionContext): void {
    this.#seenLeafId = sessionManager.getLeafId();
  }

  /** Returns false the first time that pi will not select the model, which is then no longer available. */
  async select(name: string, contextWindow: number | null, ctx: ExtensionContext): Promise<boolean> {
    const model = this.available(name, ctx);
    if (!model) return true;
    this.thinkingLevel ??= this.#pi.getThinkingLevel();
    const wasSelected = nameOf(ctx.model) === name;
    if (!(await this.#pi.setModel(contextWindow ? { ...model, contextWindow } : model).catch(() => false))) {
      this.#refused.add(name);
      return wasSelected;
    }
    // pi has just applied the model's default level.
    this.#pi.setThinkingLevel(this.thinkingLevel);
    this.skipEntriesSoFar(ctx);
    this.nameModelInPrompt();
    return true;
  }

  /** Until the next good reply. pi's hook is held only for that long, so that other calls pay nothing. */
  nameModelInPrompt(): void {
    this.#stopNaming ??= this.#pi.on("context_with_system", ({ messages }, ctx) => ({
      messages: withModelNamed(messages, ctx),
    }));
  }

  endCall(): void {
    this.#stopNaming?.();
    this.#stopNaming = undefined;
  }

  endTask(): void {
    this.endCall();
    this.#refused.clear();
  }
}
