import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

const STATUS_KEY = "pi-retrace";

/** Holds pi until `holdUntilMs`, or until Esc. The count runs to the retry itself, which is pi's backoff later. */
export async function holdWithCountdown(holdUntilMs: number, retryAtMs: number, ctx: ExtensionContext): Promise<void> {
  const { signal, ui } = ctx;
  if (Date.now() >= holdUntilMs) return;
  try {
    while (Date.now() < holdUntilMs && !signal?.aborted) {
      const leftMs = retryAtMs - Date.now();
      ui.setStatus(STATUS_KEY, `Waiting for the provider: retry in ${Math.ceil(leftMs / 1000)} s (Esc to cancel)`);
      await sleep(Math.max(1, Math.min(holdUntilMs - Date.now(), leftMs % 1000 || 1000)), undefined, { signal });
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  } finally {
    ui.setStatus(STATUS_KEY, undefined);
  }
}
