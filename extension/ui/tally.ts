import { formatDuration, formatMoney } from "../../core/common/figures.ts";
import { plural } from "../../core/common/text.ts";
import type { Task, Trigger } from "../../core/recording/records.ts";

const RETRIES: Record<Exclude<Trigger, "initial">, string> = {
  marker: "by marker",
  native: "native",
  recovery: "by recovery",
  fallback: "on a fallback",
  fix: "with a fix",
  compaction: "after a compaction",
  provider: "by pi's HTTP layer",
  extension: "by another extension",
};

const countOne = (counts: Map<string, number>, name: string): unknown => counts.set(name, (counts.get(name) ?? 0) + 1);

/** This session's running totals, for `/retries`. */
export class SessionTally {
  readonly #outcomes = new Map<string, number>();
  readonly #triggers = new Map<string, number>();
  readonly #sums = { tasks: 0, attempts: 0, failedAttempts: 0, retries: 0, blockedMs: 0, recoveryUsd: 0 };
  #lastAttemptId?: string;

  /** An attempt's record may be written again with more known of it, and counts once. */
  addAttempt({ attempt_id, trigger }: { attempt_id: string; trigger: string }): void {
    if (attempt_id !== this.#lastAttemptId) countOne(this.#triggers, trigger);
    this.#lastAttemptId = attempt_id;
  }

  /** `blockedMs` includes the time in which the task's children were blocked. */
  add(task: Task, blockedMs: number): void {
    const sums = this.#sums;
    countOne(this.#outcomes, task.outcome);
    sums.tasks++;
    sums.attempts += task.attempts;
    sums.failedAttempts += task.failed_attempts;
    sums.retries += task.retries;
    sums.blockedMs += blockedMs;
    sums.recoveryUsd += task.recovery_cost_usd ?? 0;
  }

  describe(): string {
    const { tasks, attempts, failedAttempts, retries, blockedMs, recoveryUsd } = this.#sums;
    if (tasks === 0) return "No task has finished in this session yet. /retries report covers all sessions.";
    const outcomes = [...this.#outcomes].map(([outcome, count]) => `${count} ${outcome}`).join(", ");
    const kinds = Object.entries(RETRIES).flatMap(([trigger, words]) => {
      const count = this.#triggers.get(trigger) ?? 0;
      return count > 0 || trigger === "marker" || trigger === "native" ? `${count} ${words}` : [];
    });
    return [
      `This session: ${plural(tasks, "task")} (${outcomes})`,
      `${plural(attempts, "attempt")}, ${failedAttempts} failed`,
      `${plural(retries, "retry", "retries")}: ${kinds.join(", ")}`,
      `Time lost: ${formatDuration(blockedMs)}`,
      ...(recoveryUsd > 0 ? [`Recovery spent: ${formatMoney(recoveryUsd)}`] : []),
    ].join("\n");
  }
}
