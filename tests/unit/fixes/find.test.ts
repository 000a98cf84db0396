import { describe, expect, test } from "vitest";
import { fixHistory, fixPayload } from "../../../core/fixes/apply.ts";
import { readComplaint } from "../../../core/fixes/complaint.ts";
import { findFix } from "../../../core/fixes/find.ts";
import { readImageHeader } from "../../../core/fixes/image-header.ts";
import { fixedNotice, offerNotice } from "../../../extension/fixes/notices.ts";
import { image, NOT_AN_IMAGE, text, writer } from "../../support/adapters/broken-histories.ts";
import { png } from "../../support/adapters/strict-provider.ts";
import { refusal } from "../../support/complaints.ts";

const w = writer("anthropic-messages");
const isOwn = ({ model }) => model === "coder-large";

/** Every fix that is offered while the provider keeps giving the same error. */
function ladder(message, { history = [], payload, status }) {
  const complaint = readComplaint(...refusal(message, status));
  const fixes = [];
  for (;;) {
    const request = { history: fixHistory(history, fixes), payload: payload && fixPayload(payload, fixes), isOwn };
    const fix = findFix(complaint, request, "relay/coder-large", fixes);
    if (!fix) return fixes;
    fixes.push(fix);
  }
}
const steps = (...args) => ladder(...args).map(({ step }) => step);
const sentAfter = (message, payload) => fixPayload(payload, ladder(message, { payload }).slice(0, 1));

describe("two witnesses", () => {
  const history = [w.user(text("Go.")), ...w.toolUse({}, text("Read."))];
  const payload = { messages: [{ role: "user", content: "Go." }], max_tokens: 4096 };

  test.each([
    "Could not process image",
    "Request body too large",
    "Invalid signature in thinking block",
    "tool_result without a tool_use",
    "tool call arguments are not valid",
    "text content must not be empty",
    "lone surrogate",
    "max_tokens must be at most 8192",
    "Unknown parameter: reasoning_effort",
    "Bad Request",
  ])("%j gets no fix if the request holds no such thing", (message) => {
    expect(ladder(message, { history, payload })).toEqual([]);
  });

  test("an image that pi did not send is no witness", () => {
    expect(ladder("Could not process image", { history: [w.user(image(NOT_AN_IMAGE))], payload })).toEqual([]);
  });

  test("a vague error gets a fix for each fault that can be seen, and for nothing else", () => {
    const odd = [...w.toolUse({ id: "a.b:0", name: "a.b" }, image()), ...w.toolUse({ id: "a.b:0" }, text(""))];
    expect(ladder("Bad Request", { history: odd })).toEqual([]);
    const broken = [...odd, w.result(w.call(), image(NOT_AN_IMAGE))];
    expect(ladder("Bad Request", { history: broken })).toMatchObject([
      { kind: "tool-pairing", guessed: true },
      { kind: "image", guessed: true },
    ]);
  });

  test("content that must be a string is fixed by what the request holds in its place", () => {
    const kinds = (messages, content) =>
      ladder("content must be a string", { history: messages, payload: { messages: [content] } }).map(
        ({ kind }) => kind,
      );
    expect(kinds([w.user(image())], { content: [{ image_url: {} }] })).toEqual(["image"]);
    expect(kinds(history, { content: null, tool_calls: [{}] })).toEqual(["empty-content"]);
  });

  test("a body that is mostly text is left to pi's compaction", () => {
    expect(ladder("Too large", { history: [w.user(text("x".repeat(1000)), image())], status: 413 })).toEqual([]);
  });
});

