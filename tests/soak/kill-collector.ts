import { spawn } from "node:child_process";
import { mkdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { isolatedEnvironment } from "../../collector/demo/agent-folder.ts";
import { eachTask } from "../support/history.ts";
import { asProtobuf, post } from "../support/otlp.ts";
import { CLI, startCollector, stop } from "../support/process.ts";

const SENDERS = 3;
const TASKS_PER_BATCH = 8;
/** This share of the kills falls into the collector's start, when it recovers from the kill before. */
const DURING_START = 0.1;

/** Like real senders, these repeat a batch until it is acknowledged, and never after: a repeat would hide a loss. */
class Senders {
  acknowledged = { attempts: new Set(), tasks: new Set() };
  #unanswered = [];
  #tasks = eachTask({ tasks: 1e7 });

  async sendUntilDown(url, onAcknowledged) {
    for (;;) {
      const batch = this.#unanswered.shift() ?? this.#newBatch();
      const answer = await post(url, batch.body).catch(() => undefined);
      if (answer?.status !== 200) return this.#unanswered.push(batch);
      this.#acknowledge(batch);
      onAcknowledged();
    }
  }

  /** After the last kill, so that the store should hold exactly what was acknowledged. */
  async finish(url) {
    for (const batch of this.#unanswered.splice(0)) {
      if ((await post(url, batch.body)).status !== 200) throw new Error("The last collector refused a batch.");
      this.#acknowledge(batch);
    }
  }

  #acknowledge({ entries }) {
    for (const { kind, record } of entries) this.acknowledged[kind]?.add(record.attempt_id ?? record.task_id);
  }

  #newBatch() {
    const entries = Array.from({ length: TASKS_PER_BATCH }, () => this.#tasks.next().value).flat();
    return { entries, body: asProtobuf(entries) };
  }
}

function audit(file, { attempts, tasks }) {
  const db = new Database(file, { readonly: true });
  const column = (sql) => db.prepare(sql).pluck().all();
  const compare = (acknowledged, stored) => ({
    lost: acknowledged.difference(new Set(stored)).size,
    extra: stored.length - acknowledged.intersection(new Set(stored)).size,
  });
  const ofAttempts = compare(attempts, column("SELECT attempt_id FROM attempts"));
  const ofTasks = compare(tasks, column("SELECT task_id FROM tasks WHERE outcome <> 'unfinished'"));
  const [miscounted] = column(`
    SELECT abs((SELECT count(*) FROM attempts WHERE outcome = 'error') - (SELECT sum(failed_attempts) FROM episodes))`);
  const [misrolled] = column(`
    SELECT count(*) FROM rollup_days WHERE NOT is_stale
    AND (SELECT count(*) FROM attempts WHERE started_at > day AND started_at < day || 'U')
      <> (SELECT total(attempts) FROM rollup_attempt_facts_1 WHERE started_at > day AND started_at < day || 'U')`);
  const damage = column("PRAGMA integrity_check").filter((line) => line !== "ok");
  db.close();
  return {
    "acknowledged spans lost": ofAttempts.lost + ofTasks.lost,
    "spans doubled": ofAttempts.extra + ofTasks.extra,
    "errors miscounted in episodes": miscounted,
    "days whose rollup is wrong": misrolled,
    "faults in SQLite's integrity check": damage.length,
  };
}

export async function killCollector({ folder, rounds, random }) {
  mkdirSync(folder);
  const [file, senders] = [`${folder}/team.db`, new Senders()];
  // Most of the soak's time goes into starting the collector.
  const env = { ...isolatedEnvironment(folder), NODE_COMPILE_CACHE: `${folder}/compile-cache` };
  const args = ["--db", file, "serve", "--port", "0"];
  let [startMs, duringStart] = [0, 0];

  for (const _ of rounds) {
    if (startMs > 0 && random.chance(DURING_START)) {
      const child = spawn(process.execPath, [CLI, ...args], { env, stdio: "ignore" });
      await sleep(startMs / 2 + random.below(startMs / 2));
      await stop(child, "SIGKILL");
      duringStart++;
      continue;
    }
    const spawnedAtMs = performance.now();
    const collector = await startCollector(env, args);
    startMs = performance.now() - spawnedAtMs;
    const underLoad = Promise.withResolvers();
    const sending = Promise.all(
      Array.from({ length: SENDERS }, () => senders.sendUntilDown(collector.url, underLoad.resolve)),
    );
    await Promise.race([underLoad.promise, sending.then(() => Promise.reject(new Error(collector.output())))]);
    await sleep(random.below(80));
    await collector.stop("SIGKILL");
    await sending;
  }

  const last = await startCollector(env, args);
  await senders.finish(last.url);
  await last.stop("SIGTERM");
  const { attempts, tasks } = senders.acknowledged;
  return {
    figures: { "of them during its start": duringStart, "attempts and tasks acknowledged": attempts.size + tasks.size },
    faults: audit(file, senders.acknowledged),
  };
}
