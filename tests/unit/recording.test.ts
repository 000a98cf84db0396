import { ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Decoded, decodeJson } from "../../collector/ingest/otlp.ts";
import { readProtobufRequest } from "../../collector/ingest/otlp-protobuf.ts";
import { entryOf } from "../../collector/ingest/span-to-entry.ts";
import { failureKind } from "../../extension/recording/classify.ts";
import { estimateCost } from "../../extension/recording/cost.ts";
import { evidenceOf } from "../../extension/recording/evidence.ts";
import { attemptKey } from "../../extension/recording/identity.ts";
import { redact } from "../../extension/recording/redact.ts";
import { describeEntry } from "../../extension/spans/describe.ts";
import { parseTraceparent, toJsonLine } from "../../extension/spans/tracer.ts";
import { diagnose, history, toEntries, toSpans } from "../support/history.ts";

const OPEN = { response: { status: 200, headers: {} } };
const causedBy = (depth) => (depth === 0 ? { code: "ECONNRESET" } : { cause: causedBy(depth - 1) });

test.each([
  ["401 no", {}, 401, "request", "auth"],
  ["OpenAI API error (429): slow", {}, 429, "request", "rate-limit"],
  ['{"error":{"message":"x","code":403,"status":"Forbidden"}}', {}, 403, "request", "auth"],
  ["Throttling error: slow", { diagnostics: [{ details: { status: 429 } }] }, 429, "request", "rate-limit"],
  ["503: upstream said ECONNRESET", {}, 503, "request", "unknown"],
  ["network trouble, rate limit, 401 files", OPEN, null, "stream", "unknown"],
  ["terminated: other side closed (UND_ERR_SOCKET)", OPEN, null, "stream", "transport"],
  ["getaddrinfo ENOTFOUND api.example.com", {}, null, "request", "transport"],
  ["Error reading response: malformed server-sent event JSON.", OPEN, null, "decode", "decode"],
  ["failed", { response: null, diagnostics: [{ error: causedBy(4) }] }, null, "request", "transport"],
  ["failed", { response: null, diagnostics: [{ error: causedBy(5) }] }, null, "request", "unknown"],
  ["terminated", {}, null, null, "unknown"],
])("the evidence in %j, case %#", (text, more, status, stage, kind) => {
  const evidence = evidenceOf({ text, atMs: 0, ...more });
  expect([evidence.status, evidence.stage, failureKind(evidence)]).toEqual([status, stage, kind]);
});

test.each([
  ["Incorrect API key provided: plainsecret.", "plainsecret"],
  ["key sk-ant-api03-abcdefgh is revoked", "abcdefgh"],
  ["Authorization: Bearer abc.def-ghi_123", "def-ghi"],
  [String.raw`{\"api_key\": \"hunter2hunter2\"}`, "hunter2"],
  ["GET https://api.example.com/v1?key=Zq81LmPw02xYtR&alt=sse", "Zq81LmPw"],
  ["proxy https://kim:opensesame@proxy.example.com failed", "opensesame"],
  ["got AIzaSyA-0123456789abcdefghij", "SyA-0123"],
  ["jwt eyJhbGciOiJI.eyJzdWIiOiIx.c2lnbmF0dXJl expired", "c2lnbmF0dXJl"],
  [`bad ${"0f".repeat(16)}.AbCdEfGh12345678`, "AbCdEfGh"],
  ["write to kim.lee+pi@mail.example.com", "kim.lee"],
  ["Could not parse Anthropic SSE event x: bad; data=the reply; raw=the reply", "the reply"],
  ['422: {"detail":[{"msg":"Field required","input":{"text":"the prompt"}}]}', "the prompt"],
  ["TypeError: x\n    at run (/home/kim/app.js:1:2)", "/home/kim"],
  [`${"x ".repeat(4090)}sk-abcdefghijklmnop`, "abcd"],
])("masks case %#", (text, secret) => expect(redact(text)).not.toContain(secret));

