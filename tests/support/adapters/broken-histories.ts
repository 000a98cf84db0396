// Conversations as pi stores them, each with a fault that a strict provider refuses.
import { DIALECTS } from "./dialects.ts";
import { png, STALE_SIGNATURE, VALID_SIGNATURE } from "./strict-provider.ts";

export const STRICT_DIALECTS = ["Anthropic", "OpenAI responses", "OpenAI completions", "Google"].map((name) => ({
  name,
  ...DIALECTS[name],
}));
export const MODEL_FIELDS = { input: ["text", "image"], reasoning: true, maxTokens: 32_000 };

export const text = (words) => ({ type: "text", text: words });
export const image = (data = png()) => ({ type: "image", mimeType: "image/png", data });
export const NOT_AN_IMAGE = btoa("<!doctype html><html><title>404 Not Found</title></html>");

const COST = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
const USAGE = { input: 12, output: 2, cacheRead: 0, cacheWrite: 0, totalTokens: 14, cost: COST };

/** Builds the messages of one conversation with `relay/coder-large` on an API, a second apart. */
export function writer(api) {
  let count = 0;
  const stamped = (message) => ({ ...message, timestamp: Date.UTC(2026, 0, 5, 9) + 1000 * ++count });
  const user = (...content) => stamped({ role: "user", content });
  const reply = (...content) => {
    const stopReason = content.some(({ type }) => type === "toolCall") ? "toolUse" : "stop";
    return stamped({
      role: "assistant",
      content,
      api,
      provider: "relay",
      model: "coder-large",
      usage: USAGE,
      stopReason,
    });
  };
  const call = (fields = {}) => ({ type: "toolCall", id: `call_${++count}`, name: "read", arguments: {}, ...fields });
  const result = ({ id, name }, ...content) =>
    stamped({ role: "toolResult", toolCallId: id, toolName: name, content, isError: false });
  const toolUse = (fields, ...content) => {
    const made = call(fields);
    return [reply(made), result(made, ...content)];
  };

  /** A reply that reasons and calls a tool, stored as that API's adapter stores it, and the tool's result. */
  function reasoned(isValid, ...content) {
    const signature = `${isValid ? VALID_SIGNATURE : STALE_SIGNATURE}${String(++count).padStart(8, "0")}`;
    const stored = {
      "openai-responses": { type: "reasoning", id: `rs_${count}`, summary: [], encrypted_content: signature },
      "openai-completions": [{ type: "reasoning.encrypted", id: `rs_${count}`, data: signature }],
    }[api];
    const thinkingSignature = stored ? JSON.stringify(stored) : signature;
    const made = call({
      ...(api === "openai-responses" && { id: `call_${count}|fc_${count}` }),
      ...(api === "google-generative-ai" && { thoughtSignature: signature }),
    });
    return [reply({ type: "thinking", thinking: "Let me look.", thinkingSignature }, made), result(made, ...content)];
  }
  return { api, user, reply, call, result, toolUse, reasoned };
}

const screenshots = (w, count, noise = 0) =>
  Array.from({ length: count }, (_, n) => w.toolUse({}, text(`Shot ${n}.`), image(png(8, 8, noise + n)))).flat();
const ALL_BUT_GOOGLE = ["anthropic-messages", "openai-responses", "openai-completions"];
const REASONING_PARAMETER = {
  "anthropic-messages": "thinking",
  "openai-responses": "reasoning",
  "openai-completions": "reasoning_effort",
  "google-generative-ai": "thinkingConfig",
};

/**
 * `messages` follow a first prompt. `rules` are the provider's, and `apis` those on which the fault can occur, if it
 * cannot on all. `says` is a tool's result in these conversations, which must reach the model whatever is fixed.
 */
// biome-ignore format: one fault to a line or two
export const FAULTS = {
  "a web page saved as an image": { kind: "image", messages: (w, says) => w.toolUse({}, says, image(NOT_AN_IMAGE)) },
  "an image whose pixels are corrupt": { kind: "image", last: true,
    messages: (w, says) => w.toolUse({}, says, image(btoa(atob(png()).replace(/IDAT../s, "IDAT??")))) },
  "an image that is too large": { kind: "image", rules: () => ({ maxPixels: 2000 }),
    messages: (w, says) => w.toolUse({}, says, image(png(2400, 4))) },
  "too many images": { kind: "image", rules: () => ({ maxImages: 5 }),
    messages: (w, says) => [...w.toolUse({}, says), ...screenshots(w, 7)] },
  "an image for a model without vision": { kind: "image", rules: () => ({ vision: false }),
    messages: (w, says) => w.toolUse({}, says, image()) },
  "a body over a gateway's limit": { kind: "payload-size", rules: () => ({ maxBytes: 200_000 }),
    messages: (w, says) => [...w.toolUse({}, says), ...screenshots(w, 4, 50_000)] },
  "reasoning that no longer verifies": { kind: "thinking", messages: (w, says) => w.reasoned(false, says) },
  "a call without its signature": { kind: "thinking", apis: ["google-generative-ai"], last: true,
    rules: () => ({ wantsSignedCalls: true }), messages: (w, says) => w.toolUse({}, says) },
  "a result whose call was in a failed reply": { kind: "tool-pairing",
    messages: (w, says) => w.toolUse({}, says).map((message, n) => (n ? message : { ...message, stopReason: "error" })) },
  "two calls with one id": { kind: "tool-pairing", apis: ALL_BUT_GOOGLE,
    messages: (w, says) => [...w.toolUse({ id: "twice" }, says), ...w.toolUse({ id: "twice" }, text("Again."))] },
  "an ill-formed id": { kind: "tool-pairing", apis: ALL_BUT_GOOGLE,
    messages: (w, says) => w.toolUse({ id: `functions.read:${"0".repeat(60)}` }, says) },
  "a call with a command for its name": { kind: "tool-arguments", messages: (w, says) => w.toolUse({ name: "ls -la" }, says) },
  "arguments that are no object": { kind: "tool-arguments", messages: (w, says) => w.toolUse({ arguments: ["a"] }, says) },
  "arguments that are too long": { kind: "tool-arguments", apis: ["openai-responses", "openai-completions"],
    rules: () => ({ maxArguments: 5000 }), messages: (w, says) => w.toolUse({ arguments: { a: "x".repeat(6000) } }, says) },
  "a prompt of white space": { kind: "empty-content", apis: ["openai-responses", "openai-completions", "google-generative-ai"],
    messages: (w, says) => [...w.toolUse({}, says), w.reply(text("Read.")), w.user(text(" "), text("Go on."))] },
  "an empty text beside a tool's image": { kind: "empty-content", apis: ["anthropic-messages"],
    messages: (w, says) => w.toolUse({}, says, text(""), image()) },
  "a lone surrogate in a call": { kind: "text", messages: (w, says) => w.toolUse({ arguments: { path: "a\ud83d" } }, says) },
  "a NUL in a tool's result": { kind: "text", messages: (w, says) => w.toolUse({}, says, text("ELF\0\0")) },
  "an output limit above the model's": { kind: "max-tokens", rules: () => ({ maxOutput: 4096 }),
    messages: (w, says) => w.toolUse({}, says) },
  "a parameter that a relay does not know": { kind: "parameter",
    rules: (api) => ({ unknownParameters: [REASONING_PARAMETER[api]] }), messages: (w, says) => w.toolUse({}, says) },
};

export const faultsOn = (api) =>
  Object.entries(FAULTS)
    .map(([name, fault]) => ({ name, ...fault }))
    .filter(({ apis }) => apis?.includes(api) ?? true);
