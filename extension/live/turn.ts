import type { Response } from "../recording/evidence.ts";

/** pi's HTTP layer pauses for at least 375 ms before a resend; a final error becomes a message at once. */
const RESEND_SUSPECTED_AFTER_MS = 150;

export interface Try {
  response: Response | null;
  startedAtMs: number;
  /** False for a resend: pi does not show when it left, so its start is the moment that its answer came. */
  startKnown: boolean;
  answeredAtMs: number | null;
}

/**
 * Follows the HTTP tries behind one assistant message. Events that come once the reply has begun are not part of it:
 * they are cache refreshes.
 */
export class Turn {
  readonly #onResent: (failed: Try) => void;
  #try: Try = { response: null, startedAtMs: Date.now(), startKnown: true, answeredAtMs: null };
  #requested = false;
  #replyBegun = false;
  #timer?: NodeJS.Timeout;

  /** `onResent` gets each try that pi's HTTP layer is repeating, and so will never turn into a message. */
  constructor(onResent: (failed: Try) => void) {
    this.#onResent = onResent;
  }

  /** Whether a request is known to be out, or to have been answered. */
  get underWay(): boolean {
    return this.#try.response !== null || (this.#requested && this.#try.startKnown);
  }

  get currentTry(): Try {
    return this.#try;
  }

  noteRequest(): void {
    if (this.#requested || this.#replyBegun) return;
    this.#requested = true;
    this.#try.startedAtMs = Date.now();
  }

  noteResponse(response: Response, resendsAreOn: () => boolean): void {
    if (this.#replyBegun) return;
    if (this.#try.response) this.#giveUpTry();
    this.#try.response = response;
    this.#try.answeredAtMs = Date.now();
    if (!this.#try.startKnown) this.#try.startedAtMs = Date.now();
    if (response.status < 400) this.#replyBegun = true;
    // The failed try must be in the journal during the pause, not after it.
    else if (resendsAreOn()) this.#timer = setTimeout(() => this.#giveUpTry(), RESEND_SUSPECTED_AFTER_MS).unref();
  }

  noteReplyBegun(): void {
    clearTimeout(this.#timer);
    if (!this.#replyBegun && !this.#try.startKnown && !this.#try.response) this.#try.startedAtMs = Date.now();
    this.#replyBegun = true;
  }

  #giveUpTry(): void {
    clearTimeout(this.#timer);
    const failed = this.#try;
    this.#try = { response: null, startedAtMs: Date.now(), startKnown: false, answeredAtMs: null };
    this.#onResent(failed);
  }
}
