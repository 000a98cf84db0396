import * as fc from "fast-check";
import { expect, test } from "vitest";
import { providerMessage } from "../../../core/errors/error-body.ts";
import { read } from "../../support/errors.ts";

const wrapped = (message) => JSON.stringify({ error: { code: 400, message } }, null, 1);

test.each([
  ["terminated: other side closed", "terminated: other side closed"],
  [String.raw`400: {"type":"bad","message":"No \"top_k\"\nhere \u4f60"}`, 'No "top_k" here 你'],
  [`429 ${wrapped(wrapped("Slow down"))}`, "Slow down"],
  ['400: {"message":"Provider returned error","metadata":{"raw":"{\\"message\\":\\"No\\"}"}}', "No"],
  [String.raw`400: {"message":"{\"message\":\"Cut \\\"short\u4f`, 'Cut "short'],
  ["502 <html><head><title>Bad gateway</title></head>", "Bad gateway"],
  ['400: {"code":"E77"}', '400: {"code":"E77"}'],
])("the message of %s is %s", (text, message) => {
  expect(providerMessage(text)).toBe(message);
});

test("a message is found under any number of wrappings", () => {
  fc.assert(
    fc.property(fc.stringMatching(/^[a-z"\\é/]{1,20}$/), fc.integer({ min: 1, max: 4 }), (message, depth) => {
      const text = Array.from({ length: depth }).reduce(wrapped, message);
      expect(providerMessage(text)).toBe(message);
    }),
    { seed: 1 },
  );
});

test("a field that a sentence names is not taken for the start of a quotation", () => {
  const message = "Invalid value for 'content': expected a string, got null.";
  expect(read(`400: ${JSON.stringify({ message })}`).message).toContain(message);
});
