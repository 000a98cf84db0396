// The parameters that narrow a list to the rows that a figure counted. collector/reports/selection.ts gives them meaning.
import type { ComponentChildren, VNode } from "preact";
import { Chip } from "../components/controls.tsx";
import { triggerName } from "../components/triggers.tsx";
import type { Attempt, List } from "../data/rows.ts";
import { usePageData } from "../data/view.ts";
import { currentRoute, NO_LABELS } from "../routing/route.ts";
import { errorTitle } from "../text/errors.ts";
import { decisionName, fixName, rescuerName, waitName } from "../text/words.ts";

/** The URL has only the fingerprint, so the title comes from the latest such error, if need be from outside the range. */
function ErrorTitle({ fingerprint }: { fingerprint: string }): VNode {
  const { data: title } = usePageData("error title", async ({ get }) => {
    for (const scope of [{}, { ...NO_LABELS, since: null, until: null }]) {
      const [error] = (await get<List<Attempt>>("attempts", { ...scope, fingerprint, limit: 1 })).rows;
      if (error) return errorTitle(error, error.error_text);
    }
    return fingerprint;
  });
  return <>Error: {title ?? "…"}</>;
}

/** Each with the words of its chip. */
const SELECTORS: Record<string, (value: string) => ComponentChildren> = {
  outcome: (value) => `Task ${value}`,
  rescued_by: (value) => `Rescued by ${rescuerName(value)}`,
  no_answer: () => "No answer",
  waiting: () => "Waiting now",
  child: () => "Started by another task",
  recovery_spent: () => "Recovery spent money",
  by_failure: () => "Failed in this range",
  session: (value) => `Session ${value}`,
  result: (value) => (value === "error" ? "Failed attempt" : `Attempt ${value}`),
  gave_up: (value) => (value === "1" ? "Given up" : "Retry planned"),
  ended_call: () => "Last try of its call",
  call_recovered: () => "Call ended well",
  fingerprint: (value) => <ErrorTitle fingerprint={value} />,
  decision: decisionName,
  rule: (value) => `Rule ${value}`,
  trigger: (value) => `Trigger: ${triggerName(value)}`,
  fix: (value) => `Fix of ${fixName(value)}`,
  wait_reason: waitName,
  mode: (value) => `In ${value} mode`,
  attempt_no: (value) => `Attempt ${value} of its call`,
  min_attempt_no: (value) => `Attempt ${value} or later`,
  min_retry_no: (value) => `pi's retry ${value} or later`,
};

export const SELECTOR_NAMES = Object.keys(SELECTORS);

interface SelectionChipsProps {
  /** The selectors that narrow this list. The others are kept for the next list, and marked. */
  applying: string[];
  /** Those that the page has a menu for. */
  except: string[];
}

export function SelectionChips({ applying, except }: SelectionChipsProps): VNode[] {
  const { params } = currentRoute();
  return Object.entries(SELECTORS).flatMap(([param, words]) => {
    const value = params[param];
    return value === undefined || except.includes(param)
      ? []
      : [
          <Chip key={param} param={param} isIdle={!applying.includes(param)}>
            {words(value)}
          </Chip>,
        ];
  });
}
