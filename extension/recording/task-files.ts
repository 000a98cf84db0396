// Small files in which a task tells other pi processes on this machine what they cannot get from the store: a session
// that is resumed, that its task was killed in a wait; and a parent, what its children are doing and have spent.
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { isObject, tryParseJson, unlessMissing } from "../../core/common/errors.ts";
import { replaceFile } from "../../core/common/files.ts";
import { digest } from "../../core/common/hash.ts";
import { DAY_MS } from "../../core/common/time.ts";
import { pathsIn } from "../../core/config/paths.ts";
import type { TimeRange } from "../../core/recording/nearby-sessions.ts";
import { makeRecord, type Task } from "../../core/recording/records.ts";

/** Nobody came for a file that has not changed for this long. */
const KEPT_FOR_MS = 30 * DAY_MS;

export interface TaskFile {
  /** The latest status of a task that waits, or the end of a child. */
  task: Task;
  /** Of the task's own span, whereas a status is a span below that. */
  spanId: string;
  parentSpanId: string | null;
  /** At a child's end: when it or its own children were blocked, and what they spent in all. */
  blocked?: TimeRange[];
  costUsd?: number;
}

const tagOf = (id: string | null): string => digest(id ?? "", 16);
const nameOf = ({ session_id, parent_task_id, task_id }: Task): string =>
  `${tagOf(session_id)}-${tagOf(parent_task_id)}-${tagOf(task_id)}.json`;

export class TaskFiles {
  readonly #folder: string;
  #swept = false;

  constructor(agentFolder: string) {
    this.#folder = join(pathsIn(agentFolder).data, "tasks");
  }

  post(file: TaskFile): void {
    this.#tolerating(() => {
      replaceFile(join(this.#folder, nameOf(file.task)), JSON.stringify(file));
      if (!this.#swept) this.#sweep();
    });
  }

  remove(task: Task): void {
    this.#tolerating(() => rmSync(join(this.#folder, nameOf(task)), { force: true }));
  }

  /** The tasks of the session, or the children of the task, that has this id. */
  of(id: string): TaskFile[] {
    const names = this.#tolerating(() => readdirSync(this.#folder)) ?? [];
    const tag = `${tagOf(id)}-`;
    return names.filter((name) => name.includes(tag) && name.endsWith(".json")).flatMap((name) => this.#read(name));
  }

  #read(name: string): TaskFile[] {
    const file = tryParseJson(this.#tolerating(() => readFileSync(join(this.#folder, name), "utf8")) ?? "");
    if (!isObject(file) || !isObject(file.task)) return [];
    // Another release may have written it, with fewer fields.
    return [{ ...(file as unknown as TaskFile), task: makeRecord("tasks", file.task) }];
  }

  #sweep(): void {
    this.#swept = true;
    for (const path of readdirSync(this.#folder).map((name) => join(this.#folder, name))) {
      unlessMissing(() => Date.now() - statSync(path).mtimeMs > KEPT_FOR_MS && rmSync(path));
    }
  }

  /** The journal lies beside this folder, and already warns of a disk that cannot be used. */
  #tolerating<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch {
      return undefined;
    }
  }
}
