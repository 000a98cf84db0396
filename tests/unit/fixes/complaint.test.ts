import * as fc from "fast-check";
import { expect, test } from "vitest";
import { fixKindOf, readComplaint } from "../../../core/fixes/complaint.ts";
import { byteLimitIn, numbersIn } from "../../../core/fixes/vocabulary.ts";
import { refusal } from "../../support/complaints.ts";

// These are made up, so that they test the reading of a part's name and no provider's sentence.
const NAMING_A_PART = [
  ["image", "attachment 3: the JPEG could not be opened"],
  ["image", "this deployment has no vision tower", 500],
  ["image", "One image is too large for us", 413],
  ["image", "无法解析图片"],
  ["payload-size", "The body is much too big"],
  ["payload-size", "nope", 413],
  ["thinking", "thoughtSignature was issued to another project"],
  ["thinking", "the item id is from another login", 401],
  ["thinking", "reasoning_details[0] has expired"],
  ["tool-pairing", "toolResult 7 comes without any toolUse"],
  ["tool-pairing", "input[4].call_id is an empty string"],
  ["tool-arguments", "messages[8].tool_calls[0].function.name is blank"],
  ["tool-arguments", "tool call arguments: trailing comma"],
  ["empty-content", "turn 12 has blank text"],
  ["text", "found an unpaired surrogate at offset 9"],
  ["max-tokens", "maxOutputTokens can be 8192 or lower"],
  ["parameter", "max_completion_tokens is unknown here"],
  ["parameter", "We do not take top_k"],
  ["parameter", "role must be system, user or assistant, and not developer"],
  ["parameter", { detail: [{ loc: ["body", "stream_options"], msg: "Extra inputs are not permitted" }] }, 422],
  ["parameter", { message: "Not available on this route.", param: "prompt_cache_key" }],
];

test.each(NAMING_A_PART)("%s: %j", (kind, body, status) => {
  expect(fixKindOf(...refusal(body, status))).toBe(kind);
});

test.each([
  ["a tool's definition", "tools[2].function.name is blank"],
  ["a tool's schema", "Bad schema for the function view_image"],
  ["a model without tools", "No route found that supports tool use", 404],
  ["a model's name", "model big-vision-thinking was not found", 404],
  ["the model's own output", "The model produced invalid tool call arguments"],
  ["the context", "prompt tokens plus max_tokens are over the context length of 8192"],
  ["a limit in tokens", "Request body too large: at most 8000 tokens", 413],
  ["the choice of tool", "Thinking rules out this tool_choice"],
  ["the server's memory", "Out of memory while encoding the image"],
  ["the headers", "Request header too large"],
  ["an outage", "Image service unavailable", 503],
  ["a throttle", "Too many images this minute", 429],
  ["a key", "This key may not send images", 401],
  ["a permission", "Images are not allowed for this workspace", 403],
  ["storage", "Unknown parameter: 'store'"],
  ["routing", "Unknown parameters: 'provider', 'reasoning_effort'"],
  ["an identifier for safety", "Unsupported parameter: safety_identifier"],
])("an error about %s gets no fix", (_what, body, status) => {
  expect(readComplaint(...refusal(body, status))).toBeUndefined();
});

test("no error gets a fix once it speaks of a filter or a policy", () => {
  const guards = ["It violates our usage policy.", "Flagged by moderation.", "Blocked by a guardrail.", "含有敏感内容"];
  const sentences = NAMING_A_PART.filter(([, body]) => typeof body === "string");
  const guarded = fc.property(fc.constantFrom(...sentences), fc.constantFrom(...guards), ([, body, status], guard) => {
    expect(readComplaint(...refusal(`${body}. ${guard}`, status))).toBeUndefined();
  });
  fc.assert(guarded, { seed: 22 });
});

test("a bad request that names no part is vague, and points to no kind", () => {
  const reading = refusal("Request contains an invalid argument.");
  expect([readComplaint(...reading).kind, fixKindOf(...reading)]).toEqual(["vague", null]);
});

test.each([
  ["400:\nmessages.12.content.3: at most 2000 pixels", [2000]],
  ["input[308] is over 1,048,576 (2013)", [1_048_576]],
  ["must be in [1, 8192] for gpt-4o-2024-08-06.", [1, 8192]],
  ["the limit is 8000px", [8000]],
])("the numbers in %j are %j", (text, numbers) => {
  expect(numbersIn(text)).toEqual(numbers);
});

test("of two sizes, the smaller is the limit", () => {
  expect([byteLimitIn("got 6,291,456 bytes, over 4.5MB"), byteLimitIn("too large")]).toEqual([4_500_000, undefined]);
});
