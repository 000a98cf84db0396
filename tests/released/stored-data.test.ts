import { readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../collector/package.ts";
import { pluck, scratchFolder } from "../support/machine.ts";
import { post } from "../support/otlp.ts";
import { filesIn } from "../support/process.ts";
import { breaks } from "./breaks.ts";
import { buildIn, segmentsIn } from "./probes.ts";
import { RELEASES } from "./releases.ts";

const eachView = (views, change) =>
  Object.fromEntries(Object.entries(views).map(([name, rows]) => [name, change(rows)]));

describe.each(RELEASES)("$commit", (release) => {
  const VIEWS = release.read("answers/views.json");
  const LIVE_VIEWS = eachView(VIEWS, (rows) => rows.filter(({ source }) => source === "live"));

  function machineWith(...parts) {
    const folder = scratchFolder();
    release.install(folder, ...parts);
    return { folder, ...buildIn(packagePath("dist"), folder) };
  }

  test("each view has its released columns first, in their order", async () => {
    const columns = (views) => eachView(views, ([row]) => ({ columns: Object.keys(row) }));
    expect(breaks("order", columns(VIEWS), columns(await machineWith("store").views()))).toEqual([]);
  });

  test("a released journal gives the rows that it gave then", async () => {
    expect(breaks("journal", LIVE_VIEWS, await machineWith("journal").views())).toEqual([]);
  });

  test("a released sender's requests are all accepted, and give the same rows", async () => {
    const { serve, views } = machineWith();
    const collector = await serve();
    onTestFinished(() => collector.stop());
    for (const segment of segmentsIn(release.file("journal"))) {
      for (const request of readFileSync(segment, "utf8").trim().split("\n")) {
        const { status, body } = await post(collector.url, request, "application/json");
        expect([status, JSON.parse(body)]).toEqual([200, {}]);
      }
    }
    expect(breaks("sender", LIVE_VIEWS, await views())).toEqual([]);
  });

  test("a released store, with its journal and sessions read once more, doubles nothing and keeps its pruning", async () => {
    expect(breaks("reread", VIEWS, await machineWith("store", "journal", "sessions").views())).toEqual([]);
  });

  test("a released store can be imported into a new one", async () => {
    const [backup, { json, views }] = [machineWith("store"), machineWith()];
    await json("import", join(backup.folder, "retrace/retrace.db"));
    expect(breaks("copy", VIEWS, await views())).toEqual([]);
  });

  test("sessions get the ids and keys that the released build gave them", async () => {
    const { prunedBefore } = release.read("landmarks.json");
    const views = await machineWith("journal", "sessions").views();
    const kept = eachView(views, (rows) => rows.filter(({ started_at }) => started_at >= prunedBefore));
    expect(breaks("reread", VIEWS, kept)).toEqual([]);
  });

  test("history that the released build had read to its end is read once more, and gains the later fields", async () => {
    const { folder, json, views } = machineWith("store", "sessions");
    // The bookmarks are moved to where the sessions lie now, as if those had never been copied.
    const db = new Database(join(folder, "retrace/retrace.db"));
    const bookmarked = db.prepare("SELECT file FROM bookmarks WHERE file LIKE '%/sessions/%'").pluck().all();
    for (const file of bookmarked) {
      const path = join(folder, "sessions/released", basename(file));
      const { size, mtimeMs } = statSync(path);
      db.prepare("UPDATE bookmarks SET file = ?, state = json_set(state, '$.stamp', ?) WHERE file = ?").run(
        path,
        `${size} ${mtimeMs}`,
        file,
      );
    }
    db.close();

    const sessions = filesIn(release.file("sessions")).length;
    expect(bookmarked).toHaveLength(sessions);
    expect([(await json("import")).files, (await json("import")).files]).toEqual([sessions, 0]);
    const upgraded = await views();
    expect(breaks("upgrade", VIEWS, upgraded)).toEqual([]);
    const errors = upgraded.attempts.filter(({ source, outcome }) => source === "import" && outcome === "error");
    expect(pluck(errors, "error_class", "next_step")).toEqual([
      ["transient", "retry"],
      ["transient", "retry"],
      ["transient", "retry"],
      ["transient", "stop"],
    ]);
  });
});
