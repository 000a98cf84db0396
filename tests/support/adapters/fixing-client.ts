// Sends a history through one of pi's adapters and fixes it as the extension does, without a pi process.
import { streamSimple } from "@earendil-works/pi-ai/compat";
import { resizeImage } from "@earendil-works/pi-coding-agent";
import { PRICES } from "../../../collector/demo/agent-folder.ts";
import { readError } from "../../../core/errors/provider-error.ts";
import { shippedRules } from "../../../core/rules/builtin/index.ts";
import { classify } from "../../../core/rules/classify.ts";
import { RequestFixer } from "../../../extension/fixes/request-fixer.ts";
import { startServer } from "./adapter-machine.ts";
import { MODEL_FIELDS } from "./broken-histories.ts";

const MOST_RESENDS = 12;

export async function fixingClient(dialect) {
  const provider = await startServer(dialect);
  const model = {
    ...{ id: "coder-large", provider: "relay", api: dialect.api, baseUrl: provider.url },
    ...{ contextWindow: 1_000_000, cost: PRICES, ...MODEL_FIELDS },
  };

  function session(messages) {
    const [hooks, branch] = [new Map(), []];
    const pi = {
      on: (event, handler) => hooks.set(event, handler) && (() => hooks.delete(event)),
      appendEntry: (customType, data) => branch.push(JSON.parse(JSON.stringify({ type: "custom", customType, data }))),
    };
    const ctx = { model, sessionManager: { getBranch: () => branch, buildSessionProjection: () => ({ messages }) } };
    const fixer = new RequestFixer(pi, { resizeImage }, (work) => work());

    /** Returns the error, if there was one. */
    async function send() {
      const event = { messages: structuredClone(messages) };
      const context = hooks.get("context_with_system")?.(event, ctx) ?? event;
      const onPayload = (payload) => {
        fixer.notePayload(payload);
        return hooks.get("before_provider_request")?.({ payload }, ctx);
      };
      const options = { apiKey: "none", reasoning: "medium", maxRetries: 0, onPayload };
      const { errorMessage } = await streamSimple(model, context, options).result();
      if (!errorMessage) return undefined;
      const error = readError({ text: errorMessage, atMs: 0, provider: model.provider, model: model.id });
      return { error, classification: classify(error, shippedRules()) };
    }

    /** Sends until the reply is good or no fix is left. The bound on resends is the recovery machine's, not tested here. */
    async function call() {
      const offers = [];
      for (let failure = await send(); failure; failure = await send()) {
        const offer = offers.length < MOST_RESENDS && fixer.offer(failure, ctx);
        if (!offer) {
          fixer.undo();
          return { offers, error: failure.error.text };
        }
        offers.push(offer);
        await fixer.apply(offer, ctx);
      }
      return { offers, kept: fixer.keep(ctx) };
    }
    return { fixer, ctx, hooks, branch, send, call };
  }
  return { provider, session };
}
