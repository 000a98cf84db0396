import { type Draft, orSwitch } from "./vocabulary.ts";

export type Cause = Pick<Draft, "errorClass" | "reason" | "verdict" | "advice">;

/** What each cause means for a retry, and what the user can do about it. A rule may give more particular advice. */
export const CAUSES = {
  overflow: {
    errorClass: "overflow",
    reason: "context-overflow",
    verdict: "overflow",
    advice: [
      "Run /compact, start a new session, or choose a model with a larger context.",
      "Send less, or pass a model with a larger context to --model.",
    ],
  },
  balance: {
    errorClass: "balance",
    reason: "quota",
    verdict: "stop",
    advice: orSwitch("provider", "Top up the account or check its plan"),
  },
  cap: {
    errorClass: "cap",
    reason: "quota",
    verdict: "stop",
    advice: orSwitch("model", "Wait for the limit to reset, raise the plan"),
  },
  refusal: {
    errorClass: "refusal",
    reason: "content-filter",
    verdict: "stop",
    advice: [
      "Reword the prompt, or go back with /tree to before the text that set the filter off.",
      "Reword the prompt, or change the files that it reads.",
    ],
  },
  "model-gone": {
    errorClass: "model_gone",
    reason: "bad-request",
    verdict: "stop",
    advice: "Check the model's id, and that this key or group may use it.",
  },
  auth: {
    errorClass: "auth",
    reason: "auth",
    verdict: "stop",
    advice: [
      "Run /login or check the API key, and that it may use this model.",
      "Check the API key, and that it may use this model.",
    ],
  },
  // It may be a filter's doing, so it has a class that is never sent to another model.
  forbidden: {
    errorClass: "bad_request",
    reason: "forbidden",
    verdict: "stop",
    advice: "Check that the key may use this model, and that no proxy or policy on the way blocks the request.",
  },
  misconfigured: {
    errorClass: "misconfigured",
    reason: "misconfigured",
    verdict: "stop",
    advice: "Correct the provider's entry in models.json, or set what the error asks for.",
  },
  "bad-request": {
    errorClass: "bad_request",
    reason: "bad-request",
    verdict: "stop",
    advice: orSwitch("model", "The same request would fail again. Check the model's entry in models.json"),
  },
  overloaded: {
    errorClass: "transient",
    reason: "overloaded",
    verdict: "retryable",
    advice: orSwitch("model", "The provider is busy. Try again in a few minutes"),
  },
  throttle: {
    errorClass: "throttle",
    reason: "rate-limit",
    verdict: "retryable",
    advice: "Run fewer agents at once, or raise retry.maxRetries in pi's settings.",
  },
  timeout: {
    errorClass: "transient",
    reason: "timeout",
    verdict: "retryable",
    advice: "Check the provider's status page, and any proxy between you and the provider.",
  },
  garbled: {
    errorClass: "transient",
    reason: "decode",
    verdict: "retryable",
    advice: orSwitch("model", "If it keeps happening, check the gateway in between"),
  },
  transport: {
    errorClass: "transient",
    reason: "transport",
    verdict: "retryable",
    advice: "Check the network, DNS and any proxy between you and the provider.",
  },
  server: {
    errorClass: "transient",
    reason: "server",
    verdict: "retryable",
    advice: orSwitch("provider", "Check the provider's status page"),
  },
} as const satisfies Record<string, Cause>;

export type CauseName = keyof typeof CAUSES;
