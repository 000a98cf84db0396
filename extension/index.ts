import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Clock, systemClock } from "../core/common/clock.ts";
import { pathsIn } from "../core/config/paths.ts";
import { noteGoodReplies, steer } from "./live/events.ts";
import type { Host } from "./live/host.ts";
import { claim, release } from "./live/ownership.ts";
import { RETRIES_COMMAND, runRetriesCommand } from "./live/retries-command.ts";
import { Session } from "./live/session.ts";
import { observe } from "./recording/events.ts";
import { watchForFailedStart } from "./recording/failed-start.ts";
import { Notifier } from "./ui/notifier.ts";

export function register(pi: ExtensionAPI, host: Host, clock: Clock = systemClock): void {
  const paths = pathsIn(host.agentFolder);
  const notifier = new Notifier(paths.logs);
  let current: Session | undefined;

  /** Hands a handler the session, and keeps any fault of ours from reaching pi. */
  function guarded<Event, Result>(handler: (session: Session, event: Event, ctx: ExtensionContext) => Result) {
    return async (event: Event, ctx: ExtensionContext): Promise<Awaited<Result> | undefined> => {
      try {
        if (!current && !claim(ctx.sessionManager, pi)) return undefined;
        current ??= new Session(pi, host, clock, notifier, ctx);
        return await handler(current, event, ctx);
      } catch (error) {
        notifier.reportFault(ctx, error);
        return undefined;
      }
    };
  }

  pi.on("session_start", watchForFailedStart(paths, clock));
  noteGoodReplies(pi, guarded);
  observe(pi, (handler) => guarded(({ record }, event, ctx) => void handler(record, event, ctx)));
  steer(pi, guarded);

  const close = guarded(async (session, quitting: boolean, ctx) => {
    current = undefined;
    release(ctx.sessionManager);
    await session.close(ctx, quitting);
  });
  pi.on("session_shutdown", ({ reason }, ctx) => current && close(reason === "quit", ctx));

  pi.registerCommand("retries", {
    ...RETRIES_COMMAND,
    handler: (words, commandCtx) =>
      guarded(async (session, _words, ctx) => {
        const answer = await runRetriesCommand(words, session, commandCtx);
        if (answer) notifier.tell(ctx, answer, "info");
      })(words, commandCtx),
  });
}
