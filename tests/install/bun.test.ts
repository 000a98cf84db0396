// pi's standalone binary runs on Bun. This builds one from the installed pi, the way that pi's own release does.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { listSegments } from "../../core/journal/segments.ts";
import { earlierRuns } from "../support/earlier-runs.ts";
import { E77, E77_RULE, failure, machine, piMachine, pluck, rule } from "../support/machine.ts";
import { startBackend } from "../support/otlp.ts";
import { EXTENSION, makeFolder, PI, removeFolder, run, until } from "../support/process.ts";
import { fromNpm } from "../support/tools.ts";

const folder = makeFolder();
const binary = join(folder, "pi");
afterAll(() => removeFolder(folder));
beforeAll(async () => {
  const bun = join(fromNpm("bun", "bun@1"), ".bin", "bun");
  const flags = ["--compile", "--compile-autoload-package-json", "--outfile", binary];
  const built = await run(bun, ["build", ...flags, join(PI.folder, "dist/bun/cli.js")], {
    cwd: folder,
  });
  if (built.code !== 0) throw new Error(built.stderr);
  cpSync(join(PI.folder, "package.json"), join(folder, "package.json"));
  cpSync(join(PI.folder, "dist/modes/interactive/theme"), join(folder, "theme"), { recursive: true });
});

const print = (m, env = {}) =>
  run(binary, ["-e", EXTENSION, "-p", "Do the task."], { cwd: m.folder, env: { ...m.env, CI: "1", ...env } });
const DONE = { code: 0, stdout: "Done.\n", stderr: "" };

test("a rule brings about a retry, and the spans and metrics arrive", async () => {
  const [team, backend] = [machine(), await startBackend()];
  onTestFinished(backend.close);
  const m = await piMachine([E77, { command: "exit 1" }]);
  m.setRules(E77_RULE);
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: (await team.serve()).url,
    OTEL_EXPORTER_OTLP_COMPRESSION: "gzip",
    OTEL_METRICS_EXPORTER: "otlp",
    OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: backend.url,
  };
  expect(await print(m, env)).toEqual(DONE);

  expect(pluck(await m.attempts(), "source", "trigger")).toEqual(
    ["initial", "marker", "initial"].map((t) => ["live", t]),
  );
  const local = { process_id: null, folder: null, session_file: null };
  expect(await team.tasks()).toEqual((await m.tasks()).map((task) => ({ ...task, ...local })));
  expect(pluck(backend.requests, "body").join()).toContain("retrace.retries");
});

test("recovery carries a task on where pi has given up", async () => {
  const m = await piMachine(Array(3).fill(failure(503, "Service unavailable")), { retry: { maxRetries: 1 } });
  expect(await print(m, { PI_RETRACE_RECOVER_FOR_MS: "60000" })).toMatchObject({ code: 0, stdout: "Done.\n" });
  expect(pluck(await m.attempts(), "trigger")).toEqual(["initial", "native", "recovery", "recovery"]);
});

test("a pattern that backtracks for ever does not hang pi", async () => {
  const m = await piMachine([failure(503, `${"a".repeat(80)}!`)]);
  m.setRules(rule("forever", "non_retryable", "(a|aa)+$"));
  expect(await print(m)).toMatchObject({ code: 0, stdout: "Done.\n" });
});

test("a silent endpoint does not hold the exit, and a later run delivers the backlog", async () => {
  const backend = await startBackend({ answer: () => ({ delayMs: 3_600_000 }) });
  onTestFinished(backend.close);
  const m = await piMachine([], {
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: backend.url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" },
  });
  const impatient = { PI_RETRACE_EXIT_FLUSH_MS: "500", OTEL_EXPORTER_OTLP_TIMEOUT: "3600000" };
  expect(await print(m, impatient)).toEqual({ ...DONE, stderr: expect.stringContaining("2 spans not sent") });

  backend.answer = () => ({});
  expect(await print(m)).toEqual(DONE);
  expect(backend.spans()).toHaveLength(4);
});

test("the journal is drained by the Node on PATH, and without one the run is none the worse", async () => {
  const [withNode, without] = [await piMachine(), await piMachine()];
  for (const m of [withNode, without]) earlierRuns(m.paths, 60);
  expect([await print(withNode), await print(without, { PATH: folder })]).toEqual([DONE, DONE]);
  await until(() => listSegments(withNode.paths.journal).length <= 1);
  expect(listSegments(without.paths.journal)).toHaveLength(61);
});
