// A compaction's summary as a call of the machine: it waits, sleeps and falls back like any other.
import type { AssistantMessage, AssistantMessageEventStream } from "@earendil-works/pi-ai";
import type { CompactionResult, ExtensionContext, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import type { Response } from "../../core/errors/provider-error.ts";
import { classifiedError } from "../../core/policy/decide.ts";
import { outputLength } from "../../core/recording/messages.ts";
import { fixedNotice } from "../fixes/notices.ts";
import type { Compactions } from "../recording/compactions.ts";
import type { ErrorReading } from "../recording/error-reader.ts";
import type { RecoveryContext } from "./context.ts";
import type { Recovery } from "./recovery.ts";

type Request = Parameters<ExtensionContext["modelRegistry"]["streamSimple"]>;

const WRITER = "pi-retrace";
const ourDetails = v.object({
  writer: v.literal(WRITER),
  readFiles: v.array(v.string()),
  modifiedFiles: v.array(v.string()),
});

/** pi hands the lists of files on from one compaction to the next only if it wrote the summary itself. */
export function carryFileListsOn({ preparation }: SessionBeforeCompactEvent, ctx: ExtensionContext): void {
  const details = ctx.sessionManager.getBranch().findLast((entry) => entry.type === "compaction")?.details;
  if (!v.is(ourDetails, details)) return;
  for (const file of details.readFiles) preparation.fileOps.read.add(file);
  for (const file of details.modifiedFiles) preparation.fileOps.edited.add(file);
}

/**
 * Writes the summary of one compaction in pi's stead. That passes over other extensions' hooks, so it is done only
 * where pi's own request has failed, or is bound to.
 */
export class SummaryCall {
  readonly #event: SessionBeforeCompactEvent;
  readonly #recovery: Recovery;
  readonly #around: RecoveryContext;
  readonly #record: Compactions | undefined;
  readonly #ctx: ExtensionContext;
  #hasTriedFix = false;

  /** Outside a task there is no `record`, and a failed request is sent again only with a fix. */
  constructor(
    event: SessionBeforeCompactEvent,
    recovery: Recovery,
    around: RecoveryContext,
    record: Compactions | undefined,
    ctx: ExtensionContext,
  ) {
    this.#event = event;
    this.#recovery = recovery;
    this.#around = around;
    this.#record = record;
    this.#ctx = ctx;
  }

  /** The last message that the summary stands for. */
  get lastMessage(): SessionBeforeCompactEvent["preparation"]["messagesToSummarize"][number] | undefined {
    const { messagesToSummarize, turnPrefixMessages } = this.#event.preparation;
    return turnPrefixMessages.at(-1) ?? messagesToSummarize.at(-1);
  }

  /** Tells the machine of a failed request, and returns whether another will follow. */
  async fail(failure: ErrorReading, reply?: AssistantMessage): Promise<boolean> {
    const { error, classification } = failure;
    const offer = this.#around.fixer.offer(failure, this.#ctx);
    const piAction = this.#recovery.askPi(error)(error.text);
    const facts = { fix: offer?.kind, billed: reply && outputLength(reply) > 0 };
    const happening = {
      type: "failure",
      error: { ...classifiedError(error, classification, piAction), ...facts },
      servedBy: reply && `${reply.provider}/${reply.model}`,
      costUsd: reply?.usage.cost.total,
      summary: true,
    } as const;
    await this.#recovery.send(happening, this.#ctx, undefined, offer);
    const { phase } = this.#recovery.state;
    const fixes = phase.name === "waiting" && phase.next.why === "fix";
    this.#hasTriedFix ||= fixes;
    return this.#record ? phase.name === "waiting" : fixes;
  }

  /** Undefined if recovery gives up, or the user cancels. */
  async write(signal: AbortSignal | undefined): Promise<CompactionResult | undefined> {
    const { preparation, customInstructions } = this.#event;
    const { model } = this.#ctx;
    if (!model) return undefined;
    this.#record?.beginOwn();
    const stream = (_model: Request[0], context: Request[1], options: Request[2]) =>
      this.#send(context, options, signal);
    const level = this.#around.pi.getThinkingLevel();
    const result = await this.#around.host
      .compact(preparation, model, undefined, undefined, customInstructions, signal, level, stream)
      .catch(() => undefined);
    const written = signal?.aborted ? undefined : result;
    this.#record?.endOwn(written && { summary: written.summary, costUsd: written.usage?.cost.total || null });
    // The summary is the good reply that a fix is on trial for, and no other may follow in this task.
    const fixes = written && this.#hasTriedFix ? this.#around.fixer.keep(this.#ctx) : [];
    if (fixes.length > 0) this.#around.tell(this.#ctx, fixedNotice(fixes), "warning");
    if (!this.#record && this.#hasTriedFix) await this.#recovery.endTask(false, this.#ctx);
    return written && { ...written, details: { ...(written.details as object), writer: WRITER } };
  }

  /** Returns the stream of the request that ends the matter, well or not. */
  async #send(context: Request[1], options: Request[2], signal?: AbortSignal): Promise<AssistantMessageEventStream> {
    const [ctx, { clock, fixer }] = [this.#ctx, this.#around];
    for (;;) {
      await this.#recovery.takeDueStep(ctx, signal);
      const leaves = this.#recovery.state.phase.name !== "stopped" && (await this.#recovery.beforeRequest(ctx, signal));
      if (!leaves || !ctx.model) throw new Error("The summary was given up");
      let response: Response | undefined;
      const startedAtMs = clock.now();
      const stream = ctx.modelRegistry.streamSimple(ctx.model, context, {
        ...options,
        maxTokens: Math.min(options?.maxTokens ?? ctx.model.maxTokens, ctx.model.maxTokens || Infinity) || undefined,
        onPayload: (payload) => fixer.fixSummary(payload, ctx),
        onResponse: ({ status, headers }) => {
          response = { status, headers };
        },
      });
      const reply = await stream.result();
      const { provider, model, stopReason, errorMessage: text = "", diagnostics, rawStopReason, usage } = reply;
      if (signal?.aborted || stopReason === "aborted") return stream;
      if (stopReason !== "error") {
        // A compaction that pi runs reports its cost when it ends.
        await this.#recovery.send({ type: "reply", servedBy: `${provider}/${model}`, summary: true }, ctx, signal);
        return stream;
      }
      const seen = { text, response, provider, model, diagnostics, rawStopReason };
      const spent = { durationMs: clock.now() - startedAtMs, costUsd: usage.cost.total || null };
      const failure = this.#record?.readOwnFailure({ ...seen, ...spent }) ?? this.#around.record.errors.read(seen);
      const mayGoOn = this.#record || (this.#recovery.settings(ctx).fixRequests && fixer.offer(failure, ctx));
      if (!mayGoOn || !(await this.fail(failure, reply))) return stream;
    }
  }
}
