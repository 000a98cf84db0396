import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, onTestFinished, test } from "vitest";
import { SqliteStore } from "../../collector/store/sqlite/sqlite-store.ts";
import { withLock } from "../../core/common/lock.ts";
import { shellWord } from "../../core/common/shell.ts";
import { listSegments, NO_DESTINATION, newWriterId, segmentName } from "../../core/journal/segments.ts";
import { toJsonLine } from "../../core/spans/tracer.ts";
import { FIRST_RELEASE } from "../released/releases.ts";
import { leavesOf, zeroBlock } from "../support/damage.ts";
import { history, toSpans } from "../support/history.ts";
import { machine, piMachine, pluck, UNAVAILABLE } from "../support/machine.ts";
import { CLI, run, stop, until, write } from "../support/process.ts";
import { readDirectly } from "../support/released-store.ts";
import { ERRORS, recordsOf, session } from "../support/scripted-session.ts";

const DAY_MS = 86_400_000;
const daysAgo = (days) => session(Date.now() - days * DAY_MS);

async function machineWith(records, env) {
  const m = machine(env);
  const store = await SqliteStore.open(m.paths.database);
  await store.write(records);
  await store.close();
  return m;
}

function leaveSegment(m, { entries }, destination = NO_DESTINATION) {
  const path = join(m.paths.journal, segmentName(Date.now(), newWriterId(), destination));
  write(path, Buffer.concat(toSpans(entries).map((span) => toJsonLine([span]))));
  write(`${path}.done`, "");
}

const storedTasks = (m) => readDirectly(m.paths.database, "SELECT * FROM tasks").length;

describe("prune", () => {
  const yearOfTasks = () => machineWith(recordsOf(...[400, 200, 100, 1].map((days) => daysAgo(days).reply().end())));

  test.each(["6M", "6m"])("%s is refused as ambiguous, and nothing goes", async (age) => {
    const m = await yearOfTasks();
    const { code, stderr } = await m.cli(["prune", "--before", age]);
    expect([code, storedTasks(m)]).toEqual([2, 4]);
    expect(stderr).toContain("write 6mo for months or 6min for minutes");
  });

  test("a dry run counts what would go, and leaves no cut-off behind", async () => {
    const m = await yearOfTasks();
    const result = await m.json(["prune", "--before", "6 months", "--dry-run"]);
    expect([result, storedTasks(m)]).toMatchObject([{ tasks: 2, remaining: 2, dry_run: true }, 4]);
    expect(readDirectly(m.paths.database, "SELECT * FROM prunings")).toEqual([]);
  });

  test("with no terminal it asks nothing, as scripts expect", async () => {
    const m = await yearOfTasks();
    expect([await m.json(["prune", "--before", "1y"]), storedTasks(m)]).toMatchObject([{ tasks: 1, remaining: 3 }, 3]);
  });

  test.runIf(process.platform === "linux").each([
    ["y\n", "Removed 2 tasks", 2],
    ["\n", "Nothing was removed.", 4],
    ["\x03", "Nothing was removed.", 4],
    ["\x04", "Nothing was removed.", 4],
  ])("in a terminal it says what will go, and the keys %j decide", async (keys, said, left) => {
    const m = await yearOfTasks();
    const command = [process.execPath, CLI, "prune", "--before", "6mo"].map(shellWord).join(" ");
    const terminal = spawn("script", ["-qec", command, "/dev/null"], { env: m.env });
    onTestFinished(() => stop(terminal));
    let screen = "";
    terminal.stdout.on("data", (chunk) => {
      screen += chunk;
    });
    await until(() => screen.includes("[y/N]"));
    expect([screen, storedTasks(m)]).toEqual([expect.stringContaining("2 of the 4 tasks"), 4]);
    terminal.stdin.write(keys);
    const [code] = await once(terminal, "close");
    expect([code, screen, storedTasks(m)]).toEqual([0, expect.stringContaining(said), left]);
  });

  test("import --include-pruned brings back a task that was recorded live", async () => {
    const m = await piMachine([UNAVAILABLE]);
    await m.runTask();
    expect(await m.json(["prune", "--before", "now"])).toMatchObject({ tasks: 1 });
    await m.json(["import", "--include-pruned"]);
    expect(pluck(await m.tasks(), "outcome", "attempts", "source")).toEqual([["recovered", 2, "import"]]);
  });
});

describe("a damaged store", () => {
  test("is named and costs no journal, and the command that is offered rebuilds it", async () => {
    const m = await machineWith(history({ tasks: 200 }));
    const { page, rows } = leavesOf(m.paths.database, "attempt_records")[5];
    zeroBlock(m.paths.database, page);
    leaveSegment(m, daysAgo(0.1).reply().end());

    const report = await m.cli(["report"]);
    expect([report.code, (await m.cli(["drain"])).code, listSegments(m.paths.journal).length]).toEqual([1, 1, 1]);
    expect(report.stderr).toContain(`The store ${m.paths.database} is damaged`);
    const offered = /pi-retrace (repair .*)/.exec(report.stderr)[1].split(" ");
    expect((await m.cli(offered)).stdout).toContain(`Could not read ${rows} attempts.`);
    expect([(await m.tasks()).length, listSegments(m.paths.journal).length]).toEqual([201, 0]);
  });

  test.each([
    ["its attempts", "import", (path) => leavesOf(path, "attempt_records")[0].page],
    ["its header", "live", () => 1],
  ])("that has lost %s gets its task back as %s, with nothing doubled", async (_what, source, pageIn) => {
    const m = await piMachine([UNAVAILABLE]);
    await m.runTask();
    await m.tasks();
    zeroBlock(m.paths.database, pageIn(m.paths.database));

    expect((await m.cli(["report"])).stderr).toContain("pi-retrace repair");
    expect(await m.json(["repair"])).toMatchObject({ damaged: true });
    expect(pluck(await m.tasks(), "outcome", "source")).toEqual([["recovered", source]]);
    expect(await m.sql("SELECT ended_by FROM episodes")).toEqual([{ ended_by: "retry" }]);
  });

  test("repair finds no damage in a sound one, and works out missing episodes", async () => {
    const m = await machineWith(daysAgo(2).fail(ERRORS.eof).end().records);
    new Database(m.paths.database).exec("DELETE FROM episode_records").close();
    expect((await m.cli(["repair"])).stdout).toContain("Found no damage");
    expect(readDirectly(m.paths.database, "SELECT ended_by FROM episodes")).toEqual([{ ended_by: "abandoned" }]);
  });
});

