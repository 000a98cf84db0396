import type { ExtensionAPI, ExtensionContext, resizeImage } from "@earendil-works/pi-coding-agent";
import { editsHistory, editsPayload, fixHistory, fixPayload } from "../../core/fixes/apply.ts";
import { readComplaint } from "../../core/fixes/complaint.ts";
import { findFix } from "../../core/fixes/find.ts";
import type { FixOffer, ShrunkImage } from "../../core/fixes/fix.ts";
import type { History, Message } from "../../core/fixes/history.ts";
import { imagesIn } from "../../core/fixes/images.ts";
import type { FixKind } from "../../core/fixes/kinds.ts";
import { isTree, type Payload } from "../../core/fixes/payload.ts";
import type { ErrorReading } from "../recording/error-reader.ts";

/** The custom entry that holds fixes which were kept, or says that all before it are undone. */
const FIX_ENTRY = "retrace-fix";
type FixEntry = { fixes?: FixOffer[]; undone?: true };

export interface FixHost {
  resizeImage: typeof resizeImage;
}

const selectedModel = ({ model }: ExtensionContext): string => `${model?.provider}/${model?.id}`;

/**
 * Changes one session's requests on their way out; the session's messages are never edited. A fix on trial exists only
 * in memory, so a process that is killed leaves nothing of it. One that is kept is an entry on the session's branch.
 */
export class RequestFixer {
  readonly #pi: ExtensionAPI;
  readonly #host: FixHost;
  readonly #guarded: (work: () => void) => void;
  #kept: FixOffer[] = [];
  #onTrial: FixOffer[] = [];
  /** The body of the latest request, until it is answered. */
  #payload?: Payload;
  #latestSearch?: { error: ErrorReading["error"]; offer?: FixOffer };
  #unsubscribe: (() => void)[] = [];

  /** `guarded` runs work whose faults must not reach pi. */
  constructor(pi: ExtensionAPI, host: FixHost, guarded: (work: () => void) => void) {
    this.#pi = pi;
    this.#host = host;
    this.#guarded = guarded;
  }

  /** Takes up the fixes of the current branch: when a session opens, and after `/tree`. */
  load(ctx: ExtensionContext): void {
    let kept: FixOffer[] = [];
    for (const entry of ctx.sessionManager.getBranch()) {
      if (entry.type !== "custom" || entry.customType !== FIX_ENTRY) continue;
      const { fixes = [], undone } = (entry.data ?? {}) as FixEntry;
      kept = undone ? [] : kept.concat(fixes);
    }
    this.#payload = undefined;
    this.#use(kept, []);
  }

  get kindOnTrial(): FixKind | undefined {
    return this.#onTrial.at(-1)?.kind;
  }

  get knowsPayload(): boolean {
    return this.#payload !== undefined;
  }

  notePayload(payload: unknown): void {
    this.#payload = isTree(payload) ? payload : undefined;
  }