test.each([
  "Bearer token is missing",
  "Limit 30000 tokens: 31538 requested",
  "max_tokens: 4096 is over the limit",
  "The api key is invalid",
  "disk-space-exceeded on task-runner-seven",
])("leaves %j alone", (text) => {
  expect(redact(text)).toBe(text);
});

test("a key is masked wherever it stands, and the result is short and well formed", () => {
  fc.assert(
    fc.property(
      fc.string({ unit: "binary", maxLength: 30 }),
      fc.integer({ min: 0, max: 9000 }),
      fc.stringMatching(/^[A-Za-z0-9]{20,40}$/),
      (noise, padding, key) => {
        const masked = redact(`${"😀".repeat(padding >> 1)}${noise} sk-${key} ${noise}`);
        return !masked.includes(key.slice(0, 8)) && masked.length <= 8192 && masked.isWellFormed();
      },
    ),
  );
});

test("a fingerprint ignores ids, numbers and times, and tells statuses, codes and wordings apart", () => {
  const print = (status, code, words, uuid = "a1", number = 1, date = new Date(0)) =>
    diagnose(
      `${status}: {"code":"${code}","message":"${words}: ${number} used, until ${date.toISOString()} (request id: ${uuid})"}`,
    ).fingerprint;
  const reference = print(429, "E1", "Slow down");
  fc.assert(
    fc.property(
      fc.uuid(),
      fc.nat(),
      fc.date({ min: new Date(0), max: new Date(4e12), noInvalidDate: true }),
      (...varying) => print(429, "E1", "Slow down", ...varying) === reference,
    ),
  );
  expect(
    new Set([reference, print(503, "E1", "Slow down"), print(429, "E2", "Slow down"), print(429, "E1", "Pay up")]).size,
  ).toBe(4);
});

test("the recipes that stored data depends on do not change", () => {
  const reply = { timestamp: 1_767_225_600_000, provider: "p", model: "m", content: [{ type: "text", text: "Hi." }] };
  expect(attemptKey(reply, 1_767_225_599_000)).toMatchInlineSnapshot(`"019b76daa800d6176e240aa91dde55fd"`);
  expect(diagnose("503: Service unavailable").fingerprint).toMatchInlineSnapshot(`"v1-cd01a206ba9a"`);
});

test("an estimate prices cached context as cached, and needs some output", () => {
  const prices = { input: 10, cacheRead: 1, output: 100 };
  expect(estimateCost({ contextTokens: 1000, cachedTokens: 600, outputChars: 40 }, prices)).toBe(
    (400 * 10 + 600 + 10 * 100) / 1e6,
  );
  expect(estimateCost({ contextTokens: 1000, cachedTokens: 0, outputChars: 0 }, prices)).toBeNull();
});

test("every record comes back whole from its span, through JSON and through protobuf", () => {
  fc.assert(
    fc.property(fc.nat(), (seed) => {
      const records = history({ tasks: 5, seed, errorRate: 0.4 });
      const spans = toSpans(toEntries(records));
      const fromProtobuf = new Decoded();
      readProtobufRequest(Buffer.from(ProtobufTraceSerializer.serializeRequest(spans)), fromProtobuf.visit);
      expect(fromProtobuf.records).toEqual(records);
      expect(decodeJson(toJsonLine(spans).toString()).records).toEqual(records);
    }),
    { numRuns: 30 },
  );
});

test("only failed work has an error status, and usage is on attempts alone", () => {
  for (const entry of toEntries(history({ tasks: 100 })).filter(({ kind }) => kind !== "failures")) {
    const span = describeEntry(entry);
    expect(span.failed).toBe(["error", "failed"].includes(entry.record.outcome));
    expect(span.attributes["gen_ai.usage.input_tokens"]).toBe(entry.record.input_tokens ?? undefined);
    expect(entryOf(span)).toHaveProperty("entry");
  }
});

test.each(["", "garbage", `00-${"0".repeat(32)}-${"1".repeat(16)}-01`, `ff-${"1".repeat(32)}-${"1".repeat(16)}-01`])(
  "TRACEPARENT %j is ignored",
  (header) => {
    expect(parseTraceparent(header)).toBeUndefined();
  },
);
