import { existsSync } from "node:fs";
import { dirname } from "node:path";
import {
  type NearbySession,
  NearbySessions,
  type PaidTool,
  sessionsFolderOf,
  type TimeRange,
} from "../../../core/recording/nearby-sessions.ts";
import type { ImportedParent } from "./task-identity.ts";

export interface Child {
  path: string;
  parent: ImportedParent;
}

/** One import lists each folder once. */
const listings = new WeakMap<object, Map<string, NearbySessions>>();

/** Finds the files of the subagents that one session started. */
export class ChildFinder {
  readonly #path?: string;
  readonly #run: object;
  #ownFolder?: string | null;

  /** `path` is the session's file, if it has one. `run` is anything that lasts as long as the import. */
  constructor(path: string | undefined, run: object) {
    this.#path = path;
    this.#run = run;
  }

  /** Those whose cost the tool reported. */
  paidBy(tool: PaidTool, taken: readonly string[]): string[] {
    const isTaken = ({ path }: NearbySession): boolean => path === this.#path || taken.includes(path);
    return this.#nearby()?.paidBy(tool, isTaken).map(pathOf) ?? [];
  }

  /** Those that our extension named. */
  withIds(sessionIds: readonly string[]): string[] {
    const sessions = this.#nearby()?.all() ?? [];
    return sessions
      .filter(({ id, path }) => path !== this.#path && sessionIds.some((named) => named === id))
      .map(pathOf);
  }

  /** oh-my-pi keeps them in a folder that is named after the parent's file. */
  inOwnFolder([fromMs, untilMs]: TimeRange): string[] {
    if (this.#ownFolder === undefined) {
      const folder = this.#path?.replace(/\.jsonl$/, "");
      this.#ownFolder = folder && folder !== this.#path && existsSync(folder) ? folder : null;
    }
    if (!this.#ownFolder) return [];
    return this.#below(this.#ownFolder)
      .all()
      .filter(
        ({ path, startedAtMs }) => dirname(path) === this.#ownFolder && fromMs <= startedAtMs && startedAtMs <= untilMs,
      )
      .map(pathOf);
  }

  #nearby(): NearbySessions | undefined {
    return this.#path ? this.#below(sessionsFolderOf(this.#path)) : undefined;
  }

  #below(folder: string): NearbySessions {
    const folders = listings.get(this.#run) ?? new Map<string, NearbySessions>();
    const sessions = folders.get(folder) ?? new NearbySessions(folder);
    listings.set(this.#run, folders.set(folder, sessions));
    return sessions;
  }
}

const pathOf = ({ path }: NearbySession): string => path;