  /** The smallest fix that this call has not had and that both the error and the request support. It changes nothing. */
  offer({ error, classification }: ErrorReading, ctx: ExtensionContext): FixOffer | undefined {
    if (this.#latestSearch?.error === error) return this.#latestSearch.offer;
    const complaint = readComplaint(error, classification);
    if (!complaint) return undefined;
    const model = selectedModel(ctx);
    const isOwn = (message: Message): boolean => message.provider === error.provider && message.model === error.model;
    const request = { history: this.#history(ctx), payload: this.#payload, isOwn };
    const onTrial = this.#onTrial.filter((fix) => fix.model === model);
    this.#latestSearch = { error, offer: findFix(complaint, request, model, onTrial) };
    return this.#latestSearch.offer;
  }

  /** Puts a fix on trial, on top of those that this call already has. */
  async apply(offer: FixOffer, ctx: ExtensionContext): Promise<void> {
    const ready = await this.#withShrunkImages(offer, ctx);
    this.#use(this.#kept, [...this.#onTrial, ready]);
  }

  /** After a good reply. Returns the fixes that led to it, which now stay. */
  keep(ctx: ExtensionContext): FixOffer[] {
    this.#payload = undefined;
    if (this.#onTrial.length === 0) return [];
    const fixes = this.#onTrial.filter(({ model }) => model === selectedModel(ctx));
    if (fixes.length > 0) this.#pi.appendEntry<FixEntry>(FIX_ENTRY, { fixes });
    this.#use([...this.#kept, ...fixes], []);
    return fixes;
  }

  /** Ends a trial that no good reply followed. */
  undo(): void {
    if (this.#onTrial.length === 0) return;
    // That body had the fixes in it, so it says nothing about the next one.
    this.#payload = undefined;
    this.#use(this.#kept, []);
  }

  /** Takes back every fix of this branch, and returns them. */
  undoKept(): FixOffer[] {
    const undone = this.#kept;
    if (undone.length === 0) return [];
    this.#pi.appendEntry<FixEntry>(FIX_ENTRY, { undone: true });
    this.#payload = undefined;
    this.#use([], []);
    return undone;
  }

  /** Whether the selected model needs its payloads changed. pi's own request for a summary passes no hook of ours. */
  editsPayloads(ctx: ExtensionContext): boolean {
    return this.#fixesFor(ctx).some(({ change }) => editsPayload(change));
  }

  /** For `onPayload` of a summary's request. */
  fixSummary(payload: unknown, ctx: ExtensionContext): unknown {
    return this.#fixPayload(payload, ctx);
  }

  close(): void {
    this.#use([], []);
  }

  #fixesFor(ctx: ExtensionContext): FixOffer[] {
    return [...this.#kept, ...this.#onTrial].filter(({ model }) => model === selectedModel(ctx));
  }

  #history(ctx: ExtensionContext): History {
    return fixHistory(ctx.sessionManager.buildSessionProjection().messages as History, this.#fixesFor(ctx));
  }

  #fixPayload(payload: unknown, ctx: ExtensionContext): unknown {
    this.notePayload(payload);
    this.#payload &&= fixPayload(this.#payload, this.#fixesFor(ctx));
    return this.#payload ?? payload;
  }

  async #withShrunkImages(offer: FixOffer, ctx: ExtensionContext): Promise<FixOffer> {
    const { change } = offer;
    if (change.type !== "shrink-images") return offer;
    const { maxPixels, maxBytes } = change.limits;
    const keys = new Set(change.keys);
    const shrunk: Record<string, ShrunkImage> = {};
    for (const { key, data, mimeType } of imagesIn(this.#history(ctx))) {
      if (!keys.has(key) || ctx.signal?.aborted) continue;
      const limits = { maxWidth: maxPixels, maxHeight: maxPixels, maxBytes };
      const image = await this.#host.resizeImage(Buffer.from(data, "base64"), mimeType, limits);
      if (image) shrunk[key] = { data: image.data, mimeType: image.mimeType, width: image.width, height: image.height };
    }
    return { ...offer, change: { ...change, shrunk } };
  }

  /** pi's hooks are held only while a fix needs them, so a session without one pays nothing. */
  #use(kept: FixOffer[], onTrial: FixOffer[]): void {
    [this.#kept, this.#onTrial, this.#latestSearch] = [kept, onTrial, undefined];
    for (const unsubscribe of this.#unsubscribe.splice(0)) unsubscribe();
    const changes = [...kept, ...onTrial].map(({ change }) => change);
    if (changes.some(editsHistory)) {
      // With the plain `context` event, pi would fold later system messages into the first.
      const unsubscribe = this.#pi.on("context_with_system", ({ messages }, ctx) =>
        this.#safely(() => ({ messages: fixHistory(messages as History, this.#fixesFor(ctx)) as typeof messages })),
      );
      this.#unsubscribe.push(unsubscribe);
    }
    if (changes.some(editsPayload)) {
      const unsubscribe = this.#pi.on("before_provider_request", ({ payload }, ctx) =>
        this.#safely(() => this.#fixPayload(payload, ctx)),
      );
      this.#unsubscribe.push(unsubscribe);
    }
  }

  #safely<Result>(work: () => Result): Result | undefined {
    let result: Result | undefined;
    this.#guarded(() => {
      result = work();
    });
    return result;
  }
}
