// Which settings a task is replayed from.
import { hostname } from "node:os";
import * as v from "valibot";
import { endOf } from "../../../core/common/time.ts";
import { defaultSettings, settingsFileSchema } from "../../../core/config/settings.ts";
import type { PolicySettings } from "../../../core/policy/step.ts";
import type { Task } from "../../../core/recording/records.ts";
import type { Evidence } from "./evidence.ts";

export type SentTask = Pick<Task, "task_id" | "started_at" | "duration_ms" | "host" | "settings" | "retry_at">;

export interface Sender {
  /** Null if the task ran on this machine. */
  host: string | null;
  /** What the task ran under, if it was recorded. */
  had?: Partial<PolicySettings>;
  /** What has been set here since. It counts so that advice which has been followed is not given again. */
  chosen: Partial<PolicySettings>;
}

const amount = v.optional(v.pipe(v.number(), v.minValue(0)));
const RECORDED = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    ...v.omit(settingsFileSchema, ["rules"]).entries,
    retry: v.optional(
      v.object({
        enabled: v.optional(v.boolean()),
        maxRetries: amount,
        baseDelayMs: amount,
        maxAgentDelayMs: amount,
        provider: v.optional(v.object({ maxRetries: amount })),
      }),
    ),
  }),
);

/** Each task's sender, by the task's id. `chosen` is what the reader has set, without the settings left at their defaults. */
export function sendersOf(tasks: SentTask[], chosen: Partial<PolicySettings>): Map<string, Sender> {
  const recorded = new Map(
    [...new Set(tasks.map(({ settings }) => settings))].map((json) => {
      const read = v.safeParse(RECORDED, json);
      return [json, read.success ? read.output : undefined];
    }),
  );
  const [here, onOneMachine] = [hostname(), new Set(tasks.flatMap(({ host }) => host ?? [])).size <= 1];
  return new Map(
    tasks.map((task) => {
      const { task_id, host, settings, retry_at } = task;
      const known = recorded.get(settings);
      // A task that its deadline kept from waiting could not have waited under any other setting.
      const had = known && { ...known, deadlineAtMs: retry_at === null ? undefined : endOf(task) };
      // Session files name no machine. Older records of one machine alone are taken to be the reader's, renamed or moved.
      const isOwn = host === null || host === here || (onOneMachine && !had);
      return [task_id, isOwn ? { host: null, had, chosen } : { host, had, chosen: {} }];
    }),
  );
}

const DEFAULTS = defaultSettings({});

export function settingsOf({ had, chosen }: Sender, inferred?: Evidence["inferred"]): PolicySettings {
  const then = had ?? inferred;
  return { ...DEFAULTS, ...then, ...chosen, retry: { ...then?.retry, ...chosen.retry } };
}