describe("a released store in a read-only folder", () => {
  /** Root may write anywhere, unless it gives that right up. */
  const asOrdinaryUser = process.getuid?.() === 0 ? ["setpriv", "--bounding-set=-dac_override"] : [];

  function backup() {
    const m = machine();
    FIRST_RELEASE.install(m.folder, "store");
    chmodSync(m.paths.database, 0o400);
    chmodSync(m.paths.data, 0o500);
    onTestFinished(() => chmodSync(m.paths.data, 0o700));
    return m;
  }

  function cliOn({ env, folder }, ...args) {
    const [command, ...rest] = [...asOrdinaryUser, process.execPath, CLI, ...args];
    return run(command, rest, { env: { ...env, TMPDIR: folder } });
  }

  test("is read and imported, and no copy of it is left behind", async () => {
    const [{ paths }, m] = [backup(), machine()];
    const count = await cliOn(m, "--db", paths.database, "sql", "SELECT count(*) AS n FROM episodes", "--csv");
    expect(count).toEqual({ code: 0, stdout: "n\n11\n", stderr: "" });
    expect(await cliOn(m, "import", paths.database)).toMatchObject({ code: 0, stderr: "" });
    expect([storedTasks(m), readdirSync(m.folder).filter((name) => name.startsWith("pi-retrace-"))]).toEqual([18, []]);
  });

  test("is reported on as the machine's own, and refuses a change by name", async () => {
    const m = backup();
    expect(await cliOn(m, "report")).toMatchObject({ code: 0, stderr: expect.stringContaining("is read-only") });
    expect(await cliOn(m, "prune", "--before", "now")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`The store ${m.paths.database} cannot be changed`),
    });
  });
});

test("mask leaves no trace of a secret in any file: not in free pages, the write-ahead log or the journal", async () => {
  const SECRETS = ["sk-proj-Zq8LmN4vB7xK2wR9tY5u", "plum wombat jam"];
  const leak = { ...ERRORS.badKey, error_text: `401 {"message":"Bad key:\\n${SECRETS[0]} with ${SECRETS[1]}"}` };
  const m = machine({ RELAY_PASSWORD: SECRETS[1] });
  // It stays open, as a collector's would, so the write-ahead log stays too.
  const store = await SqliteStore.open(m.paths.database);
  onTestFinished(() => store.close());
  await store.write(
    recordsOf(
      ...Array.from({ length: 200 }, (_, day) =>
        daysAgo(day + 1)
          .fail(leak)
          .end(),
      ),
    ),
  );
  await store.prune(new Date(Date.now() - 2.5 * DAY_MS).toISOString());
  leaveSegment(m, daysAgo(0.1).fail(leak).end());
  // In another process: closing a file here would drop this one's locks on the store.
  const filesWithSecrets = async () =>
    (await run("grep", ["-rlF", "-e", SECRETS[0], "-e", SECRETS[1], m.folder])).stdout.split("\n").filter(Boolean);
  expect(await filesWithSecrets()).toContain(`${m.paths.database}-wal`);

  expect(await m.json(["mask"])).toEqual({ masked: 3 });
  expect(await filesWithSecrets()).toEqual([]);
  expect((await store.query("SELECT DISTINCT error_text, fingerprint FROM attempts")).rows).toEqual([
    { error_text: '401 {"message":"Bad key:\\n[masked] with [masked]"}', fingerprint: leak.fingerprint },
  ]);
});

test("mask names the journal files that it could not mask", async () => {
  const m = machine();
  leaveSegment(m, daysAgo(1).fail(ERRORS.eof).end(), "elsewhere");
  expect((await m.cli(["mask"])).stderr).toContain(`Not masked: 1 file in ${m.paths.journal}`);
});

describe("drain", () => {
  test("moves the journal into the machine's own store in silence, and keeps what is still to be exported", async () => {
    const m = machine();
    leaveSegment(m, daysAgo(2).reply().end());
    leaveSegment(m, daysAgo(1).reply().end(), "elsewhere");
    const named = join(m.folder, "team.db");
    expect(await m.cli(["drain"], { env: { PI_RETRACE_DB: named } })).toEqual({ code: 0, stdout: "", stderr: "" });
    expect([storedTasks(m), existsSync(named)]).toEqual([2, false]);
    expect(pluck(listSegments(m.paths.journal), "destinationId")).toEqual(["elsewhere"]);
    expect(readdirSync(m.paths.journal)).toHaveLength(2);
  });

  test("leaves the work to a drain that is running already", async () => {
    const m = machine();
    leaveSegment(m, daysAgo(2).reply().end());
    const { code } = await withLock(`${m.paths.database}.drain`, () => m.cli(["drain"]));
    expect([code, listSegments(m.paths.journal).length]).toEqual([0, 1]);
  });
});
