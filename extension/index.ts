import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { pathsIn } from "./config/paths.ts";
import type { Host } from "./live/host.ts";
import { claim, release } from "./live/ownership.ts";
import { Session } from "./live/session.ts";
import { reportedCost } from "./recording/cost.ts";
import { holdWithCountdown } from "./ui/countdown.ts";
import { Notifier } from "./ui/notifier.ts";
import { RETRIES_COMMAND, runRetriesCommand } from "./ui/retries-command.ts";

export function register(pi: ExtensionAPI, host: Host): void {
  const notifier = new Notifier(pathsIn(host.agentFolder).logs);
  let current: Session | undefined;

  /** Hands a handler the session, and keeps any fault of ours from reaching pi. */
  function guarded<Event, Result>(handler: (session: Session, event: Event, ctx: ExtensionContext) => Result) {
    return async (event: Event, ctx: ExtensionContext): Promise<Awaited<Result> | undefined> => {
      try {
        if (!current && !claim(ctx.sessionManager, pi)) return undefined;
        current ??= new Session(pi, host, notifier, ctx);
        return await handler(current, event, ctx);
      } catch (error) {
        notifier.reportFault(ctx, error);
        return undefined;
      }
    };
  }

  pi.on(
    "session_start",
    guarded(() => {}),
  );
  pi.on(
    "agent_start",
    guarded((session, _event, ctx) => session.beginRun(ctx)),
  );
  pi.on(
    "turn_start",
    guarded(({ task }, _event, ctx) => task?.beginTurn(ctx)),
  );
  pi.on(
    "before_provider_request",
    guarded(({ task }) => task?.noteRequest()),
  );
  pi.on(
    "after_provider_response",
    guarded(({ task }, { status, headers }) => task?.noteResponse({ status, headers })),
  );

  pi.on(
    "message_start",
    guarded(({ task }, { message }) => {
      if (message.role === "assistant") task?.noteReplyBegun();
    }),
  );

  pi.on(
    "message_end",
    guarded(({ task, conversation }, { message }, ctx) => {
      if (message.role === "toolResult") conversation.noteToolResult(message.content);
      if (message.role === "user") {
        conversation.noteUserMessage(message);
        task?.noteInput();
      }
      const edited = message.role === "assistant" ? task?.endReply(message, ctx) : undefined;
      return edited && { message: edited };
    }),
  );

  pi.on(
    "tool_execution_start",
    guarded((session, { toolCallId, toolName }, ctx) => {
      session.recordReply(ctx);
      session.task?.interruption.beginTool(toolCallId, toolName);
    }),
  );
  pi.on(
    "tool_execution_end",
    guarded(({ task }, { toolCallId, toolName, isError }) => task?.endTool(toolCallId, toolName, isError)),
  );
  pi.on(
    "turn_end",
    guarded((session, _event, ctx) => session.recordReply(ctx)),
  );

  pi.on(
    "agent_end",
    guarded(async ({ task }, _event, ctx) => {
      const wait = task?.planWait();
      if (wait) await holdWithCountdown(wait.holdUntilMs, wait.retryAtMs, ctx);
    }),
  );

  pi.on(
    "session_before_compact",
    guarded(({ task }, { reason, willRetry }) => {
      if (reason === "overflow" && willRetry) task?.beginCompaction();
    }),
  );
  pi.on(
    "session_compact",
    guarded(({ task }, { compactionEntry }) => task?.endCompaction("done", reportedCost(compactionEntry.usage))),
  );
  pi.on(
    "session_compact_failed",
    guarded(({ task }, { aborted }) => task?.endCompaction(aborted ? "aborted" : "failed")),
  );

  // pi before 1.1 does not say `aborted`.
  pi.on(
    "agent_settled",
    guarded((session, { aborted }, ctx) => session.settle(aborted === true, ctx)),
  );
  const close = guarded(async (session, quitting: boolean, ctx) => {
    current = undefined;
    release(ctx.sessionManager);
    await session.close(ctx, quitting);
  });
  pi.on("session_shutdown", ({ reason }, ctx) => current && close(reason === "quit", ctx));

  pi.registerCommand("retries", {
    ...RETRIES_COMMAND,
    handler: guarded(async (session, words: string, ctx) =>
      notifier.tell(ctx, await runRetriesCommand(words, session, pi), "info"),
    ),
  });
}
