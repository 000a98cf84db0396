import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Snippet } from "../../components/copy.tsx";
import { Figure } from "../../components/figures.tsx";
import { Nothing } from "../../components/layout.tsx";
import { Loaded } from "../../components/loaded.tsx";
import { Prose } from "../../components/prose.tsx";
import { rangeName } from "../../components/range-picker.tsx";
import type { Advice, BestAdvice, Report } from "../../data/rows.ts";
import { usePageData, useRangeParams } from "../../data/view.ts";
import { count, duration } from "../../text/format.ts";

/** An advice's text starts with a sentence that names the change. The rest is its evidence. */
function sentencesOf({ text }: Advice): [change: string, evidence: string] {
  const [change = "", ...evidence] = text.split(/\. /);
  return [change, evidence.join(". ")];
}

function Gain({ tasks_saved, tasks_possibly_saved, resumes_saved, extra_requests, extra_wait_ms }: Advice): VNode {
  return (
    <dl class="figures narrow">
      <Figure name="Tasks saved" value={count(tasks_saved)}>
        {tasks_possibly_saved > 0 && `and perhaps ${count(tasks_possibly_saved)} more`}
      </Figure>
      <Figure name="Resumes saved" value={count(resumes_saved)} />
      <Figure name={extra_requests < 0 ? "Requests saved" : "Extra requests"} value={count(Math.abs(extra_requests))}>
        {extra_wait_ms > 0 && `waits of ${duration(extra_wait_ms)}`}
      </Figure>
    </dl>
  );
}

function Change({ advice, isBest }: { advice: Advice; isBest?: boolean }): VNode {
  const [change, evidence] = sentencesOf(advice);
  const savesTasks = advice.tasks_saved + advice.tasks_possibly_saved > 0;
  return (
    <>
      <h3 class={isBest ? "lead" : undefined}>{change}</h3>
      {isBest && savesTasks && <Gain {...advice} />}
      <p class="footnote">
        <Prose text={evidence} />
      </p>
      {advice.command && <Snippet text={advice.command} />}
    </>
  );
}

/** Replays far more episodes than the best change does, so it is only loaded when asked for. */
function AllChanges(): VNode {
  const loading = usePageData("all changes", ({ get }) => get<Report<Advice>>("reports/advice"));
  return (
    <Loaded from={loading} size="line">
      {({ rows, caveat }) => (
        <>
          {rows.map((advice) => (
            <div class="stack" key={advice.text}>
              <Change advice={advice} />
            </div>
          ))}
          {caveat && <p class="footnote">{caveat}</p>}
        </>
      )}
    </Loaded>
  );
}

/** Says which range that holds for, since another may have been far worse. */
function NothingToChange(): VNode {
  return <Nothing>{rangeName(useRangeParams())}: no task was lost, so this range shows nothing to change.</Nothing>;
}

export function BestChange({ advice }: BestAdvice): VNode {
  const [open, setOpen] = useState(false);
  if (!advice) return <NothingToChange />;
  if (!("setting" in advice)) {
    return (
      <p>
        <Prose text={advice.text} />
      </p>
    );
  }
  return (
    <>
      <Change advice={advice} isBest />
      <details class="other-changes" onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>Every change that would have helped</summary>
        {open && <AllChanges />}
      </details>
    </>
  );
}
