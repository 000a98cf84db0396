import type { ExtensionAPI, SessionBoundaryDraft } from "@earendil-works/pi-coding-agent";

/**
 * What we tell pi when it is about to settle: to send the call again, and what to add to the session first.
 * pi copies the whole session for each handler of that event, so we have one only while there is something to tell.
 */
export class Continuation {
  readonly #pi: ExtensionAPI;
  #entries: SessionBoundaryDraft[] = [];
  #continues = false;
  #unsubscribe?: () => void;

  constructor(pi: ExtensionAPI) {
    this.#pi = pi;
  }

  sendAgain(continues = true): void {
    this.#continues = continues;
    this.#subscribe();
  }

  add(entry: SessionBoundaryDraft): void {
    this.#entries.push(entry);
    this.#subscribe();
  }

  /** With a prompt queued pi goes on without settling, and the entries must wait for the end of a turn. */
  takeEntries(): SessionBoundaryDraft[] {
    return this.#entries.splice(0);
  }

  /** The call is on its way, or the task is over. */
  end(): void {
    this.#continues = false;
    this.#unsubscribe?.();
    this.#unsubscribe = undefined;
  }

  #subscribe(): void {
    this.#unsubscribe ??= this.#pi.on("agent_before_settle", (event) => ({
      entries: [...event.entries, ...this.takeEntries()],
      continue: event.continue || this.#continues,
    }));
  }
}
