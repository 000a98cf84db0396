// Writes a release's fixtures anew from a built checkout of it:
//
//   git worktree add ../released e74214b && (cd ../released && npm ci)
//   node tests/released/record.ts e74214b ../released
//
// With `--answers` it keeps the stored data, and only asks the released build again. Do that after adding a probe.
import { cpSync, rmSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { filesIn, makeFolder, removeFolder, write } from "../support/process.ts";
import { buildIn, PROBES, segmentsIn } from "./probes.ts";
import { RELEASES } from "./releases.ts";
import { playStories } from "./stories.ts";

const release = RELEASES.find(({ commit }) => commit === process.argv[2]);
if (!release) throw new Error(`Name a release first: ${RELEASES.map(({ commit }) => commit).join(" or ")}`);
const checkout = resolve(process.argv[3]);
const dist = join(checkout, "dist");
const released = (path) => import(pathToFileURL(join(checkout, path)));

/** Writes one key to a line, which keeps the files short and their changes readable. */
function save(name, object) {
  const lines = Object.entries(object).map((pair) => pair.map((part) => JSON.stringify(part)).join(": "));
  write(release.file(name), `{\n${lines.join(",\n")}\n}\n`);
}

async function recordConfig(folder) {
  const { cli } = buildIn(dist, folder);
  const warming = {
    id: "relay-warming",
    name: "The relay is warming up",
    verdict: "retryable",
    match: [{ kind: "pattern", pattern: "warming up" }],
    class: "provider",
    source: "remote",
  };
  write(join(folder, "config/retrace.json"), { maxWaitMs: 60_000, team: "payments" });
  await cli("rules", "add", "--id", "relay-e77", "--verdict", "retryable", "--code", "E77");
  await cli(
    "rules",
    "add",
    "--id",
    "relay-closed",
    "--verdict",
    "stop",
    "--pattern",
    "closed for good",
    "--status",
    "503",
  );
  await cli("rules", "sync", write(join(folder, "overlay.json"), { version: 1, rules: [warming] }));
  if (release.hasRecovery) await cli("auto", "--fallback", "direct/coder-fast", "--inside-pi");
  cpSync(join(folder, "config"), release.file("config"), { recursive: true });
  cpSync(join(folder, "retrace/remote-rules.json"), release.file("remote-rules.json"));
}

async function recordData(folder) {
  save("answers/requests.json", { requests: await playStories(folder, dist, release) });
  release.install(folder);
  for (const file of segmentsIn(join(folder, "retrace/journal"))) cpSync(file, release.file("journal", basename(file)));
  for (const file of filesIn(join(folder, "sessions"))) cpSync(file, release.file("sessions", basename(file)));

  const { json, views } = buildIn(dist, folder);
  const { tasks, attempts } = await views();
  await json("prune", "--before", tasks[1].started_at);
  cpSync(join(folder, "retrace/retrace.db"), release.file("retrace.db"));
  save("landmarks.json", {
    recordedAt: new Date().toISOString(),
    prunedBefore: tasks[1].started_at,
    pruneBefore: tasks[5].started_at,
    taskId: tasks.find(({ marker_retries }) => marker_retries > 0).task_id,
    taskIds: tasks.filter(({ project }) => project === "night").map(({ task_id }) => task_id),
    fingerprint: attempts.find(({ error_code }) => error_code === "E90").fingerprint,
  });
}

/** For each kind of record, `[column, [attribute, type, what its absence means]]`. */
async function fieldsThatItReads() {
  if (!release.hasRecovery) return (await released("extension/spans/attributes.ts")).FIELDS;
  const { TASK_FIELDS, ATTEMPT_FIELDS, FAILURE_FIELDS } = await released("core/recording/fields.ts");
  const rows = (fields) =>
    Object.entries(fields).map(([column, { attribute, type, required }]) => [
      column,
      [attribute, type.replace("longText", "long text"), required ? "required" : null],
    ]);
  return { tasks: rows(TASK_FIELDS), attempts: rows(ATTEMPT_FIELDS), failures: rows(FAILURE_FIELDS) };
}

if (!process.argv.includes("--answers")) {
  rmSync(release.file(), { recursive: true, force: true });
  // This path is written into the session files and the store, so it is the same on every machine.
  const folder = "/tmp/pi-agent";
  await recordConfig(folder);
  await recordData(folder);
  removeFolder(folder);
}
save("reader.json", await fieldsThatItReads());
for (const [name, probe] of Object.entries(PROBES)) {
  const folder = makeFolder();
  save(`answers/${name}.json`, await probe(dist, folder, release));
  removeFolder(folder);
}