describe("the smallest fix first", () => {
  const [first, second, third] = [1, 2, 3].map((noise) => image(png(8, 8, noise)));
  const history = [w.user(first), w.reply(text("Seen.")), w.user(second, third)];

  test("the image that the error points at, then those never answered, then all", () => {
    const content = [second, third].map(({ data }) => ({ type: "image", source: { data } }));
    const fixes = ladder("messages.0.content.1: bad image", { history, payload: { messages: [{ content }] } });
    const imagesLeft = (count) =>
      fixHistory(history, fixes.slice(0, count)).flatMap((message) => message.content.filter(({ data }) => data));
    expect([1, 2, 3].map(imagesLeft)).toEqual([[first, second], [first], []]);
  });

  test("a model that has answered an image keeps its vision for later ones", () => {
    const later = w.user(image());
    const kept = (before) =>
      fixHistory([...before, later], ladder("images are not supported", { history: before })).at(-1);
    expect(kept(history)).toBe(later);
    expect(kept([w.user(first)]).content).toMatchObject([{ type: "text" }]);
  });

  test("an image with the wrong type is relabelled, and stays", () => {
    const mislabelled = [w.user({ ...first, mimeType: "image/jpeg" })];
    const [fix] = ladder("The image does not match its media type", { history: mislabelled });
    expect(fixHistory(mislabelled, [fix])[0].content).toEqual([first]);
  });

  test("the reasoning that the error points at, then all that there is, and none that comes later", () => {
    const reasoned = [...w.reasoned(true, text("a")), ...w.reasoned(false, text("b"))];
    const signature = reasoned[2].content[0].thinkingSignature;
    const payload = { messages: [{}, { content: [{ signature }] }] };
    const fixes = ladder("messages.1.content.0: bad thinking signature", { history: reasoned, payload });
    const grown = [...reasoned, ...w.reasoned(true, text("c"))];
    const left = (count) => JSON.stringify(fixHistory(grown, fixes.slice(0, count))).match(/thinkingSignature/g).length;
    expect([fixes.length, left(1), left(2)]).toEqual([2, 2, 1]);
  });

  test("where calls must come with reasoning, those of the turn under way are told as text once theirs is gone", () => {
    const turns = [
      w.user(text("a")),
      ...w.reasoned(false, text("b")),
      w.user(text("c")),
      ...w.reasoned(false, text("d")),
    ];
    const bare = fixHistory(turns, ladder("Invalid signature in thinking block", { history: turns }));
    const [fix] = ladder("Expected `thinking`, but found `tool_use`", { history: bare });
    const roles = fixHistory(bare, [fix]).map(({ role }) => role);
    expect(roles).toEqual(["user", "assistant", "toolResult", "user", "assistant", "user"]);
  });

  test("ids are made plain, then given Mistral's form, before calls are told as text", () => {
    const calls = [...w.toolUse({ id: "a:b" }, text("a")), ...w.toolUse({}, text("b"))];
    expect(steps("tool call id has the wrong format", { history: calls })).toEqual([
      "ids plain",
      "ids nine-characters",
      "all",
    ]);
  });

  test("a result without a call does not cut the group of results around it", () => {
    const calls = [w.call(), w.call()];
    const results = [calls[0], w.call(), calls[1]].map((call) => w.result(call, text("Read.")));
    const broken = [w.reply(...calls), ...results];
    const fixed = fixHistory(broken, ladder("Bad Request", { history: broken }));
    expect(fixed.map(({ role }) => role)).toEqual(["assistant", "toolResult", "toolResult", "user"]);
  });
});

describe("the output limit", () => {
  test.each([
    ["max_tokens: 64000 > 8192, the most for coder-3-5-20241022", 8192],
    ["max_tokens must be less than 8193", 8192],
    ["max_tokens is 64000, and must be less than or equal to 8192", 8192],
    ["max_tokens is too large (2013)", 32_000],
  ])("%j lowers it to %i", (message, limit) => {
    expect(sentAfter(message, { max_tokens: 64_000 })).toEqual({ max_tokens: limit });
  });

  test("the thinking budget goes down with it, and a cache refresh's limit does not go up", () => {
    const request = (max_tokens, budget_tokens) => ({ max_tokens, thinking: { budget_tokens } });
    const fixes = ladder("max_tokens must be at most 8192", { payload: request(32_000, 16_000) });
    expect(fixPayload(request(32_000, 16_000), fixes)).toEqual(request(8192, 4096));
    expect(fixPayload(request(1, 16_000), fixes)).toEqual(request(1, 4096));
  });

  test("under a virtual model, only the target that refused is changed", () => {
    const fixes = ladder("max_tokens must be at most 8192", { payload: { model: "a", max_tokens: 9000 } });
    expect(["a", "b"].map((model) => fixPayload({ model, max_tokens: 9000 }, fixes).max_tokens)).toEqual([8192, 9000]);
  });
});

