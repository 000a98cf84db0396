import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { secretsInEnvironment } from "../../../core/errors/masking/credentials.ts";
import { readError } from "../../../core/errors/provider-error.ts";
import { diagnose } from "../../../core/recording/diagnosis.ts";
import { shippedRules } from "../../../core/rules/builtin/index.ts";
import { classify } from "../../../core/rules/classify.ts";
import { rule } from "../../support/machine.ts";

const RULES = [rule("shard", "retryable", "shard is rebalancing"), ...shippedRules()];

function diagnosed(text, ...request) {
  const error = readError({ text, atMs: 0, provider: "relay" });
  return diagnose(error, classify(error, RULES), { secrets: secretsInEnvironment(process.env), request });
}

test("an error that happens to hold an everyday prompt is stored as it is", () => {
  expect(diagnosed("Busy, try again", "try again")).toEqual(diagnosed("Busy, try again"));
  expect(diagnosed("Busy, try again", "try again").error_text).toBe("Busy, try again");
});

test("a quoted prompt is masked", () => {
  expect(diagnosed('400: Cannot run "the plan for Heron"', "the plan for Heron").error_text).toBe(
    '400: Cannot run "[masked]"',
  );
});

test("of a quoted prompt, only the words that a rule matched are left", () => {
  const prompt = "Tell Heron's buyer why the shard is rebalancing before the launch";
  expect(diagnosed(`400: ${prompt}`, prompt)).toMatchObject({
    rule_id: "shard",
    error_text: "400: [masked] shard is rebalancing [masked]",
  });
});

test("whatever part of an error the prompt is, the group, the decision and a replay's decision stay the same", async () => {
  const errors = fc.constantFrom(
    "Busy, try again",
    "400: The upstream shard is rebalancing today",
    '429: {"code":"1113","message":"Insufficient balance or no resource package"}',
    '429: {"code":"rate_limit_exceeded","message":"Rate limit reached for gpt. Please try again in 20s."}',
    "400 prompt is too long: 210000 tokens > 200000 maximum",
    "terminated: other side closed (UND_ERR_SOCKET)",
  );
  const decision = ({ rule_id, verdict, error_class, retry_after_ms }) => [
    rule_id,
    verdict,
    error_class,
    retry_after_ms,
  ];
  await fc.assert(
    fc.property(errors, fc.nat(40), fc.nat(100), (text, start, length) => {
      const { error_text: stored, ...rest } = diagnosed(text, text.slice(start + 4, start + length));
      expect(diagnosed(text)).toMatchObject(rest);
      expect(decision(diagnosed(stored))).toEqual(decision(rest));
    }),
  );
});

test("a secret of the environment is masked, and is no part of the group", () => {
  const withPassword = (password) => {
    vi.stubEnv("RELAY_PASSWORD", password);
    return diagnosed(`401: The relay refused ${password} for this user`);
  };
  expect(withPassword("plum wombat jam").error_text).toBe("401: The relay refused [masked] for this user");
  expect(withPassword("plum wombat jam")).toEqual(withPassword("fig otter tart"));
  vi.unstubAllEnvs();
});
