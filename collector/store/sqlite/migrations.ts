import type { Database } from "better-sqlite3";
import { digest } from "../../../core/common/hash.ts";
import { KINDS } from "../../../core/recording/records.ts";
import { EPISODE_TYPES, episodeViewColumns } from "../derived/episode-rows.ts";
import { FAMILY_SQL } from "../derived/session-tasks.ts";
import { fieldsAddedIn, LATER_FORMATS, quoted, viewColumns } from "../formats.ts";
import { RECORDS } from "../store.ts";
import { ATTEMPTS_V1, FAILED_ATTEMPTS_V1, FAILURES_V1, TASKS_V1 } from "../views.ts";
import { Deriver } from "./deriver.ts";
import { ROLLUP_SCHEMA } from "./rollups.ts";

/** "pirt" */
const APPLICATION_ID = 0x70697274;

const COLUMN_TYPES = {
  key: "TEXT NOT NULL",
  count: "INTEGER NOT NULL",
  text: "TEXT",
  longText: "TEXT",
  time: "TEXT",
  integer: "INTEGER",
  number: "REAL",
};

/** Adds a format's fields to the tables and the views. */
function addFields(format: number): string {
  const columns = KINDS.flatMap((kind) =>
    fieldsAddedIn(format, kind).map(
      ([column, { type }]) =>
        `ALTER TABLE ${RECORDS[kind].relation} ADD COLUMN ${quoted(column)} ${COLUMN_TYPES[type]};`,
    ),
  );
  const { tasks, attempts, failures, failedAttempts } = viewColumns(format);
  return `${columns.join("\n")}
    DROP VIEW tasks; CREATE VIEW tasks AS SELECT ${tasks} FROM task_records;
    DROP VIEW attempts; CREATE VIEW attempts AS SELECT ${attempts} FROM attempt_records;
    DROP VIEW failures; CREATE VIEW failures AS
      SELECT ${failures} FROM failure_records
      UNION ALL SELECT ${failedAttempts} FROM attempt_records WHERE outcome = 'error';`;
}

const EPISODE_COLUMNS = Object.entries(EPISODE_TYPES).map(
  ([column, type]) => `${quoted(column)} ${COLUMN_TYPES[type]}`,
);
const EPISODE_VIEWS = episodeViewColumns("strftime('%Y-%m-%dT%H:%M:%fZ', 'now')");

/** All of this follows from the records, so it is never migrated. When it changes, it is made again. */
const DERIVED = [
  `CREATE TABLE episode_records (${EPISODE_COLUMNS}, PRIMARY KEY (started_at, episode_id, share_no, session_key)) WITHOUT ROWID`,
  "CREATE INDEX episodes_by_session ON episode_records (session_key, reach)",
  `CREATE INDEX tasks_by_session ON task_records (${FAMILY_SQL}, started_at)`,
  `CREATE VIEW episodes AS SELECT ${EPISODE_VIEWS.episodes} FROM episode_records WHERE share_no = 0`,
  `CREATE VIEW episode_shares AS SELECT ${EPISODE_VIEWS.episode_shares} FROM episode_records`,
  ...ROLLUP_SCHEMA.statements,
];
const DERIVED_DIGEST = digest(JSON.stringify([DERIVED, ROLLUP_SCHEMA.fills]), 16);

function remakeDerived(db: Database): void {
  const rollups = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB 'rollup_*'").pluck();
  // Format 2 had a cache of sums.
  for (const table of [...rollups.all(), "kept_sums"]) db.exec(`DROP TABLE IF EXISTS ${table}`);
  for (const statement of DERIVED)
    db.exec(`${statement.replace(/^CREATE (\w+) (\w+).*/s, "DROP $1 IF EXISTS $2")}; ${statement}`);
  new Deriver(db).rebuild();
  db.exec(`CREATE TABLE rollup_version AS SELECT '${DERIVED_DIGEST}' AS digest`);
}

function hasCurrentDerived(db: Database): boolean {
  const exists = db.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'rollup_version'").get();
  return Boolean(exists) && db.prepare("SELECT digest FROM rollup_version").pluck().get() === DERIVED_DIGEST;
}

