import type { Clock } from "../../core/common/clock.ts";
import type { Config } from "../../core/config/load.ts";
import type { LimitTracker } from "../../core/limits/tracker.ts";
import type { PiRetrySettings } from "../../core/policy/pi-retry-settings.ts";
import type { Entry } from "../../core/recording/records.ts";
import type { Conversation } from "./conversation.ts";
import type { ErrorReader } from "./error-reader.ts";
import type { OtherCosts } from "./other-costs.ts";
import type { TaskFiles } from "./task-files.ts";

/** What recording needs of the session that it records. */
export interface Surroundings {
  readonly clock: Clock;
  readonly host: { version: string; agentFolder: string };
  /** The rules and settings as last read. */
  config(): Config;
  /** Reads the files again if they have changed. That costs a look at the disk, so it is done only for an error. */
  reloadConfig(): Config;
  retrySettings(): PiRetrySettings;
  write(entry: Entry): void;
  warn(text: string): void;
  /** Adds a custom entry to the session file. It never enters the model's context. */
  noteInSession(type: string, data?: object): void;
  /** Runs work that starts outside any event handler, and keeps a fault in it from reaching pi. */
  guarded(work: () => void): void;
}

/** What the tasks of one session share. */
export interface SessionParts {
  readonly around: Surroundings;
  readonly conversation: Conversation;
  readonly errors: ErrorReader;
  readonly limits: LimitTracker;
  readonly otherCosts: OtherCosts;
  readonly files: TaskFiles;
}
