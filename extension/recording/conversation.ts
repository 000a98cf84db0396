import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { sharedTexts } from "../../core/errors/masking/shared-text.ts";
import { Transcript } from "../../core/errors/masking/transcript.ts";
import { redact } from "../../core/errors/redact.ts";
import type { Reply } from "../../core/recording/messages.ts";
import {
  COLD_CACHE,
  cacheAfter,
  cacheCompacted,
  cacheMissCost,
  cacheRefreshed,
} from "../../core/recording/prompt-cache.ts";
import type { PrivateData } from "../../core/recording/stored-text.ts";
import { spelledOut } from "../../core/rules/plain-words.ts";
import { Credentials } from "./credentials.ts";

interface Message {
  role: string;
  timestamp: number;
}

/** What recording needs to remember of the conversation. It stays in memory. */
export class Conversation {
  /** What the last reply that reported its usage read from the provider's cache or wrote to it. */
  cachedTokens = 0;
  #cache = COLD_CACHE;
  userMessageAtMs: number | null = null;
  readonly #transcript = new Transcript();
  readonly #credentials: Credentials;

  /** `earlier` is what a resumed session holds already. */
  constructor(earlier: readonly SessionEntry[], agentFolder: string) {
    this.#credentials = new Credentials(agentFolder);
    for (const entry of earlier) {
      if (entry.type === "message") this.noteMessage(entry.message);
      else this.#transcript.add(entry);
      if (entry.type === "compaction" || entry.type === "branch_summary") this.noteCompaction();
      if (entry.type === "usage" && entry.kind === "cache_warm") this.noteCacheRefresh(Date.parse(entry.timestamp));
      if (entry.type === "message" && entry.message.role === "assistant") this.noteReply(entry.message);
    }
  }

  noteMessage(message: Message): void {
    if (message.role === "user") this.userMessageAtMs = message.timestamp;
    this.#transcript.add(message);
  }

  /** Returns what the reply paid for a cache that went cold after an error, if it did. */
  noteReply(reply: Reply): number | null {
    const missCost = cacheMissCost(this.#cache, reply);
    this.#cache = cacheAfter(this.#cache, reply);
    const { input = 0, cacheRead = 0, cacheWrite = 0 } = reply.usage ?? {};
    if (input + cacheRead + cacheWrite > 0) this.cachedTokens = cacheRead + cacheWrite;
    return missCost;
  }

  noteCacheRefresh(atMs: number): void {
    this.#cache = cacheRefreshed(this.#cache, atMs);
  }

  noteCompaction(summary?: string): void {
    this.#cache = cacheCompacted(this.#cache);
    this.#transcript.add({ summary });
  }

  privateData(): PrivateData {
    return { secrets: this.#credentials.secrets(), request: this.#transcript.texts() };
  }

  /** A provider's text, or a text of ours that quotes it, as it may be shown. */
  redact(text: string): string {
    const { secrets, request } = this.privateData();
    // A rule's evidence quotes the error as the rule read it, with identifiers spelt as words.
    return redact(text, [...secrets, ...secrets.map(spelledOut), ...sharedTexts(text, request)]);
  }

  close(): void {
    this.#credentials.close();
  }
}
