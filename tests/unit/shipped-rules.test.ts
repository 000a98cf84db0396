import * as v from "valibot";
import { expect, test } from "vitest";
import { loadPredicates } from "../../collector/pi/locate.ts";
import { factsOfText } from "../../extension/recording/evidence.ts";
import { shippedRules } from "../../extension/rules/builtin/index.ts";
import { askPiWith, predictRuling } from "../../extension/rules/decide.ts";
import { faultsOf, formatFault } from "../../extension/rules/faults.ts";
import { evaluate } from "../../extension/rules/match.ts";
import { ruleListSchema } from "../../extension/rules/schema.ts";
import { PI } from "../support/process.ts";

const askPi = askPiWith(await loadPredicates(PI), "any");

function actionOn(text, rules = shippedRules()) {
  const facts = factsOfText(text);
  const rule = evaluate(rules, facts).winner;
  return [predictRuling({ text, status: facts.status, rule, budget: "available", askPi }).action, rule?.id];
}

test("the shipped rules are valid rules that a user could have written", () => {
  const rules = shippedRules();
  expect(
    faultsOf(v.safeParse(ruleListSchema, rules).issues ?? []).map(
      (fault) => `${rules[fault.path[0]].id}: ${formatFault(fault)}`,
    ),
  ).toEqual([]);
});

// Made-up wordings of each kind, model-labelled. None is a provider's own sentence.
const CASES = {
  retry: [
    "429: Requests per minute exceeded for your tier. Add billing details to raise it.",
    "429: Limit of 20 per min reached. Buy credits to unlock 1000 requests per day.",
    "429: Too many tokens in the last 60 seconds",
    "429: Quota exceeded for metric tokens, limit: 500. Please retry in 12s.",
    '429: {"code":"insufficient_quota","message":"See error-code#token-limit"}',
    "Too many concurrent sessions for this key",
    "请求过于频繁，请稍后再试",
    "当前分组上游负载已饱和",
    "服务器内部错误",
    '{"error":{"code":"1305","message":"busy"}}',
    "529 status code (no body)",
    "521 status code (no body)",
    "408: request took too long",
    "Provider finish_reason: insufficient_system_resource",
    "Premature close",
    "write: broken pipe",
    "context deadline exceeded",
    "Model stream error: the model failed midway",
    "Unterminated string in JSON at position 812",
    '400: {"code":"tool_use_failed","message":"Adjust your prompt."}',
    '400: {"type":"invalid_request_error","message":"Upstream timed out, try again later"}',
    "403: rate limit exceeded",
    "401: auth service unavailable",
    "503: upstream account is disabled, try again later",
    "503: retry budget exhausted",
    "500: image decoding failed unexpectedly",
    "429: Resource has been exhausted (e.g. check quota).",
    "429: Limit: 0.5 requests a second. Slow down; this is a rate limit.",
    "429: Limited to 20 calls/minute and 900 calls/day. See billing.",
    "429: Rate limit exceeded. Higher ones are at example.com/billing",
    "429: Too many requests. Move to a monthly plan to lift the limit.",
    "429: Quota exhausted, back in 20s",
    '429: {"message":"Cooling down","reset_seconds":10}',
    "403: Too many concurrent calls",
    "400: 调用太频繁",
    "402: The payment service is temporarily unavailable",
    "500: Failed to check the monthly limit",
    "502: <!DOCTYPE html><p>This browser does not support frames</p>",
    "530: <html>Error 1033</html>",
    "The server had an error",
    "no healthy backend",
    "The worker is restarting",
    "Response stalled",
    "Parse Error: Invalid character in chunk size",
    '"<html>" is not valid JSON',
    "lookup example.com: no such host",
    "Generation broke off. Try again.",
    "上游未响应",
  ],
  stop: [
    "429: Your credit balance is too low",
    "500: Account in arrears",
    "429: You have exceeded your monthly spending cap",
    "429: Rate limit exceeded: free-tier-per-day",
    "429: Requests per hour limit exceeded",
    "429: You've hit your usage limit. Try again in 30s.",
    "429: Rate limited. Try again in 3 hours.",
    "429: Too many tokens per day",
    "429: This organization has been disabled",
    "429: Budget has been exceeded! Current cost: 12",
    "429: 本月额度已用完",
    "500: 账户余额不足",
    "503: 当前分组下对于该模型无可用渠道",
    '500: {"code":"sensitive_words_detected"}',
    "500: this model does not support tools",
    "500: Invalid API key",
    "400: Provider returned error: unknown parameter top_k",
    "400: invalid JSON in request: unexpected EOF",
    "Connection error.: self-signed certificate in certificate chain",
    "418: teapot",
    "429: Limited to 500 calls / month",
    "429: Rate limit of 50 per 86400s",
    "429: week allocated quota exceeded",
    '429: {"message":"Cooling down","reset_seconds":15000}',
    "429: You hit your subscription rate limit",
    "429: The trial has ended",
    "429: 会员已到期",
    "429: Your plan does not cover this model",
    "429: The quota has been used up",
    "429: Not enough credits",
    "429: Insufficient prepaid EUR balance",
    "429: Access revoked",
    "503: That model has been retired",
    "500: Jinja Exception: no user turn",
    "500: BadRequestError: no provider given",
    "400: Invalid schema at ('properties', 'timeout')",
    "400: InternalError.Algo.InvalidParameter: temperature",
    "400: Provider returned error: reasoning_content is missing",
    "400: max_tokens 参数超过模型限制",
    "The file is too large. Try again.",
  ],
  overflow: [
    "400: Input exceeds the model's context size",
    "400: 输入长度超过模型上限",
    "403: Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8193",
    "429: This model's maximum context length is 8192 tokens",
    "413: Payload too large",
    "400: ContextWindowExceededError",
    "400: The prompt is longer than the maximum model length",
    "400: max_tokens must be at least 1, got -12",
    "400: 对话内容过长",
  ],
};

test.each(Object.entries(CASES).flatMap(([action, texts]) => texts.map((text) => [action, text])))(
  "%s: %s",
  (action, text) => {
    const [taken, ruleId] = actionOn(text);
    expect(taken, `by rule ${ruleId}`).toBe(action);
  },
);

test("a wait of hours is no reason to stop for someone who has agreed to wait that long", () => {
  expect(actionOn("429: Try again in 2 hours.", shippedRules(3 * 3_600_000))[0]).toBe("retry");
});

test.each(["a", "1", " ", "{", "reached ", "limit ", "stream ", "account ", "每日"])(
  "8 KB of %j stays inside the time limit",
  (piece) => {
    expect(evaluate(shippedRules(), factsOfText(piece.repeat(8192))).timedOut).toBeUndefined();
  },
);