describe("parameters", () => {
  const cached = (cache_control) => ({ system: [{ cache_control }], tools: [{ cache_control }] });
  test.each([
    ["no reasoningEffort here", { reasoning: { effort: "low", summary: "auto" } }, { reasoning: { summary: "auto" } }],
    ["thinking.type must be enabled", { thinking: { type: "adaptive" }, top_p: 1 }, { top_p: 1 }],
    ["this model does not support thinking", { reasoning_effort: "low", store: false }, { store: false }],
    ["max_completion_tokens is not supported", { max_completion_tokens: 9 }, { max_tokens: 9 }],
    ["unknown role: developer", { messages: [{ role: "developer" }] }, { messages: [{ role: "system" }] }],
    ["system.0.cache_control.ephemeral.ttl: unknown", cached({ type: "e", ttl: "1h" }), cached({ type: "e" })],
    ["tools.0.cache_control: unknown", cached({ type: "e" }), { ...cached({ type: "e" }), tools: [{}] }],
  ])("%j", (message, payload, fixed) => {
    expect(sentAfter(message, payload)).toEqual(fixed);
  });

  test.each([
    ["one that may protect something", "Unknown parameter: 'no_log'", { no_log: true }],
    ["one inside a routing parameter", "max_tokens is not supported", { provider: { max_tokens: 1 } }],
    ["one that holds a guarded key", "chat_template_kwargs is not supported", { chat_template_kwargs: { safety: 1 } }],
    ["a key in a tool's schema", "temperature is not supported", { tools: [{ parameters: { temperature: {} } }] }],
  ])("%s is never left out", (_what, message, payload) => {
    expect(ladder(message, { payload })).toEqual([]);
  });
});

test("an image's type and size are read from its header", () => {
  const base64 = (hex) => Buffer.from(hex.padEnd(80, "0"), "hex").toString("base64");
  const webp = (rest) => base64(`524946460000000057454250${rest}`);
  const images = [
    png(300, 200),
    base64("ffd8ffe000040000ffc000110800c8012c"),
    base64("4749463839612c01c800"),
    webp("565038580a000000000000002b0100c70000"),
    webp("56503820000000000000009d012a2c01c800"),
    webp("5650384c000000002f2bc13100"),
  ];
  const types = ["png", "jpeg", "gif", "webp", "webp", "webp"];
  expect(images.map(readImageHeader)).toEqual(
    types.map((type) => ({ mimeType: `image/${type}`, width: 300, height: 200 })),
  );
  expect([png().slice(0, -20), NOT_AN_IMAGE, ""].map(readImageHeader)).toEqual([undefined, undefined, undefined]);
});

describe("notices", () => {
  test("an offer names the block, without a tool's escape sequences, and does not blame models.json", () => {
    const [offer] = ladder("bad image", { history: w.toolUse({ name: "shot\x1b[2J" }, image(NOT_AN_IMAGE)) });
    expect(offerNotice(offer)).toMatch(
      /^The cause is an image, in the result of shot from 2026-01-0.*\n\/retries fix leaves out/,
    );
    expect(offerNotice(offer)).not.toContain("models.json");
  });

  test("the lines for models.json cover every fix of the call", () => {
    const payload = { max_tokens: 9000, reasoning_effort: "low", stream_options: {} };
    const errors = ["max_tokens is over 4096", "unknown: reasoning_effort", "unknown: stream_options"];
    const lines = fixedNotice(errors.map((message) => ladder(message, { payload })[0])).split("\n");
    expect(JSON.parse(lines.at(-1)).providers.relay.modelOverrides).toEqual({
      "coder-large": { maxTokens: 4096, compat: { supportsReasoningEffort: false, supportsUsageInStreaming: false } },
    });
  });
});
