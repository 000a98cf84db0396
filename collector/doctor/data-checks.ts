import { accessSync, constants, existsSync } from "node:fs";
import { messageOf } from "../../extension/common/errors.ts";
import { makePrivateFolder } from "../../extension/common/files.ts";
import { plural } from "../../extension/common/text.ts";
import { describeProblem, loadConfig } from "../../extension/config/load.ts";
import type { Paths } from "../../extension/config/paths.ts";
import { readBacklogs } from "../../extension/export/backlog.ts";
import { destinationFrom } from "../../extension/export/destination.ts";
import { JOURNAL_CAP_BYTES } from "../../extension/spans/journal.ts";
import { readLosses } from "../../extension/spans/losses.ts";
import { listSegments, sizeOf } from "../../extension/spans/segments.ts";
import { withStore } from "../commands/with-store.ts";
import { SqliteStore } from "../store/sqlite/sqlite-store.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";

const LISTED_FILES = 3;

export function checkConfig(paths: Paths): Finding[] {
  const { problems, rules, settings } = loadConfig(paths);
  const findings = problems.map((problem) =>
    (problem.ignored ? fail : warn)(
      "config",
      describeProblem(problem),
      'Correct it, then run "pi-retrace rules check".',
    ),
  );
  if (settings.mode === "observe")
    findings.push(
      warn(
        "config",
        "mode is observe: rules are recorded, and change nothing.",
        `Set "mode": "enforce" in ${paths.settings} to apply them.`,
      ),
    );
  return findings.length > 0 ? findings : [ok("config", `valid; ${plural(rules.length, "rule")} in force`)];
}

export function checkJournal({ journal }: Paths): Finding[] {
  try {
    makePrivateFolder(journal);
    accessSync(journal, constants.W_OK);
  } catch (error) {
    return [
      fail(
        "journal",
        `${journal} cannot be written, so nothing is recorded: ${messageOf(error)}`,
        "Make it a folder that you own and may write to.",
      ),
    ];
  }
  const segments = listSegments(journal);
  const mebibytes = (bytes: number): string => (bytes / 1024 ** 2).toFixed(1);
  const size = `${mebibytes(segments.reduce((sum, segment) => sum + sizeOf(segment), 0))} of at most ${JOURNAL_CAP_BYTES / 1024 ** 2} MiB`;
  const { journal_cap: dropped, rejected_by_endpoint: rejected } = readLosses(journal);
  const reset = `Delete losses.log in ${journal} to reset this count.`;
  return [
    ok("journal", `${plural(segments.length, "segment")}, ${size}`),
    ...(dropped > 0
      ? [
          warn(
            "journal",
            `${plural(dropped, "span")} went when it passed its cap.`,
            `Run pi-retrace and "pi-retrace flush" now and then. ${reset}`,
          ),
        ]
      : []),
    ...(rejected > 0
      ? [
          warn(
            "export",
            `The endpoint rejected ${plural(rejected, "span")} for good.`,
            `Its own log says why. ${reset}`,
          ),
        ]
      : []),
  ];
}

export function checkExport({ journal }: Paths): Finding[] {
  const backlogs = readBacklogs(journal).map(({ destination, spans, lastError }) =>
    warn(
      "export",
      `A backlog of ${plural(spans, "span")} waits for ${destination}. Last error: ${lastError ?? "none"}`,
      'With the OTEL_* variables set to that endpoint, run "pi-retrace flush".',
    ),
  );
  try {
    const destination = destinationFrom(process.env);
    return [
      ok("export", destination ? `on, to ${destination.name}` : "off in this shell; nothing leaves the machine"),
      ...backlogs,
    ];
  } catch (error) {
    return [fail("export", `${messageOf(error)}.`, "Correct or unset the variable."), ...backlogs];
  }
}

async function checkSqlite(store: SqliteStore): Promise<Finding[]> {
  const damage = (await store.query("SELECT * FROM pragma_quick_check")).rows[0]?.quick_check;
  if (damage !== "ok") throw new Error(`${store.name} is damaged: ${damage}`);
  const bad = [...store.readBookmarks()].filter(([, { skippedLines }]) => skippedLines > 0);
  if (bad.length === 0) return [];
  const lines = bad.reduce((sum, [, { skippedLines }]) => sum + skippedLines, 0);
  const files =
    bad
      .slice(0, LISTED_FILES)
      .map(([file]) => file)
      .join(", ") + (bad.length > LISTED_FILES ? ", …" : "");
  return [
    warn(
      "store",
      `${plural(lines, "torn or bad line")} skipped, in ${files}.`,
      'A crash or a full disk leaves these; the rest was read. For a session file, "pi-retrace import <file>" lists them.',
    ),
  ];
}

export async function checkStore(paths: Paths, db: string | undefined): Promise<Finding[]> {
  try {
    return await withStore({ db, sync: false }, async (store) => {
      const tasks = Number((await store.query("SELECT count() AS n FROM tasks")).rows[0]?.n ?? 0);
      return [
        ...(store instanceof SqliteStore ? await checkSqlite(store) : []),
        ok("store", `${store.name} holds ${plural(tasks, "task")}`),
      ];
    });
  } catch (error) {
    const salvage = existsSync(paths.database)
      ? ' If a SQLite file is damaged, move it aside and try "sqlite3 <file> .recover"; sessions are imported again.'
      : "";
    return [fail("store", messageOf(error), `Check the path or URL, and its permissions.${salvage}`)];
  }
}
