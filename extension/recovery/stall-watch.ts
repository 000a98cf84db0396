import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { durationText } from "../../core/config/durations.ts";
import { PI_IDLE_TIMEOUT_MS } from "../../core/policy/idle-timeout.ts";
import { describeSilence } from "../ui/silence.ts";
import { StatusLine } from "../ui/status-line.ts";
import { Connection } from "./connection.ts";
import type { RecoveryContext } from "./context.ts";

const LOOK_EVERY_MS = 1000;

/**
 * Names the silence of a task's requests in pi's footer. With recovery on, it also ends a stream that sends only
 * keep-alives, which pi's idle timeout never does. The limit then doubles, so that a slow model still finishes.
 */
export class StallWatch {
  readonly #around: RecoveryContext;
  readonly #recoveryIsOn: (ctx: ExtensionContext) => boolean;
  #streamsEnded = 0;

  constructor(around: RecoveryContext, recoveryIsOn: (ctx: ExtensionContext) => boolean) {
    this.#around = around;
    this.#recoveryIsOn = recoveryIsOn;
  }

  /** Returns the function that stops watching. */
  watch(turn: { readonly silentMs: number }, ctx: ExtensionContext): (() => void) | undefined {
    if (!ctx.hasUI && !this.#recoveryIsOn(ctx)) return undefined;
    const { pi, clock } = this.#around;
    const { signal } = ctx;
    const timeoutMs = Number(pi.getSettings().httpIdleTimeoutMs ?? PI_IDLE_TIMEOUT_MS) || 0;
    const status = new StatusLine("pi-retrace-silence");
    const connection = new Connection(pi);
    let before = { atMs: clock.now(), bytes: connection.bytesRead };
    let keepAlives = false;

    const look = (): void => {
      if (signal?.aborted) return;
      const now = { atMs: clock.now(), bytes: connection.bytesRead };
      const forMs = turn.silentMs;
      const wasSilent = forMs > now.atMs - before.atMs;
      keepAlives = wasSilent && (keepAlives || now.bytes !== before.bytes);
      before = now;
      const limitMs = keepAlives && this.#recoveryIsOn(ctx) ? timeoutMs * 2 ** this.#streamsEnded : 0;
      if (limitMs > 0 && forMs >= limitMs) {
        this.#streamsEnded++;
        connection.cut(`the provider sent only keep-alives for ${durationText(limitMs)}, so pi-retrace timed it out`);
        return;
      }
      if (ctx.hasUI) status.show(ctx, describeSilence({ forMs, keepAlives, timeoutMs, limitMs }));
      cancel = lookLater();
    };
    const lookLater = (): (() => void) => clock.after(LOOK_EVERY_MS, () => this.#around.guarded(look));
    let cancel = lookLater();
    return () => {
      cancel();
      connection.close();
      status.show(ctx);
    };
  }
}
