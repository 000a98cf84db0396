import { join } from "node:path";
import { unlessLocked } from "../../core/common/lock.ts";
import { deliver, type Route } from "../../core/export/deliver.ts";
import type { Destination } from "../../core/export/destination.ts";
import { Sender } from "../../core/export/sender.ts";
import { isFinished, listSegments, type Segment } from "../../core/journal/segments.ts";
import type { Flushed, FlushRequest, WorkerSetup } from "./messages.ts";

/** In the export thread, sends this session's spans, and then those that earlier runs left behind. */
export class SegmentSender {
  readonly #route: Route;
  readonly #writerId: string;
  readonly #reply: (flushed: Flushed) => void;
  #newestRequest = 0;
  #working = false;
  #sent = 0;
  #setAside = 0;

  constructor({ journal, writerId }: WorkerSetup, destination: Destination, reply: (flushed: Flushed) => void) {
    this.#route = { journal, destination, sender: new Sender(destination), withErrorText: false };
    this.#writerId = writerId;
    this.#reply = reply;
  }

  /** Requests that arrive during a delivery are served together by the next. */
  async flush({ number, withErrorText }: FlushRequest): Promise<void> {
    this.#newestRequest = number;
    this.#route.withErrorText = withErrorText;
    if (this.#working) return;
    this.#working = true;
    for (let served = 0; served !== this.#newestRequest; ) {
      served = this.#newestRequest;
      // The first request comes as pi starts, when all that it has written is that its task has begun.
      if (served === 1 || (await this.#send(this.#isOwn))) await this.#sendBacklog(served);
      this.#reply({ type: "flushed", number: served, sent: this.#sent, setAside: this.#setAside });
    }
    this.#working = false;
  }

  readonly #isOwn = ({ name }: Segment): boolean => name.includes(this.#writerId);

  readonly #isOrphan = (segment: Segment): boolean =>
    segment.destinationId === this.#route.destination.id &&
    !segment.delivered &&
    !this.#isOwn(segment) &&
    isFinished(segment);

  /** Returns false if it failed, or had to give way. */
  async #send(which: (segment: Segment) => boolean, mustGiveWay = () => false): Promise<boolean> {
    for await (const { sent, setAside, error } of deliver(
      this.#route,
      listSegments(this.#route.journal).filter(which),
    )) {
      this.#sent += sent;
      this.#setAside += setAside;
      if (error || mustGiveWay()) return false;
    }
    return true;
  }

  /**
   * The lock keeps twenty agents that start after an outage from each sending the whole backlog. The backlog gives way
   * as soon as pi asks again: in a CI container, this run's own spans get no second chance.
   */
  async #sendBacklog(request: number): Promise<void> {
    const { journal, destination } = this.#route;
    if (!listSegments(journal).some(this.#isOrphan)) return;
    await unlessLocked(join(journal, `destination-${destination.id}`), () =>
      this.#send(this.#isOrphan, () => this.#newestRequest !== request),
    );
  }
}
