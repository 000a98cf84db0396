import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { savedSecrets } from "../../../core/errors/masking/credentials.ts";
import { withoutLogin } from "../../../core/errors/masking/urls.ts";
import { scratchFolder } from "../../support/machine.ts";

function secretsIn(files, env = {}) {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  return savedSecrets(folder, env);
}

const withProvider = (relay, env) => secretsIn({ "models.json": { providers: { relay } } }, env);

test.each([
  [{ apiKey: "plum-7" }, ["plum-7"]],
  [{ apiKey: "$RELAY" }, ["fig-9"]],
  // biome-ignore lint/suspicious/noTemplateCurlyInString: pi's own syntax
  [{ apiKey: "team-${RELAY}" }, ["team-fig-9", "fig-9"]],
  [{ apiKey: "$!plum$$7" }, ["!plum$7"]],
  [{ headers: { Authorization: "Bearer plum-7", "anthropic-beta": "long-context" } }, ["plum-7"]],
  [{ headers: { Authorization: `Basic ${btoa("bot:plum-7")}` } }, [btoa("bot:plum-7"), "plum-7"]],
  [{ models: [{ id: "coder", headers: { "X-Relay": "plum-7" } }] }, ["plum-7"]],
  [{ baseUrl: "https://bot:plum-7@relay.example/v1?api-version=3&key=pear-8" }, ["plum-7", "pear-8"]],
  [{ apiKey: "ollama", baseUrl: "http://localhost:11434/v1" }, []],
])("the provider %j holds the secrets %j", (provider, secrets) => {
  expect(withProvider(provider, { RELAY: "fig-9" })).toEqual(secrets);
});

test("auth.json gives keys, OAuth tokens, and the variables that an entry brings", () => {
  const auth = {
    relay: { type: "api_key", key: "$OWN", env: { OWN: "plum-7", REGION: "eu-west", X_SECRET: "pear-8" } },
    direct: { type: "oauth", access: "fig-9", refresh: "lime-1", expires: 1 },
  };
  expect(secretsIn({ "auth.json": auth })).toEqual(["plum-7", "pear-8", "fig-9", "lime-1"]);
});

test("a key's command is never run", () => {
  const trace = join(scratchFolder(), "ran");
  expect(withProvider({ apiKey: `!touch ${trace}` })).toEqual([]);
  expect(existsSync(trace)).toBe(false);
});

test.each([
  ["a byte order mark and CRLF", '\ufeff{\r\n"providers": {"relay": {"apiKey": "plum-7"}}}\r\n'],
  ["comments and a trailing comma", '// Mine\n{"providers": {"relay": {"apiKey": "plum-7", /* new */}}}'],
  ["its end cut off", '{"providers": {"relay": {"apiKey": "plum-7", "mod'],
])("a file with %s still gives its key", (_fault, content) => {
  expect(secretsIn({ "models.json": content })).toEqual(["plum-7"]);
});

test.each([
  ["https://bot:pw@ci.example/job/1/", "https://ci.example/job/1/"],
  ["https://acme@dev.example/_build/results?buildId=7", "https://dev.example/_build/results?buildId=7"],
  ["https://ci.example/job/1/?token=pw&page=2#log", "https://ci.example/job/1/?page=2#log"],
  ["http://ci.example:8080/job/main@2/1/", "http://ci.example:8080/job/main@2/1/"],
  ["git@git.example:acme/shop.git", "git.example:acme/shop.git"],
])("the URL %s is kept as %s", (url, kept) => {
  expect(withoutLogin(url)).toBe(kept);
});

test("a password is removed also where its characters make the URL invalid", () => {
  fc.assert(
    fc.property(fc.stringMatching(/^[a-z][!-~]{0,12}$/), (password) => {
      expect(withoutLogin(`https://bot:${password.replaceAll("@", "")}@ci.example/job/1/`)).toBe(
        "https://ci.example/job/1/",
      );
    }),
    { seed: 1 },
  );
});
