import * as fc from "fast-check";
import { expect, test } from "vitest";
import { secretsInEnvironment } from "../../../core/errors/masking/credentials.ts";
import { redact } from "../../../core/errors/redact.ts";
import { seeded } from "../../support/history.ts";

const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const ALPHANUMERIC = `${LETTERS}0123456789`;

/** Real keys are evenly random, unlike fast-check's strings, which favour the first few characters. */
const randomText = (length, alphabet = ALPHANUMERIC) =>
  fc.nat().map((seed) => {
    const random = seeded(seed);
    return Array.from({ length }, () => alphabet[random.below(alphabet.length)]).join("");
  });
const kind = (write, secrets) => secrets.map((secret) => ({ secret, written: write(secret) }));
const withDigit = (secrets) => secrets.map((secret) => `${secret}7`);
const BASE64_URL = `${ALPHANUMERIC}-_`;

const KINDS = {
  "an OpenAI key": kind((key) => `sk-proj-${key}`, randomText(40, BASE64_URL)),
  "an Anthropic key": kind((key) => `sk-ant-api03-${key}`, randomText(40, BASE64_URL)),
  "a short key with a prefix": kind((key) => `sk-${key}`, randomText(20)),
  "a Google key": kind((key) => `AIza${key}`, randomText(35, BASE64_URL)),
  "a GitHub token": kind((key) => `ghp_${key}`, randomText(36)),
  "an AWS key id": kind((key) => `AKIA${key}`, randomText(16, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567")),
  "an AWS secret key": kind((key) => key, randomText(40, `${ALPHANUMERIC}+//`)),
  "a key with no prefix": kind((key) => key, randomText(32, "0123456789abcdef")),
  "a JSON web token": kind((key) => `eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.${key}`, randomText(24, BASE64_URL)),
  "a bearer token": kind((key) => `Bearer ${key}`, withDigit(randomText(14, `${BASE64_URL}./`))),
  "a bearer token in lower case": kind((key) => `bearer ${key}`, withDigit(randomText(14))),
  "a Token header": kind((key) => `Authorization: Token ${key}`, randomText(12, LETTERS.slice(26))),
  "a header with an unknown scheme": kind((key) => `authorization: Relay ${key}`, withDigit(randomText(12))),
  "a header in JSON": kind((key) => `"Authorization": "Basic ${key}"`, randomText(16, `${ALPHANUMERIC}+/`)),
  "a cookie": kind((key) => `Cookie: theme=dark; sid=${key}`, randomText(12)),
  "a password in a URL": kind((key) => `https://kim:${key}@relay:8080/v1`, randomText(14, `${LETTERS}//@@:#%?&`)),
  "a key in a query": kind((key) => `/v1?alt=sse&key=${key}`, withDigit(randomText(14))),
  "a password in quotes": kind((key) => `password: "${key}"`, randomText(16, `${ALPHANUMERIC}   ,;&}'`)),
  "a labelled key": kind((key) => `x-api-key=${key}`, randomText(12, `${ALPHANUMERIC}/+!`)),
  "a private key": kind(
    (key) => `-----BEGIN EC PRIVATE KEY-----\n${key}\n-----END EC PRIVATE KEY-----`,
    randomText(20),
  ),
  "an e-mail address": kind((name) => `${name}@mail.example.com`, randomText(10)),
};

const inJson = (text) => JSON.stringify(text).slice(1, -1);
const code = (char) => char.charCodeAt(0);
const ESCAPINGS = [
  inJson,
  (text) => inJson(text).replaceAll("/", "\\/"),
  (text) => inJson(text).replace(/[<>&='+@]|[^ -~]/g, (char) => `\\u${code(char).toString(16).padStart(4, "0")}`),
  (text) => encodeURIComponent(text.toWellFormed()),
  (text) => text.replace(/[&<>"'/]/g, (char) => ({ "&": "&amp;", '"': "&quot;" })[char] ?? `&#${code(char)};`),
];
const escaping = fc
  .array(fc.constantFrom(...ESCAPINGS), { maxLength: 3 })
  .map((steps) => (text) => steps.reduce((escaped, step) => step(escaped), text));

const EDGES = [
  "",
  " ",
  "\n",
  "\r\n",
  "\t",
  '"',
  "'",
  "(",
  "=",
  ":",
  "/",
  "_",
  "-",
  "密钥",
  "😀",
  "\x1b[31m",
  "key",
  "1",
];
const surrounding = fc
  .array(fc.oneof(fc.constantFrom(...EDGES), fc.string({ unit: "grapheme", maxLength: 6 })), { maxLength: 4 })
  .map((parts) => parts.join(""));

/** The pieces of a secret that are still there, read as they stand and as they would be escaped. */
function leaked(masked, secret, encode) {
  const pieces = Array.from({ length: secret.length - 5 }, (_, at) => secret.slice(at, at + 6));
  return pieces.filter((piece) => masked.includes(piece) || masked.includes(encode(piece)));
}

test.each(Object.entries(KINDS))("%s is masked in any surroundings and escaping", async (_name, planted) => {
  await fc.assert(
    fc.property(planted, surrounding, surrounding, escaping, ({ secret, written }, before, after, encode) => {
      const masked = redact(encode(before + written + after));
      expect(leaked(masked, secret, encode), masked).toEqual([]);
    }),
  );
});

test("a known value is masked in any surroundings and escaping", async () => {
  const values = fc.constantFrom("plum wombat jam", 'a "b" \\n 100%41 <c>', "口令是芝麻开门 😀", "two\nlines of it");
  await fc.assert(
    fc.property(values, surrounding, surrounding, escaping, (value, before, after, encode) => {
      const masked = redact(encode(before + value + after), [value]);
      expect(masked).not.toContain(encode(value));
      expect(masked).toContain("[masked]");
    }),
  );
});

const FRAGMENTS = [
  '"input":',
  '"content": "',
  "[",
  "}",
  "\\",
  "password=",
  "Bearer ",
  "://",
  "@",
  "\n  at a:1",
  "[masked]",
];
const anyError = fc
  .tuple(
    fc.array(
      fc.oneof(
        surrounding,
        fc.constantFrom(...FRAGMENTS, "word ".repeat(600)),
        fc.oneof(...Object.values(KINDS)).map(({ written }) => written),
      ),
      { maxLength: 12 },
    ),
    escaping,
  )
  .map(([parts, encode]) => encode(parts.join("")));

test("the result is short and well formed, and masking it again changes nothing", async () => {
  await fc.assert(
    fc.property(anyError, (text) => {
      const masked = redact(text);
      expect(masked.length).toBeLessThanOrEqual(8192);
      expect(masked.isWellFormed()).toBe(true);
      expect(redact(masked)).toBe(masked);
    }),
  );
});

test.each([
  [
    String.raw`401 {"message":"Bad key:\nsk-abcdefgh12","code":7}`,
    String.raw`401 {"message":"Bad key:\n[masked]","code":7}`,
  ],
  ["Authorization: Token opensesame was refused", "Authorization: Token [masked] was refused"],
  ["sent bearer abc123def to it", "sent bearer [masked] to it"],
  ["via https://kim:pa/ss@w0rd@proxy:8080/v1", "via https://[masked]@proxy:8080/v1"],
  ["signed with wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY.", "signed with [masked]."],
  ["Incorrect API key provided: plainsecret.", "Incorrect API key provided: [masked]"],
  ['{"input":{"text":"my } plan"},"code":"E1"}', '{"input":"[masked]","code":"E1"}'],
  [
    String.raw`"{\"messages\":[{\"content\":\"a \\\"b\\\"\"}],\"n\":1}"`,
    String.raw`"{\"messages\":\"[masked]\",\"n\":1}"`,
  ],
  ["{'loc': 'body', 'input': \"it's mine\", 'n': 1}", "{'loc': 'body', 'input': \"[masked]\", 'n': 1}"],
  ['{"prompt":"cut off in the mid', '{"prompt":"[masked]"'],
  ['{"content":"say "hi" to Heron"}', '{"content":"[masked]"'],
  [
    "[type=x, input_value={'a': 'my pl...an', input_type=dict] More",
    "[type=x, input_value=[masked], input_type=dict] More",
  ],
  ["Error: x\n    at run (/home/kim/a.js:1:2)\n    at b\nCause: y", "Error: x\n    at [masked]\nCause: y"],
  ["Could not parse SSE event: bad; data=the reply; raw=the reply", "Could not parse SSE event: bad; data=[masked]"],
])("%s becomes %s", (text, masked) => {
  expect(redact(text)).toBe(masked);
});

test.each([
  "Bearer token is missing",
  "Use bearer authentication.",
  "Upgrade from the basic plan",
  "Limit 30000 tokens: 31538 requested",
  "max_tokens: 4096 is over the limit",
  "The api key is invalid",
  "disk-space-exceeded on task-runner-seven",
  "ProvisionedThroughputExceededException",
  "POST https://gateway:8443/v1/run/@cf/meta/llama-3",
  "generativelanguage.googleapis.com/v1beta/projects/shop/locations/global/publishers/google/models",
  "GenerateContentPaidTierInputTokensPerModelPerMinute",
  '{"content":null,"code":"E1"}',
])("%s is left alone", (text) => {
  expect(redact(text)).toBe(text);
});

test("a known value that is short, or an everyday phrase, is no secret", () => {
  expect(redact("Busy, try again. Code: ab12c", ["try again", "ab12c"])).toBe("Busy, try again. Code: ab12c");
});

test("a known value that holds a quotation, or is a secret's label, hides nothing from the other masks", () => {
  const prompt = 'Fix {"content": "x"} for Heron';
  expect(redact(`Sent ${prompt}`, [prompt])).toBe("Sent [masked]");
  expect(redact("Authorization: Token opensesame", ["Authorization"])).toBe("[masked]: Token [masked]");
});

test("a long value is masked also where the error cuts it short", () => {
  const prompt = "Draft the launch plan for Heron, with the prices that we agreed on";
  expect(redact(`Cannot run: ${prompt.slice(0, 50)}... (cut)`, [prompt])).toBe("Cannot run: [masked]... (cut)");
});

test("an overlong error keeps its start and its end, and says how much is missing between them", () => {
  const masked = redact(`Start ${"word ".repeat(4000)}cause: no disk`);
  expect(masked).toMatch(/^Start word [a-z ]+\n\[… 11,862 characters left out …\]\n[a-z ]+ word cause: no disk$/);
  expect(masked).toHaveLength(8192);
});

test("a key that either cut would halve is masked whole", () => {
  for (let padding = 0; padding < 40; padding++) {
    const key = " sk-QQQQQQQQQQQQQQQQQQQQ ";
    expect(
      redact(`${".".repeat(6080 + padding)}${key}${".".repeat(9000)}${key}${".".repeat(2020 + padding)}`),
    ).not.toContain("Q");
  }
});

test("the end of an error is not kept if it lies in a quotation, or beyond what is read", () => {
  expect(redact(`${"word ".repeat(3000)}"input":"${"Heron ".repeat(3000)}`)).not.toContain("Heron");
  expect(redact(`${"word ".repeat(250_000)}Heron`)).toMatch(/\n\[… 1,241,850 characters left out …\]\n$/);
});

test("variables are secret by the end of their names", () => {
  const env = { RELAY_PASSWORD: "a", openai_api_key: "b\n", DB_PASS: "c", PWD: "/home", PATH: "/bin", EMPTY_TOKEN: "" };
  expect(secretsInEnvironment(env)).toEqual(["a", "b", "c"]);
});
