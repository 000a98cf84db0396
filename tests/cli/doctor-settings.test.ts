import { expect, test } from "vitest";
import { adapterMachine } from "../support/adapters/adapter-machine.ts";
import { DIALECTS } from "../support/adapters/dialects.ts";
import { machine, piMachine, pluck, UNAVAILABLE } from "../support/machine.ts";
import { write } from "../support/process.ts";

async function retryMessages(m, options) {
  const findings = JSON.parse((await m.cli(["doctor", "--json"], options)).stdout);
  return pluck(
    findings.filter(({ check }) => check === "pi retries" || check === "pi settings"),
    "message",
  );
}

test("doctor passes over an untrusted project's retry settings, as pi does", async () => {
  const m = await piMachine([UNAVAILABLE], { retry: { enabled: false } });
  write(`${m.folder}/.pi/settings.json`, { retry: { enabled: true, maxRetries: 3 } });
  await m.print();

  expect(m.provider.requests).toHaveLength(1);
  expect(await retryMessages(m)).toEqual([
    expect.stringContaining("They are off"),
    expect.stringContaining("do not count until pi trusts this project"),
  ]);
});

test("doctor merges a trusted project's retry settings deeply, as pi does", async () => {
  const retry = { maxRetries: 5, provider: { maxRetries: 1, maxRetryDelayMs: 1 } };
  const m = await piMachine(Array(9).fill(UNAVAILABLE), { retry, settings: { defaultProjectTrust: "always" } });
  write(`${m.folder}/.pi/settings.json`, { retry: { maxRetries: 1, provider: { timeoutMs: 60_000 } } });
  await m.print();

  expect(m.provider.requests).toHaveLength(4);
  expect(await retryMessages(m)).toEqual([
    "up to 1, the first after 10ms",
    expect.stringContaining("retry.provider.maxRetries is 1"),
  ]);
});

test("doctor tells a user of Bedrock of the SDK's own tries, and its way to turn them off works", async () => {
  const m = await adapterMachine(DIALECTS.Bedrock);
  expect((await retryMessages(m))[1]).toMatch(/the AWS SDK makes up to 3 tries of its own.*AWS_MAX_ATTEMPTS=1/);

  m.provider.script = [DIALECTS.Bedrock.faults.overload];
  await m.print({ env: { AWS_MAX_ATTEMPTS: "1" } });
  expect(pluck(await m.attempts(), "trigger")).toEqual(["initial", "native"]);
});

test("doctor names a settings file that pi cannot read", async () => {
  const m = machine();
  write(m.paths.piSettings, "{ retry");
  expect((await retryMessages(m))[0]).toContain(m.paths.piSettings);
});
