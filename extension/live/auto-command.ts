import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { oneLine } from "../../core/common/text.ts";
import { describeOffer, fallbackOffers, nameOf } from "../../core/policy/fallback-offers.ts";
import { availableModel } from "../recovery/models.ts";
import { runCli } from "./run-cli.ts";
import type { Session } from "./session.ts";

async function chooseFallbacks(ctx: ExtensionContext): Promise<string[]> {
  const offers = fallbackOffers(ctx.model, ctx.modelRegistry.getAvailable());
  const left = new Map(offers.map((offer) => [oneLine(describeOffer(offer)), nameOf(offer)]));
  const chosen: string[] = [];
  while (left.size > 0) {
    const [title, decline] =
      chosen.length === 0
        ? ["Fall back to another model when yours is down or capped? Your code then goes there, at its price.", "No"]
        : ["And if that fails too?", "No more"];
    const answer = (await ctx.ui.select(title, [decline, ...left.keys()])) ?? decline;
    const name = left.get(answer);
    if (!name) break;
    chosen.push(name);
    left.delete(answer);
  }
  return chosen;
}

/** `/retries auto`, `/retries auto off`, or `/retries auto provider/model…`. Returns what is left to show. */
export async function runAutoCommand(
  words: string[],
  session: Session,
  ctx: ExtensionContext,
): Promise<string | undefined> {
  async function auto(...args: string[]): ReturnType<typeof runCli> {
    const result = await runCli(["auto", "--inside-pi", ...args], session);
    session.reloadConfig();
    return result;
  }

  /** The CLI does not know the prices, at which the budget is spent. */
  async function fallBackTo(names: string[]): Promise<string> {
    const { text, succeeded } = await auto("--fallback", names.join());
    const models = succeeded ? names.flatMap((name) => availableModel(name, ctx) ?? []) : [];
    return [text, ...models.map((model) => `Fallback: ${oneLine(describeOffer(model))}`)].join("\n");
  }

  const word = words.join(" ").toLowerCase();
  if (word === "off") return (await auto("off")).text;
  if (word === "none") return (await auto("--fallback", word)).text;
  if (word !== "" && word !== "on") {
    const names = words.flatMap((list) => list.split(",")).filter(Boolean);
    const unknown = names.find((name) => !availableModel(name, ctx));
    if (unknown) {
      return `pi has no model "${oneLine(unknown, 80)}" with a credential. Use /retries auto, /retries auto off, or name fallbacks as provider/model.`;
    }
    return fallBackTo(names);
  }

  // The rest is saved before any question is asked, so a dialog that is never answered loses nothing.
  const { text, succeeded } = await auto();
  if (!succeeded || !ctx.hasUI || session.config().settings.fallbackModels.length > 0) return text;
  session.tell(ctx, text, "info");
  const chosen = await chooseFallbacks(ctx);
  return chosen.length > 0 ? fallBackTo(chosen) : undefined;
}
