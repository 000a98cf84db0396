import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { defaultSettings } from "../../core/config/settings.ts";
import { mostRequests } from "../../core/policy/bound.ts";
import { piMachine } from "../support/machine.ts";
import { until, write } from "../support/process.ts";
import { EMPTY_BALANCE, FALLBACK, outage, recoveryMachine } from "../support/recovery.ts";

const RECOMMENDED = {
  recoverForMs: 3_600_000,
  waitForResetMs: 21_600_000,
  shareWaits: true,
  fixRequests: true,
  recoveryBudgetUsd: 10,
};
const saved = ({ paths }) => JSON.parse(readFileSync(paths.settings, "utf8"));

test("auto saves the recommended values, chooses no fallback, and prints a command that does", async () => {
  const m = await piMachine([EMPTY_BALANCE]);
  const { stdout, code } = await m.cli(["auto"]);
  expect([code, saved(m)]).toEqual([0, RECOMMENDED]);
  expect(stdout).toContain(`${FALLBACK} (200k context, $3 in, $15 out per million tokens)`);

  await m.cli(/To use one: pi-retrace (.*)/.exec(stdout)[1].split(" "));
  expect(saved(m)).toEqual({ ...RECOMMENDED, fallbackModels: [FALLBACK] });
  expect((await m.print()).stdout).toBe("Done.\n");
});

test("auto and auto off leave the rest of the file as it was", async () => {
  const m = await piMachine();
  const original = '\uFEFF{\r\n  // ours\r\n  "team": "payments"\r\n}\r\n';
  write(m.paths.settings, original);
  const { settings } = await m.json(["auto", "--fallback", "Direct/Coder-Fast"]);
  expect(settings).toEqual({ ...RECOMMENDED, fallbackModels: [FALLBACK] });
  await m.cli(["auto", "off"]);
  expect(readFileSync(m.paths.settings, "utf8")).toBe(original);
});

test.each([
  ["direct/no-such-model", 'pi has no model "direct/no-such-model" with a credential'],
  ["coder-fast", "expected a model as provider/model"],
])("auto refuses the fallback %s, and saves nothing", async (name, message) => {
  const m = await piMachine();
  const { code, stderr } = await m.cli(["auto", "--fallback", name]);
  expect([code, existsSync(m.paths.settings)]).toEqual([2, false]);
  expect(stderr).toContain(message);
});

test("auto says what keeps recovery from taking effect", async () => {
  const m = await piMachine([], { retry: { enabled: false }, env: { PI_RETRACE_SHARE_WAITS: "no" } });
  const { stderr } = await m.cli(["auto"]);
  expect(stderr).toMatch(/override shareWaits\.\nRecovery stays off while pi's retries are/);
});

test("auto proposes an idle timeout once it has seen fifty good replies", async () => {
  const m = await piMachine(Array(49).fill({ command: "true" }));
  expect((await m.json(["auto"])).idle_timeout_ms).toBeNull();
  await m.print();
  expect((await m.cli(["auto"])).stdout).toMatch(/last 50 good replies.*: pi-retrace set httpIdleTimeoutMs 1m/);
});

test("/retries auto offers fallbacks, takes effect without a restart, and is undone by off", async () => {
  const m = await piMachine([...outage(4), {}, ...outage(4)]);
  const pi = m.start();
  expect(await pi.command("/retries auto")).toContain("keeps trying through an outage for 1h");
  expect(saved(m)).toEqual(RECOMMENDED);

  const { id, options } = await until(() => pi.of("extension_ui_request").find(({ method }) => method === "select"));
  expect(options).toEqual(["No", expect.stringContaining(FALLBACK)]);
  pi.send("extension_ui_response", { id, value: options[1] });
  await until(() => pi.notices().at(-1).includes(`falls back to ${FALLBACK}`));
  expect(await pi.command(`/retries auto ${FALLBACK}`)).toContain("$3 in, $15 out per million tokens");
  await pi.prompt();
  expect(await pi.command("/retries auto off")).toContain("Recovery is off");
  await pi.prompt();
  const models = m.provider.requests.map(({ body }) => body.model);
  expect(models).toEqual([...Array(4).fill("coder-large"), "coder-fast", ...Array(4).fill("coder-large")]);
});

test("doctor names a fallback that pi lacks, and another extension that falls back by itself", async () => {
  const m = await recoveryMachine([], { ...RECOMMENDED, fallbackModels: [FALLBACK, "gone/model"] });
  write(
    join(m.folder, "extensions", "plan-b.js"),
    `export default (pi) => pi.on("turn_end", ({ message }, ctx) => {
      if (message.stopReason === "error") return void pi.setModel(ctx.modelRegistry.getAvailable()[0]);
    });`,
  );
  const stdout = (await m.cli(["doctor"])).stdout.replace(/\s+/g, " ");
  const bound = mostRequests({ ...defaultSettings({}), ...saved(m), retry: {} });
  expect(stdout).toContain(`at most ${bound} requests for one call`);
  expect(stdout).toContain("The fallback gone/model will be skipped");
  expect(stdout).not.toContain(`The fallback ${FALLBACK}`);
  expect(stdout).toMatch(/plan-b\.js seems to retry.*on top of recovery's/);
});

test("auto keeps a longer wait and the user's own budget, and shows a fallback's price", async () => {
  const m = await piMachine();
  write(m.paths.settings, { waitForResetMs: "7d", recoverForMs: "1m", recoveryBudgetUsd: 2 });
  expect((await m.cli(["auto", "--fallback", FALLBACK])).stdout).toMatch(
    /waitForResetMs +7d .*spends at most \$2\.00.*direct\/coder-fast \(200k context, \$3 in, \$15 out/s,
  );
  expect(saved(m)).toMatchObject({ waitForResetMs: "7d", recoverForMs: 3_600_000, recoveryBudgetUsd: 2 });
});

test("doctor says when fallbacks have no budget, unless the user has said none", async () => {
  const m = await piMachine();
  const warns = async (more) => {
    write(m.paths.settings, { fallbackModels: [FALLBACK], ...more });
    return (await m.cli(["doctor"])).stdout.includes("Nothing limits what one task may spend");
  };
  expect([await warns({}), await warns({ recoveryBudgetUsd: "none" })]).toEqual([true, false]);
});
