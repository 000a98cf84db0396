// Why an attempt was made. The store and the CLI have one word for each cause, which the pages put in plainer words.
import type { VNode } from "preact";
import type { Attempt } from "../data/rows.ts";
import type { Options } from "./controls.tsx";
import { Badge } from "./figures.tsx";

const TRIGGERS = new Map<string, { name: string; sign?: string; meaning: string }>([
  ["initial", { name: "first try", meaning: "The first request of a call." }],
  ["native", { name: "pi's retry", sign: "↻", meaning: "pi retried by itself, as it would without pi-retrace." }],
  [
    "marker",
    {
      name: "rule's retry",
      sign: "§",
      meaning: "pi would have stopped. A rule marked the error, so that pi retried it.",
    },
  ],
  ["provider", { name: "HTTP resend", meaning: "The provider's client library sent the request again." }],
  ["compaction", { name: "after compaction", meaning: "pi compacted a full context, and tried again." }],
  ["recovery", { name: "recovery", sign: "»", meaning: "pi-retrace waited, and tried the same model again." }],
  ["fallback", { name: "fallback", sign: "→", meaning: "pi-retrace switched to another model." }],
  ["fix", { name: "fix", sign: "±", meaning: "pi-retrace changed the part of the request that was refused." }],
  ["extension", { name: "another extension", meaning: "Another pi extension carried the task on." }],
]);

export const TRIGGER_OPTIONS: Options = [...TRIGGERS].map(([trigger, { name }]) => [trigger, name]);

export const triggerName = (trigger: string): string => TRIGGERS.get(trigger)?.name ?? trigger;

export const triggerMeaning = (trigger: string): string | undefined => TRIGGERS.get(trigger)?.meaning;

export function TriggerBadge({ of }: { of: string }): VNode {
  return (
    <Badge of={of} sign={TRIGGERS.get(of)?.sign}>
      {triggerName(of)}
    </Badge>
  );
}

/** Explains the kinds of retry among these attempts. */
export function TriggerLegend({ attempts }: { attempts: Pick<Attempt, "trigger">[] }): VNode | null {
  const present = new Set<string>(attempts.map(({ trigger }) => trigger));
  const shown = [...TRIGGERS].filter(([trigger]) => trigger !== "initial" && present.has(trigger));
  if (shown.length === 0) return null;
  return (
    <dl class="trigger-legend footnote">
      {shown.map(([trigger, { name, meaning }]) => (
        <div key={trigger}>
          <dt>
            <TriggerBadge of={trigger} />
          </dt>
          <dd>
            {meaning} {name !== trigger && `Reports call it "${trigger}".`}
          </dd>
        </div>
      ))}
    </dl>
  );
}
