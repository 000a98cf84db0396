// What a session that is opened takes over from the process that had it before.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Recovery } from "../recovery/recovery.ts";
import { hasUnansweredCall } from "../recovery/resume.ts";
import { modelsThatAnswered, readSavedState, type StateEntry } from "../recovery/saved-state.ts";
import { clockTime, describeCause } from "../ui/words.ts";
import type { Session } from "./session.ts";

/** pi records no change of model if `--model` names the one that the session is on, yet the user has chosen it. */
const modelWasGiven = (): boolean => process.argv.some((word) => /^--model(?:=|$)/.test(word));

/** Returns the step that a task was waiting for when its process ended, if there is one. */
export async function restoreState(
  recovery: Recovery,
  atStartup: boolean,
  ctx: ExtensionContext,
): Promise<StateEntry | undefined> {
  const { sessionManager } = ctx;
  const entries = sessionManager.getEntries();
  const found = readSavedState(entries, sessionManager.getSessionId());
  const saved = found && { ...found, due: found.due && hasUnansweredCall(ctx) ? found.due : undefined };
  recovery.selection.thinkingLevel = saved?.loan ? saved.thinkingLevel : undefined;
  const chosen = atStartup && modelWasGiven();
  await recovery.send({ type: "open", saved, chosen, answered: modelsThatAnswered(entries) }, ctx);
  return saved;
}

export async function offerToCarryOn({ due }: StateEntry, session: Session, ctx: ExtensionContext): Promise<void> {
  if (!due) return;
  const { cause, next } = due;
  const nowMs = session.clock.now();
  const when = `${next.atMs > nowMs ? "is" : "was"} due at ${clockTime(next.atMs, nowMs)}`;
  const news = `A task was waiting out ${describeCause(cause)} on ${cause.model} when this session was closed. Its next try ${when}.`;
  if (ctx.mode !== "tui") return session.tell(ctx, `${news} /retries resume carries it on.`, "info");
  if (await ctx.ui.confirm("Carry on the task?", news)) {
    if (ctx.isIdle()) session.resume("when_due");
  } else session.tell(ctx, "/retries resume carries the task on later.", "info");
}
