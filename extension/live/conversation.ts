import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { textsOf } from "../recording/messages.ts";
import type { Usage } from "../recording/records.ts";
import { secretsInEnvironment } from "../recording/redact.ts";

const REMEMBERED_MESSAGES = 8;

/** The little that recording needs to remember of the conversation. It stays in memory. */
export class Conversation {
  /** What the last good reply read from the provider's cache or wrote to it. */
  cachedTokens = 0;
  #userMessage?: { timestamp: number; content: unknown };
  #toolResults: unknown[] = [];

  noteUserMessage(message: { timestamp: number; content: unknown }): void {
    this.#userMessage = message;
  }

  noteToolResult(content: unknown): void {
    this.#toolResults = [...this.#toolResults.slice(1 - REMEMBERED_MESSAGES), content];
  }

  noteUsage({ input_tokens, cache_read_tokens, cache_write_tokens }: Usage): void {
    if (input_tokens !== null) this.cachedTokens = (cache_read_tokens ?? 0) + (cache_write_tokens ?? 0);
  }

  /** An extension can start a task in a resumed session before any user message has passed us. */
  userMessageAtMs(ctx: ExtensionContext): number | null {
    this.#userMessage ??= ctx.sessionManager
      .getEntries()
      .flatMap((entry) => (entry.type === "message" && entry.message.role === "user" ? [entry.message] : []))
      .at(-1);
    return this.#userMessage?.timestamp ?? null;
  }

  /** What a provider might quote back in an error, and we must not keep. */
  privateTexts(): string[] {
    const texts = [this.#userMessage?.content, ...this.#toolResults].flatMap(textsOf);
    return [...secretsInEnvironment(process.env), ...texts.map((text) => text.trim())];
  }
}
