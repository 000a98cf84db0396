// Some extensions put a subagent's cost on the tool's result, though the subagent has a session file of its own, which
// an import counts as well. Nothing in either file names the other, so the child is known by its time and its cost.
import { readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isObject, tryParseJson } from "../common/errors.ts";
import { readLines } from "../common/files.ts";
import { sum } from "../common/lists.ts";
import { otherCostOf, reportedCost } from "./cost.ts";
import type { Reply } from "./messages.ts";

/** oh-my-pi writes a title before the header. */
const HEADER_WITHIN_LINES = 2;
/** Every choice of this many sessions is tried. */
const MAX_CANDIDATES = 12;
const SAME_COST_WITHIN = 1e-6;

export type TimeRange = [fromMs: number, untilMs: number];

/** A tool call whose result reports a cost. */
export interface PaidTool {
  ran: TimeRange;
  costUsd: number;
}

export interface NearbySession {
  path: string;
  id: unknown;
  startedAtMs: number;
}

/** Whoever imports these files reports those that cannot be read. */
function orNothing<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}

function* entriesIn(path: string): Generator<Record<string, unknown>> {
  for (const { text = "" } of readLines(path)) {
    const json = tryParseJson(text);
    if (isObject(json)) yield json;
  }
}

function sessionIn(path: string): NearbySession[] {
  let entries = 0;
  for (const { type, id, timestamp } of entriesIn(path)) {
    if (type === "session") return [{ path, id, startedAtMs: Date.parse(String(timestamp)) }];
    if (++entries >= HEADER_WITHIN_LINES) break;
  }
  return [];
}

/** A subagent's report may or may not include what pi spent beside its replies. A fork's copied entries are left out. */
function costsOf({ path, startedAtMs }: NearbySession): number[] {
  let [repliesUsd, othersUsd] = [0, 0];
  for (const entry of entriesIn(path)) {
    if (Date.parse(String(entry.timestamp)) < startedAtMs) continue;
    const message = entry.message as (Reply & { role: string }) | undefined;
    if (message?.role === "assistant") repliesUsd += reportedCost(message.usage) ?? 0;
    else othersUsd += otherCostOf({ ...entry, type: String(entry.type) }) ?? 0;
  }
  return [...new Set([repliesUsd, repliesUsd + othersUsd])].filter((usd) => usd > 0);
}

type Candidate = { session: NearbySession; costsUsd: number[] };

function choiceCosting(costUsd: number, toleranceUsd: number, candidates: Candidate[]): NearbySession[] | undefined {
  if (Math.abs(costUsd) <= toleranceUsd) return [];
  const [first, ...rest] = candidates;
  if (!first || costUsd < 0 || sum(candidates, ({ costsUsd }) => costsUsd.at(-1) ?? 0) < costUsd - toleranceUsd) {
    return undefined;
  }
  for (const usd of first.costsUsd) {
    const others = choiceCosting(costUsd - usd, toleranceUsd, rest);
    if (others) return [first.session, ...others];
  }
  return choiceCosting(costUsd, toleranceUsd, rest);
}

/** The folder of all sessions that a file lies in, or else its own. A child may have run in another project. */
export function sessionsFolderOf(file: string): string {
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    if (basename(folder) === "sessions") return folder;
  }
  return dirname(file);
}

/** The sessions below one folder. Their headers are read when they are first needed, which is seldom. */
export class NearbySessions {
  readonly #folder: string;
  readonly #changedSinceMs: number;
  #sessions?: NearbySession[];

  constructor(folder: string, changedSinceMs = 0) {
    this.#folder = folder;
    this.#changedSinceMs = changedSinceMs;
  }

  all(): NearbySession[] {
    const isRecent = (path: string): boolean => statSync(path).mtimeMs >= this.#changedSinceMs;
    this.#sessions ??= orNothing(() => readdirSync(this.#folder, { recursive: true, encoding: "utf8" }))
      .filter((name) => name.endsWith(".jsonl"))
      .map((name) => join(this.#folder, name))
      .flatMap((path) => orNothing(() => (isRecent(path) ? sessionIn(path) : [])));
    return this.#sessions;
  }

  /** The sessions that began while the tool ran and together cost what it reported; none if there are no such. */
  paidBy({ ran: [fromMs, untilMs], costUsd }: PaidTool, isTaken: (session: NearbySession) => boolean): NearbySession[] {
    const candidates = this.all()
      .filter((session) => fromMs <= session.startedAtMs && session.startedAtMs <= untilMs && !isTaken(session))
      .map((session) => ({ session, costsUsd: orNothing(() => costsOf(session)) }));
    const toleranceUsd = costUsd * SAME_COST_WITHIN;
    // Of very many, only all together are tried.
    const totalUsd = sum(candidates, ({ costsUsd }) => costsUsd[0] ?? 0);
    if (Math.abs(totalUsd - costUsd) <= toleranceUsd) return candidates.map(({ session }) => session);
    return choiceCosting(costUsd, toleranceUsd, candidates.slice(0, MAX_CANDIDATES)) ?? [];
  }
}
