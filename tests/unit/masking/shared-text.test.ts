import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MIN_SHARED_LENGTH, sharedTexts } from "../../../core/errors/masking/shared-text.ts";
import { Transcript } from "../../../core/errors/masking/transcript.ts";
import { redact } from "../../../core/errors/redact.ts";

function masked(error, ...messages) {
  const transcript = new Transcript();
  for (const message of messages) transcript.add(message);
  return redact(error, sharedTexts(error, transcript.texts()));
}

const LINE = "Heron launches on the ninth of May";
const call = (args) => ({ role: "assistant", content: [{ type: "toolCall", name: "bash", arguments: args }] });

test.each([
  ["an earlier prompt", { role: "user", content: `Remember: ${LINE}. Go on.` }],
  ["a middle line of a tool result", { role: "toolResult", content: [{ type: "text", text: `a\n${LINE}\nb` }] }],
  ["a tool call's argument", call({ edits: [{ text: `echo ${LINE} > plan` }] })],
  ["the model's thinking", { role: "assistant", content: [{ type: "thinking", thinking: `So ${LINE}?` }] }],
  ["a section of the system prompt", { role: "system", content: "", sections: { project: `# Plan\n${LINE}\n` } }],
  ["the output of the user's own command", { role: "bashExecution", command: "cat plan", output: LINE }],
  ["a summary", { type: "compaction", summary: `Goal: ${LINE}` }],
])("%s is masked where an error quotes it", (_what, message) => {
  const later = Array.from({ length: 20 }, (_, turn) => ({ role: "user", content: `Step ${turn}` }));
  expect(masked(`400: {"message":"Cannot read '${LINE}'"}`, message, ...later)).toBe(
    `400: {"message":"Cannot read '[masked]'"}`,
  );
});

test("a call of short arguments is known as a whole, and its words alone garble nothing", () => {
  const login = call({ user: "kim", pin: "messages" });
  expect(masked(String.raw`400: "Bad messages: {\"user\":\"kim\",\"pin\":\"messages\"}"`, login)).toBe(
    '400: "Bad messages: [masked]"',
  );
});

test("everyday words that an error and a tool result both have are no quotation", () => {
  const error = "429: Rate limit exceeded, please try again later";
  expect(masked(error, { role: "toolResult", content: `<${error.slice(5)}>` })).toBe(error);
});

test("any long part of the request is masked, wherever it starts and however it is escaped", () => {
  const letters = fc.constantFrom(..."QZJ计划é");
  const words = fc.array(fc.oneof(letters, letters, fc.constantFrom(..."\n\t\"' <")), {
    minLength: 150,
    maxLength: 200,
  });
  const inJson = (text) => JSON.stringify({ message: text });
  const escaping = fc.constantFrom(String, inJson, (text) => inJson(inJson(text)), encodeURIComponent);
  fc.assert(
    fc.property(words, fc.nat(60), fc.nat(60), escaping, (characters, start, more, encode) => {
      const quoted = characters.slice(start, start + MIN_SHARED_LENGTH + more).join("");
      const result = masked(encode(`bad: ${quoted} here`), { role: "user", content: `(${characters.join("")})` });
      expect(result).not.toMatch(/[QZJ计划é]|%E8|%E5|%C3/);
      expect(result).toMatch(/bad.*\[masked\].*here/s);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("a transcript forgets only what no request could still hold, and never the system prompt", () => {
  const transcript = new Transcript();
  transcript.add({ role: "system", content: LINE });
  const page = "x".repeat(1_000_000);
  for (let turn = 0; turn < 40; turn++) transcript.add({ role: "toolResult", content: page });
  expect(transcript.texts()[0]).toBe(LINE);
  expect(transcript.texts().length).toBeGreaterThan(8);
  expect(transcript.texts().length).toBeLessThan(18);
});
