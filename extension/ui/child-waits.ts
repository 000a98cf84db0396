import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Clock } from "../../core/common/clock.ts";
import { byFrequency } from "../../core/common/lists.ts";
import { oneLine } from "../../core/common/text.ts";
import type { Task } from "../../core/recording/records.ts";
import { succeeds } from "./notifier.ts";
import { StatusLine } from "./status-line.ts";
import { describeReason, shortTime } from "./words.ts";

const LOOK_EVERY_MS = 1000;

export interface ChildWait {
  /** Such as "2 child tasks wait until 17:00: quota on anthropic". */
  text: string;
  /** When the last of them is due to go on. */
  untilMs: number;
}

const causeOf = ({ waiting_for, provider }: Task): string =>
  describeReason(waiting_for ?? "an error") + (provider ? ` on ${oneLine(provider, 40)}` : "");

export function waitOf(children: readonly Task[], nowMs: number): ChildWait | undefined {
  if (children.length === 0) return undefined;
  const endsMs = children.map(({ waiting_until }) => Date.parse(waiting_until ?? ""));
  const untilMs = Math.max(...endsMs);
  const times = new Set([Math.min(...endsMs), untilMs].map((ms) => shortTime(ms, nowMs)));
  const causes = byFrequency(children.map(causeOf));
  const who = children.length === 1 ? "1 child task waits" : `${children.length} child tasks wait`;
  return { text: `${who} until ${[...times].join(" to ")}: ${causes.join(", ")}`, untilMs };
}

/**
 * Shows in pi's footer that the processes which its tools started are waiting, and returns the function that stops
 * that. `onWait` is called at each look while any of them waits, and once when none does any longer.
 */
export function watchChildren(
  parent: { waitingChildren(): Task[] },
  ctx: ExtensionContext,
  clock: Clock,
  onWait: (wait: ChildWait | undefined) => void,
): () => void {
  const status = new StatusLine("pi-retrace-children");
  let shown: ChildWait | undefined;
  function show(wait: ChildWait | undefined): void {
    if (!wait && !shown) return;
    shown = wait;
    status.show(ctx, wait?.text);
    onWait(wait);
  }
  function look(): void {
    // The context of a session that is gone throws, and that ends the watch.
    const goesOn = succeeds(() => {
      show(waitOf(parent.waitingChildren(), clock.now()));
      return ctx.hasUI;
    });
    if (goesOn) cancel = clock.after(LOOK_EVERY_MS, look);
  }
  let cancel = clock.after(LOOK_EVERY_MS, look);
  return () => {
    cancel();
    succeeds(() => show(undefined));
  };
}
