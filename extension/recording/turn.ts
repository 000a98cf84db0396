import type { Clock } from "../../core/common/clock.ts";
import { isErrorFrame, type Response } from "../../core/errors/provider-error.ts";
import { isLimitsFrame } from "../../core/limits/windows.ts";
import { ProviderRequest } from "./request.ts";

/** pi's HTTP layer pauses for at least 375 ms before a resend, whereas a final error becomes a message at once. */
const RESEND_SUSPECTED_AFTER_MS = 150;

/** The test by which pi's HTTP layer, like the providers' own SDKs, chooses what to send again after a pause. */
function httpLayerRetries({ status, headers }: Response): boolean {
  const told = headers["x-should-retry"];
  return told ? told === "true" : status === 408 || status === 409 || status === 429 || status >= 500;
}

export interface Resends {
  /** How many times pi's HTTP layer may send one request again. */
  allowed(): number;
  /**
   * Gets each request that pi is sending again, and that will therefore never become a message. A `routine` one was no
   * failure: the provider had only dropped some state, such as a thread, and pi at once sent everything in full.
   */
  note(request: ProviderRequest, routine: boolean): void;
}

/**
 * Follows the requests behind one assistant message. A request made after the reply has begun is a cache refresh, and
 * so is whatever answers before the first request has left.
 */
export class Turn {
  readonly #clock: Clock;
  readonly #resends: Resends;
  #request: ProviderRequest;
  #requested = false;
  #accepted = false;
  #replyBegun = false;
  #pausedResends = 0;
  #cancelTimer?: () => void;

  constructor(clock: Clock, resends: Resends) {
    this.#clock = clock;
    this.#resends = resends;
    this.#request = new ProviderRequest(clock.now());
  }

  /** Whether a request is known to be out, or to have been answered. */
  get underWay(): boolean {
    return this.#request.answered || (this.#requested && this.#request.startKnown);
  }

  /** For how long nothing has arrived; 0 unless a request is under way. */
  get silentMs(): number {
    return this.underWay ? this.#clock.now() - this.#request.heardAtMs : 0;
  }

  noteRequest(): void {
    if (this.#requested || this.#replyBegun) return;
    this.#cancelTimer?.();
    this.#requested = true;
    this.#accepted = false;
    this.#request = new ProviderRequest(this.#clock.now());
  }

  noteResponse(response: Response): void {
    if (this.#accepted || this.#replyBegun) return;
    if (this.#request.answered) this.#noteResend();
    this.#request.response = response;
    this.#request.hear(this.#clock.now());
    if (response.status < 400) this.#accepted = true;
    // The failed request must reach the journal during the pause, since pi may be killed in it.
    else if (httpLayerRetries(response) && this.#pausedResends < this.#resends.allowed()) {
      this.#cancelTimer = this.#clock.after(RESEND_SUSPECTED_AFTER_MS, () => this.#noteResend());
    }
  }

  noteStreamEvent(data: unknown): void {
    // An error frame ends a websocket request, so whatever follows it answers a new one.
    if (this.#request.errorFrame && !this.#request.response) this.#noteResend();
    if (isErrorFrame(data)) this.#request.errorFrame = data;
    if (isLimitsFrame(data)) this.#request.limitsFrame = data;
    this.#request.hear(this.#clock.now());
  }

  noteReplyBegun(): void {
    this.#cancelTimer?.();
    this.#replyBegun = true;
  }

  noteOutput(): void {
    this.#request.hearOutput(this.#clock.now());
  }

  /** The request under way, timed until now. */
  requestSoFar(): ProviderRequest {
    this.#request.hear(this.#clock.now());
    return this.#request;
  }

  /** Returns the last request, which ends now. */
  end(): ProviderRequest {
    this.noteReplyBegun();
    return this.requestSoFar();
  }

  #noteResend(): void {
    this.#cancelTimer?.();
    const resent = this.#request;
    const paused = resent.response !== null && httpLayerRetries(resent.response);
    const keyRefused = resent.response?.status === 401 || resent.response?.status === 403;
    if (paused) this.#pausedResends++;
    this.#request = new ProviderRequest(resent.heardAtMs, !paused);
    this.#resends.note(resent, !paused && !keyRefused);
  }
}
