import type { VNode } from "preact";
import { useContext } from "preact/hooks";
import { StoreStatus, usePageData, useRangeParams } from "../data/view.ts";
import { currentRoute, go, LABELS, linkHere, NO_LABELS } from "../routing/route.ts";
import { day } from "../text/dates.ts";
import { capitalised } from "../text/format.ts";
import { pinned } from "../time/range.ts";
import { Chip, Choice, Dropdown, type Options } from "./controls.tsx";
import { CopyButton } from "./copy.tsx";
import { RangePicker, tryRange } from "./range-picker.tsx";

function LabelChoices(): VNode {
  const { data } = usePageData("labels", ({ get }) => get<Record<string, string[]>>("labels", NO_LABELS));
  const optionsOf = (label: string): Options => [
    ["", "All"],
    ...(data?.[label] ?? []).toSorted().map((value): Options[number] => [value, value]),
  ];
  return (
    <div class="label-choices">
      {LABELS.map((label) => (
        <Choice key={label} name={capitalised(label)} param={label} options={optionsOf(label)} />
      ))}
    </div>
  );
}

export function LabelChips(): VNode[] {
  const { params } = currentRoute();
  return LABELS.filter((label) => params[label]).map((label) => (
    <Chip key={label} param={label}>
      {capitalised(label)}: {params[label]}
    </Chip>
  ));
}

/** The controls that every page shares. `canCompare` is for those with figures to set against the period before. */
export function Scope({ canCompare }: { canCompare?: boolean }): VNode {
  const { params } = currentRoute();
  const rangeParams = useRangeParams();
  const range = tryRange(rangeParams);
  const { newest_past_at } = useContext(StoreStatus);
  const isOldData = params.until === undefined && rangeParams.until !== undefined;

  function linkWithDates(): string {
    const dates = range && pinned(rangeParams, Date.now());
    return new URL(linkHere({ ...dates, offset: params.offset }), location.href).href;
  }

  return (
    <>
      <search class="scope" aria-label="Time range and filters">
        <LabelChips />
        <Dropdown label="Filter">{() => <LabelChoices />}</Dropdown>
        <RangePicker />
        {canCompare && range?.sinceMs !== undefined && (
          <label class="toggle">
            <input
              type="checkbox"
              checked={params.compare !== "off"}
              onChange={(event) => go(linkHere({ compare: event.currentTarget.checked ? null : "off" }))}
            />
            Compare
          </label>
        )}
        <CopyButton name="Copy link" text={linkWithDates} />
      </search>
      {isOldData && newest_past_at && (
        <p class="notice">Nothing was recorded after {day(newest_past_at)}, so this is the last week with data.</p>
      )}
    </>
  );
}
