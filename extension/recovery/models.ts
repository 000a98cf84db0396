// What the machine asks about pi's models and the conversation.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { providerOf } from "../../core/policy/cool-down.ts";
import type { ModelFacts, Situation } from "../../core/policy/events.ts";
import { nameOf } from "../../core/policy/fallback-offers.ts";
import { CHARS_PER_TOKEN } from "../../core/recording/cost.ts";
import { textsOf } from "../../core/recording/messages.ts";

export type Model = NonNullable<ExtensionContext["model"]>;

const VIRTUAL_API = "pi-virtual";

/** The model of this name that pi has a credential for. As in pi's `--model`, letter case does not matter. */
export function availableModel(name: string, { modelRegistry }: ExtensionContext): Model | undefined {
  const provider = providerOf(name);
  const exact = modelRegistry.find(provider, name.slice(provider.length + 1));
  const model = exact ?? modelRegistry.getAll().find((other) => nameOf(other).toLowerCase() === name.toLowerCase());
  return model && modelRegistry.hasConfiguredAuth(model) ? model : undefined;
}

export const isVirtual = (model: Model | undefined): boolean => model?.api === VIRTUAL_API;

export function isOnSubscription(model: Model, { modelRegistry }: ExtensionContext): boolean {
  const { oauth } = modelRegistry.isUsingOAuth(model) ? (modelRegistry.getProvider(model.provider)?.auth ?? {}) : {};
  return oauth?.isSubscription === true;
}

export function factsOf(model: Model, ctx: ExtensionContext): ModelFacts {
  const routes = isVirtual(model);
  // A virtual model has no prices of its own, and its router may choose any.
  const free = !routes && (model.cost.input + model.cost.output === 0 || isOnSubscription(model, ctx));
  return { contextWindow: model.contextWindow, seesImages: model.input.includes("image"), free, routes };
}

/** This reads the whole conversation, so it is asked only when a change of model is in question. */
export function measureContext(ctx: ExtensionContext): ReturnType<Situation["context"]> {
  const { messages } = ctx.sessionManager.buildSessionProjection();
  const contents = messages.map((message) => {
    if ("summary" in message) return message.summary;
    return "content" in message ? message.content : message.output;
  });
  const hasImages = contents.some((content) => Array.isArray(content) && content.some(({ type }) => type === "image"));
  const estimate = ctx.getContextUsage()?.tokens;
  // pi has no count between a compaction and the next reply.
  if (estimate == null) return { tokens: contents.flatMap(textsOf).join("").length / CHARS_PER_TOKEN, hasImages };
  // Once a failed reply has been dropped, pi guesses from the characters. The provider's last count may be far higher.
  const counts = messages.map((message) => (message.role === "assistant" ? message.usage.totalTokens : 0));
  return { tokens: Math.max(estimate, counts.findLast(Boolean) ?? 0), hasImages };
}
