import type { compact, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { PiPredicates } from "../../core/policy/decide.ts";
import type { Effect } from "../../core/policy/events.ts";
import type { RequestFixer } from "../fixes/request-fixer.ts";
import type { SessionObserver } from "../recording/session-observer.ts";
import type { Surroundings } from "../recording/surroundings.ts";

/** What recovery needs of the session that it carries on. */
export interface RecoveryContext extends Surroundings {
  readonly pi: ExtensionAPI;
  readonly host: { version: string; predicates: PiPredicates; agentFolder: string; compact: typeof compact };
  readonly record: Pick<SessionObserver, "errors">;
  readonly fixer: RequestFixer;
  /** No wait runs past this moment. */
  deadlineAtMs(): number | undefined;
  /** Keeps the faults of a handler that is subscribed for a while from reaching pi. */
  guardedHandler<Event, Result>(
    handler: (event: Event, ctx: ExtensionContext) => Promise<Result>,
  ): (event: Event, ctx: ExtensionContext) => Promise<Result | undefined>;
  /** Hears of every effect, and calls the user back for those that matter. It never throws. */
  announce(effect: Effect, ctx: ExtensionContext): void;
  tell(ctx: ExtensionContext, text: string, level: "info" | "warning"): void;
}
