import type {
  CompactionResult,
  ContextWithSystemEvent,
  ExtensionAPI,
  SessionBoundaryDraft,
} from "@earendil-works/pi-coding-agent";

type Message = ContextWithSystemEvent["messages"][number];

/**
 * The conversation as it will be once the compaction is in the session. The summary must be dated after the replies that
 * are kept, or pi would go by the old context's size that they report, and leave the next reply no room.
 */
function compacted(
  messages: Message[],
  { summary, tokensBefore }: CompactionResult,
  last: Message,
  nowMs: number,
): Message[] {
  const end = messages.findLastIndex(({ role, timestamp }) => role === last.role && timestamp === last.timestamp) + 1;
  if (end === 0) return messages;
  return [
    ...messages.slice(0, end).filter(({ role }) => role === "system"),
    { role: "compactionSummary", summary, tokensBefore, timestamp: nowMs },
    ...messages.slice(end),
  ];
}

/**
 * What we tell pi when it is about to settle: to send the call again, and what to add to the session first. With a
 * prompt queued pi goes on without asking, and the entries then wait for the end of the next turn.
 * pi copies the whole session for each handler of these events, so we have them only while there is something to tell.
 */
export class Continuation {
  readonly #pi: ExtensionAPI;
  readonly #entries: SessionBoundaryDraft[] = [];
  #continues = false;
  #hooks: (() => void)[] = [];

  constructor(pi: ExtensionAPI) {
    this.#pi = pi;
  }

  sendAgain(): void {
    this.#continues = true;
    this.#subscribe();
  }

  add(entry: SessionBoundaryDraft): void {
    this.#entries.push(entry);
    this.#subscribe();
  }

  /** `last` is the last message that the summary stands for. */
  addCompaction(compaction: CompactionResult, last: Message | undefined, nowMs: number): void {
    const { summary, firstKeptEntryId, details, usage } = compaction;
    this.add({ type: "compaction", summary, firstKeptEntryId, details, usage });
    if (!last) return;
    // The entry reaches the session only when this turn ends.
    this.#hooks.push(
      this.#pi.on("context_with_system", ({ messages }) => ({
        messages: compacted(messages, compaction, last, nowMs),
      })),
    );
  }

  /** The call is on its way. */
  beginTurn(): void {
    this.#continues = false;
    if (this.#entries.length === 0) this.close();
  }

  close(): void {
    for (const unsubscribe of this.#hooks.splice(0)) unsubscribe();
  }

  #subscribe(): void {
    if (this.#hooks.length > 0) return;
    this.#hooks = [
      this.#pi.on("agent_before_settle", (event) => ({
        entries: this.#handOver(event.entries),
        continue: event.continue || this.#continues,
      })),
      this.#pi.on("turn_end", (event) => ({ entries: this.#handOver(event.entries) })),
    ];
  }

  #handOver(others: SessionBoundaryDraft[]): SessionBoundaryDraft[] {
    this.close();
    return [...others, ...this.#entries.splice(0)];
  }
}
