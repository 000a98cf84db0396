// Where every pi with one agent folder posts the waits that it was given. Each wait is a small file that is replaced
// whole, so nobody holds a lock, and a pi that dies leaves nothing but a wait that runs out.
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { codeOf, tryParseJson, unlessMissing } from "../../core/common/errors.ts";
import { OWNER_ONLY, replaceFile } from "../../core/common/files.ts";
import { digest } from "../../core/common/hash.ts";
import { HOUR_MS } from "../../core/common/time.ts";
import { isCurrent, merged, type SharedWait } from "../../core/policy/shared-wait.ts";
import { causeSchema } from "./saved-state.ts";

const SWEPT_AFTER_MS = HOUR_MS;

const time = v.pipe(v.number(), v.finite());
const postedWait = v.object({ cause: causeSchema, sentAtMs: time, sinceMs: time, untilMs: time, turnAtMs: time });

export interface WaitKey {
  endpoint: string;
  credential: string;
  /** Absent if the limit covers every model. */
  model?: string;
}

const endpointPrefix = (endpoint: string): string => `${digest(endpoint, 16)}-`;

export class WaitBoard {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  post(key: WaitKey, wait: SharedWait): void {
    this.#sweep(wait.sinceMs);
    const file = this.#fileOf(key);
    replaceFile(file, JSON.stringify(merged(this.#read(file, wait.sinceMs), wait)));
  }

  /** Asked before `find`, since fetching a credential can mean running a command. */
  hasAnyFor(endpoint: string): boolean {
    const prefix = endpointPrefix(endpoint);
    return this.#names().some((name) => name.startsWith(prefix) && name.endsWith(".json"));
  }

  find(key: WaitKey, nowMs: number): SharedWait | undefined {
    return this.#latest(key, nowMs)?.wait;
  }

  /** Takes the turn that follows the one at `afterMs`. Of all processes that ask for it, one gets true. */
  claim(key: WaitKey, afterMs: number, nowMs: number): boolean {
    const posted = this.#latest(key, nowMs);
    if (!posted) return true;
    if (posted.wait.turnAtMs !== afterMs) return false;
    const won = createdNew(`${posted.file}.${afterMs}`);
    // The losers write it too, so that a winner who dies here holds nobody up.
    replaceFile(posted.file, JSON.stringify({ ...posted.wait, turnAtMs: Math.max(nowMs, afterMs + 1) }));
    return won;
  }

  withdraw(key: WaitKey): void {
    for (const file of this.#filesOf(key)) rmSync(file, { force: true });
  }

  /** The later of the waits on this model and on the whole credential. */
  #latest(key: WaitKey, nowMs: number): { file: string; wait: SharedWait } | undefined {
    return this.#filesOf(key)
      .flatMap((file) => {
        const wait = this.#read(file, nowMs);
        return wait ? [{ file, wait }] : [];
      })
      .sort((a, b) => b.wait.untilMs - a.wait.untilMs)[0];
  }

  #filesOf(key: WaitKey): string[] {
    return [this.#fileOf(key), this.#fileOf({ ...key, model: undefined })];
  }

  #fileOf({ endpoint, credential, model }: WaitKey): string {
    return join(this.#folder, `${endpointPrefix(endpoint)}${digest(JSON.stringify([credential, model]), 32)}.json`);
  }

  #names(): string[] {
    return unlessMissing(() => readdirSync(this.#folder)) ?? [];
  }

  #read(file: string, nowMs: number): SharedWait | undefined {
    // This runs for every request, and as a rule finds nothing. An exception would cost more than all the rest.
    if (!existsSync(file)) return undefined;
    const text = unlessMissing(() => readFileSync(file, "utf8"));
    const { success, output } = v.safeParse(postedWait, tryParseJson(text ?? ""));
    return success && isCurrent(output, nowMs) ? output : undefined;
  }

  #sweep(nowMs: number): void {
    for (const name of this.#names()) {
      const file = join(this.#folder, name);
      const changedAtMs = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? nowMs;
      if (nowMs - changedAtMs > SWEPT_AFTER_MS) rmSync(file, { force: true });
    }
  }
}

function createdNew(file: string): boolean {
  try {
    writeFileSync(file, "", { flag: "wx", mode: OWNER_ONLY });
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  }
}