/** Append only. `user_version` is the number that have been applied. */
const MIGRATIONS = [
  // Tables are clustered by time, so a report reads only its own range and needs no index.
  // SQLite parses a row up to the last column asked for, so the columns that reports use most come first.
  `
  CREATE TABLE task_records (
    started_at TEXT NOT NULL, task_id TEXT NOT NULL, outcome TEXT NOT NULL, provider TEXT, model TEXT, project TEXT,
    team TEXT, host TEXT, retries INTEGER, marker_retries INTEGER, native_retries INTEGER, lost_ms INTEGER,
    failed_ms INTEGER, wait_ms INTEGER, compaction_ms INTEGER, duration_ms INTEGER, cost_usd REAL, wasted_cost_usd REAL,
    estimated_cost_usd REAL, compaction_cost_usd REAL, unpriced_attempts INTEGER, calls INTEGER, attempts INTEGER,
    failed_attempts INTEGER, source TEXT NOT NULL, cancel_requested_at TEXT, cancel_confirmed_at TEXT,
    tools_interrupted TEXT, session_id TEXT, trace_id TEXT NOT NULL, span_id TEXT NOT NULL, parent_span_id TEXT,
    revision INTEGER NOT NULL,
    PRIMARY KEY (started_at, task_id), UNIQUE (task_id)
  ) WITHOUT ROWID;

  CREATE TABLE attempt_records (
    started_at TEXT NOT NULL, attempt_id TEXT NOT NULL, outcome TEXT NOT NULL, trigger TEXT NOT NULL,
    attempt_no INTEGER, retry_no INTEGER, provider TEXT, model TEXT, project TEXT, team TEXT, host TEXT,
    duration_ms INTEGER, wait_ms INTEGER, cost_usd REAL, estimated_cost_usd REAL, task_id TEXT NOT NULL, call_id TEXT,
    source TEXT NOT NULL, decision TEXT, rule_id TEXT, verdict TEXT, reason TEXT, failure_kind TEXT, stage TEXT,
    http_status INTEGER, error_code TEXT, pi_action TEXT, retry_after_ms INTEGER, fingerprint TEXT, cause_rule_id TEXT,
    cause_reason TEXT, cause_fingerprint TEXT, max_retries INTEGER, input_tokens INTEGER, output_tokens INTEGER,
    cache_read_tokens INTEGER, cache_write_tokens INTEGER, finish_reason TEXT, endpoint_host TEXT, pi_version TEXT,
    mode TEXT, session_id TEXT, attempt_key TEXT, task_started_at TEXT NOT NULL, trace_id TEXT NOT NULL,
    span_id TEXT NOT NULL, parent_span_id TEXT, repeats_span_id TEXT, revision INTEGER NOT NULL, error_text TEXT,
    PRIMARY KEY (started_at, attempt_id), UNIQUE (task_id, attempt_id)
  ) WITHOUT ROWID;
  CREATE INDEX attempts_by_key ON attempt_records (attempt_key);

  CREATE TABLE failure_records (
    started_at TEXT NOT NULL, failure_id TEXT NOT NULL, stage TEXT NOT NULL, failure_kind TEXT NOT NULL, name TEXT,
    provider TEXT, model TEXT, project TEXT, team TEXT, host TEXT, duration_ms INTEGER, task_id TEXT, attempt_id TEXT,
    tool_call_id TEXT, source TEXT NOT NULL, session_id TEXT, task_started_at TEXT, trace_id TEXT NOT NULL,
    span_id TEXT NOT NULL, parent_span_id TEXT, revision INTEGER NOT NULL,
    PRIMARY KEY (started_at, failure_id), UNIQUE (task_id, failure_id)
  ) WITHOUT ROWID;

  CREATE TABLE hidden_tasks (task_id TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE prunings (cut_off TEXT NOT NULL);
  CREATE TABLE bookmarks (file TEXT PRIMARY KEY, skipped_lines INTEGER NOT NULL, state TEXT NOT NULL) WITHOUT ROWID;

  CREATE VIEW tasks AS SELECT ${TASKS_V1} FROM task_records;
  CREATE VIEW attempts AS SELECT ${ATTEMPTS_V1} FROM attempt_records;
  CREATE VIEW failures AS
    SELECT ${FAILURES_V1} FROM failure_records
    UNION ALL SELECT ${FAILED_ATTEMPTS_V1} FROM attempt_records WHERE outcome = 'error';
  `,
  ...LATER_FORMATS.map(addFields),
];

function pendingMigrations(db: Database): string[] {
  // One statement, so that another process's migration cannot fall between the readings.
  const { version, application, objects } = db
    .prepare(
      `SELECT user_version AS version, application_id AS application, (SELECT count(*) FROM sqlite_schema) AS objects
       FROM pragma_user_version, pragma_application_id`,
    )
    .get() as Record<"version" | "application" | "objects", number>;
  if (objects > 0 && application !== APPLICATION_ID) throw new Error("it is some other program's database");
  if (version > MIGRATIONS.length) {
    throw new Error(`it has format ${version}, and this release knows up to ${MIGRATIONS.length}; upgrade pi-retrace`);
  }
  return MIGRATIONS.slice(version);
}

export const isCurrent = (db: Database): boolean => pendingMigrations(db).length === 0 && hasCurrentDerived(db);

/** One transaction, so a kill leaves the old format whole. Of two commands that start at once, the second finds it done. */
export function migrate(db: Database): void {
  if (isCurrent(db)) return;
  db.transaction(() => {
    if (isCurrent(db)) return;
    for (const migration of pendingMigrations(db)) db.exec(migration);
    remakeDerived(db);
    db.pragma(`application_id = ${APPLICATION_ID}`);
    db.pragma(`user_version = ${MIGRATIONS.length}`);
  }).immediate();
}
