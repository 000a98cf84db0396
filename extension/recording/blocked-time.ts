import { startOf } from "../../core/common/time.ts";
import { episodesOf, isDelayStage } from "../../core/recording/episodes.ts";
import type { TimeRange } from "../../core/recording/nearby-sessions.ts";
import type { Attempt, Entry, Failure, Task } from "../../core/recording/records.ts";

/** Keeps those records of a running task that its episodes are made of. */
export class BlockedTime {
  readonly #attempts = new Map<string, Attempt>();
  readonly #failures: Failure[] = [];
  #blocked = false;

  add({ kind, record }: Entry): void {
    if (kind === "failures" && isDelayStage(record.stage)) {
      this.#failures.push(record);
      this.#blocked = true;
    } else if (kind === "attempts" && (this.#blocked || record.outcome !== "ok")) {
      this.#attempts.set(record.attempt_id, record);
      this.#blocked = record.outcome !== "ok";
    }
  }

  rangesOf(task: Task): TimeRange[] {
    const episodes = episodesOf([{ ...task, attempts: [...this.#attempts.values()], failures: this.#failures }]);
    return episodes.map(({ firstError, untilMs }) => [startOf(firstError), untilMs]);
  }
}
