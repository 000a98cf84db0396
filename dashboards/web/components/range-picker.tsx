import type { TargetedSubmitEvent, VNode } from "preact";
import { useState } from "preact/hooks";
import { useRangeParams } from "../data/view.ts";
import { go, linkHere } from "../routing/route.ts";
import { rangeText, timeZone } from "../text/dates.ts";
import { dayStart, localFields } from "../time/calendar.ts";
import {
  calendarRanges,
  exactly,
  parseRange,
  type Range,
  type RangeParams,
  ROLLING_RANGES,
  rangeToCompare,
} from "../time/range.ts";
import { Dropdown } from "./controls.tsx";

/** Nothing, if the URL's range is not one. The page then says what is wrong with it. */
export function tryRange(params: RangeParams): Range | undefined {
  try {
    // A link whose period to compare with is damaged has no usable range either.
    rangeToCompare(params, Date.now());
    return parseRange(params, Date.now());
  } catch {
    return undefined;
  }
}

export function rangeName(params: RangeParams): string | undefined {
  const range = tryRange(params);
  const rollingName = params.until === undefined ? ROLLING_RANGES.get(params.since ?? "") : undefined;
  return rollingName ?? (range && rangeText(range));
}

function Edge({ name, ms }: { name: "From" | "To"; ms: number | undefined }): VNode {
  // A range that ends at midnight reads as "to the day before", with no time.
  const isMidnight = ms !== undefined && ms === dayStart(ms);
  const fields = ms === undefined ? undefined : localFields(isMidnight && name === "To" ? ms - 1 : ms);
  return (
    <div class="edge">
      <span aria-hidden="true">{name}</span>
      <input
        type="date"
        name={`${name} date`}
        aria-label={`${name} date`}
        max="9999-12-31"
        defaultValue={fields?.date}
      />
      <input
        type="time"
        name={`${name} time`}
        aria-label={`${name} time`}
        defaultValue={isMidnight ? "" : fields?.time}
      />
    </div>
  );
}

function readEdge(fields: FormData, name: string): string | undefined {
  const [date, time] = [fields.get(`${name} date`), fields.get(`${name} time`)];
  if (time && !date) throw new Error(`${name} has a time, so it needs a date too.`);
  return date ? [date, time].filter(Boolean).join("T") : undefined;
}

function CustomRange({ range, onChoose }: { range: Range | undefined; onChoose(): void }): VNode {
  const [problem, setProblem] = useState("");

  function apply(event: TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const fields = new FormData(event.currentTarget);
    try {
      const typed = { since: readEdge(fields, "From"), until: readEdge(fields, "To") };
      go(linkHere({ ...exactly(parseRange(typed, Date.now())) }));
      onChoose();
    } catch (error) {
      setProblem((error as Error).message);
    }
  }

  return (
    <form class="custom-range" onSubmit={apply}>
      <Edge name="From" ms={range?.sinceMs} />
      <Edge name="To" ms={range?.untilMs} />
      {problem && (
        <p class="wrong" role="alert">
          {problem}
        </p>
      )}
      <p class="apply">
        <span class="muted">Times are in {timeZone()}. An empty date leaves that end open.</span>
        <button type="submit" class="primary">
          Apply
        </button>
      </p>
    </form>
  );
}

export function RangePicker(): VNode {
  const params = useRangeParams();
  const range = tryRange(params);
  const rolling = [...ROLLING_RANGES].map(([since, name]): [string, RangeParams] => [name, { since }]);
  return (
    <Dropdown
      label={
        <>
          <span class="unseen">Time range: </span>
          {rangeName(params) ?? "Choose a range"}
        </>
      }
    >
      {(close) => (
        <>
          <div class="presets">
            {[...rolling, ...calendarRanges(Date.now())].map(([name, { since, until }]) => (
              <a
                key={name}
                href={linkHere({ since, until })}
                aria-current={(since === params.since && until === params.until) || undefined}
                onClick={close}
              >
                {name}
              </a>
            ))}
          </div>
          <CustomRange range={range} onChoose={close} />
        </>
      )}
    </Dropdown>
  );
}
