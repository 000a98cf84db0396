// The words for what the recovery machine has to tell.
import { formatDuration, formatMoney } from "../../core/common/figures.ts";
import { plural } from "../../core/common/text.ts";
import type { Notice } from "../../core/policy/events.ts";
import { clockTime, describeCause, QUIET_WAIT_MS } from "./words.ts";

type Skip = Extract<Notice, { about: "skip" }>;

const WHY_SKIPPED: Record<Skip["obstacle"], string> = {
  no_credential: "pi has no such model, or no credential for it. Check fallbackModels against pi --list-models.",
  too_small: "the conversation does not fit its context window.",
  no_vision: "the conversation has an image, which it cannot read.",
  cooling_down: "it shares, or has lately had, a fault that needs a person, such as an empty balance.",
};

interface Reader {
  hasUI: boolean;
  recoveryIsOn: boolean;
}

export interface WordedNotice {
  text: string;
  level: "info" | "warning";
}

const info = (text: string): WordedNotice => ({ text, level: "info" });
const warning = (text: string): WordedNotice => ({ text, level: "warning" });

/** Undefined if it is not worth the reader's attention. */
export function describeNotice(notice: Notice, nowMs: number, reader: Reader): WordedNotice | undefined {
  switch (notice.about) {
    case "switch": {
      const { to, from, own, cause, backAtMs } = notice;
      const when = backAtMs > nowMs ? `after ${clockTime(backAtMs, nowMs)}` : "as soon as it can";
      return warning(`Switched to ${to}, after ${describeCause(cause)} on ${from}. It returns to ${own} ${when}.`);
    }
    case "return":
      return info(`Back on ${notice.to}, from the fallback ${notice.from}.`);
    case "stay":
      return info(`Staying on ${notice.fallback}: the conversation has outgrown ${notice.own}. /compact makes room.`);
    case "skip":
      return warning(`${notice.model} cannot be a fallback: ${WHY_SKIPPED[notice.obstacle]}`);
    case "budget":
      return warning(
        `Recovery has spent ${formatMoney(notice.spentUsd)} of its ${formatMoney(notice.budgetUsd)} for this task (recoveryBudgetUsd), so the task goes on without paid fallbacks.`,
      );
    case "recovery": {
      const { model, afterMs, failures, carriedOn, longestHintMs } = notice;
      // A wait that was announced on stderr needs an ending there. pi's UI shows the end of its own retries.
      const announced = !reader.hasUI && longestHintMs >= (reader.recoveryIsOn ? 1 : QUIET_WAIT_MS);
      if (!carriedOn && !announced) return undefined;
      return info(`Recovered on ${model}, after ${formatDuration(afterMs)} and ${plural(failures, "failed attempt")}.`);
    }
  }
}
