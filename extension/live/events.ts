import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Session } from "./session.ts";

/** Turns a handler into one that pi can call: it is given the session, and its faults never reach pi. */
type Guard = <Event, Result>(
  handler: (session: Session, event: Event, ctx: ExtensionContext) => Result,
) => (event: Event, ctx: ExtensionContext) => Promise<Awaited<Result> | undefined>;

/** A good reply is recorded when its turn ends, or at any of these before that. They must run before `observe`'s. */
export function noteGoodReplies(pi: ExtensionAPI, guard: Guard): void {
  const record = guard(({ task }, _event: unknown, ctx) => task?.recordGoodReply(ctx));
  pi.on("tool_execution_start", record);
  pi.on("session_before_compact", record);
  pi.on("turn_start", record);
  pi.on("agent_end", record);
}

/** Subscribes to the events that we act on, in the order in which a task meets them. */
// biome-ignore format: one event to a line
export function steer(pi: ExtensionAPI, guard: Guard): void {
  pi.on("session_start", guard((session, { reason }, ctx) => session.open(reason === "startup", ctx)));
  pi.on("before_agent_start", guard((session, _event, ctx) => session.prepareTask(ctx)));
  pi.on("agent_start", guard((session, _event, ctx) => session.beginRun(ctx)));
  pi.on("turn_start", guard((session, _event, ctx) => session.beginTurn(ctx)));
  pi.on("before_provider_request", guard(({ fixer, task }, { payload }) => void (task?.record.turn && fixer.notePayload(payload))));
  pi.on("message_end", guard((session, { message }, ctx) => {
    const edited = message.role === "assistant" ? session.endReply(message, ctx) : undefined;
    return edited && { message: edited };
  }));
  // This is the one place after an error where Esc and `abort` can reach us.
  pi.on("agent_end", guard(({ recovery }, _event, ctx) => recovery.takeDueStep(ctx)));
  pi.on("session_before_compact", guard((session, event, ctx) => session.beforeCompaction(event, ctx)));
  pi.on("session_compact", guard((session, { compactionEntry }, ctx) => session.afterCompaction(compactionEntry, ctx)));
  pi.on("session_compact_failed", guard((session, _event, ctx) => session.afterCompaction(undefined, ctx)));
  pi.on("input", guard(({ recovery }, input, ctx) => recovery.noteInput(input, ctx)));
  pi.on("model_select", guard((session, _event, ctx) => session.changeModel(ctx)));
  pi.on("session_tree", guard((session, _event, ctx) => session.changeBranch(ctx)));
  // pi before 1.1 does not say `aborted`.
  pi.on("agent_settled", guard((session, { aborted }, ctx) => session.settle(aborted === true, ctx)));
}
