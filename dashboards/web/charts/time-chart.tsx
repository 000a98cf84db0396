import type { RefObject, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Tally } from "../components/figures.tsx";
import { type Column, Table } from "../components/table.tsx";
import { go, linkHere, type Params } from "../routing/route.ts";
import { rangeText } from "../text/dates.ts";
import { count } from "../text/format.ts";
import { type Bars, extentOfBars, rangeOfBars } from "../time/bars.ts";
import { exactly, type Range } from "../time/range.ts";
import { Bands, type Mark, MarkNames, Ticks } from "./marks.tsx";
import { Plot, Y_AXIS_WIDTH } from "./plot.tsx";

export interface Series {
  name: string;
  tone: string;
  totals: number[];
  /** Narrows the list behind the chart to this series. */
  narrowing: Params;
}

interface TimeChartProps {
  label: string;
  bars: Bars;
  /** From the bottom up. */
  series: Series[];
  /** The list of the rows behind a part of the chart. */
  linkTo(range: Range, narrowing?: Params): string;
  /** Where a zoom leads, unless it is this same page. */
  zoomTo?(range: Params): string;
  marks?: Mark[];
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const totalAt = (series: Series[], index: number): number => sum(series.map(({ totals }) => totals[index] ?? 0));

function useWidth(element: RefObject<HTMLElement | null>): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = (): void => setWidth(element.current?.clientWidth ?? 0);
    const resizing = new ResizeObserver(measure);
    resizing.observe(element.current as HTMLElement);
    measure();
    return () => resizing.disconnect();
  }, []);
  return width;
}

const Swatch = ({ tone }: { tone: string }): VNode => (
  <span class="swatch" style={{ background: `var(--${tone}-fill)` }} />
);

function Hovered({ bars, series, index }: Pick<TimeChartProps, "bars" | "series"> & { index: number }): VNode {
  const share = 100 / bars.startsMs.length;
  const side = index * share < 50 ? "right" : "left";
  return (
    <div class="hovered" style={{ left: `${index * share}%`, width: `${share}%` }}>
      <div class={`tooltip ${side}`}>
        <b>{rangeText(extentOfBars(bars, index))}</b>
        {series.toReversed().map(({ name, tone, totals }) => (
          <p key={name}>
            <Swatch tone={tone} /> {name} <b>{count(totals[index] ?? 0)}</b>
          </p>
        ))}
      </div>
    </div>
  );
}

/** The same figures, links and zooms for a keyboard, a screen reader or a touch screen. */
function AsTable({ bars, series, linkTo, zoomTo = linkHere }: TimeChartProps): VNode {
  const [open, setOpen] = useState(false);
  const columns: Column<number>[] = [
    {
      heading: "Zoom in on",
      cell: (index) => (
        <a href={zoomTo({ ...exactly(extentOfBars(bars, index)) })}>{rangeText(extentOfBars(bars, index))}</a>
      ),
    },
    ...series.map(({ name, totals, narrowing }) => ({
      heading: name,
      cell: (index: number) => <Tally value={totals[index] ?? 0} href={linkTo(rangeOfBars(bars, index), narrowing)} />,
    })),
  ];
  const busy = [...bars.startsMs.keys()].filter((index) => totalAt(series, index) > 0);
  return (
    <details class="as-table" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>As a table</summary>
      {open && <Table columns={columns} rows={busy.reverse()} keyOf={(index) => bars.startsMs[index] ?? index} />}
    </details>
  );
}

/** A click on a bar opens its rows, and a drag across bars zooms in on them. */
export function TimeChart(props: TimeChartProps): VNode {
  const { label, bars, series, linkTo, zoomTo = linkHere, marks = [] } = props;
  const [hovered, setHovered] = useState<number>();
  const host = useRef<HTMLDivElement>(null);
  const width = useWidth(host);
  const axis = { bars, width: width - Y_AXIS_WIDTH };
  return (
    <div class="chart" ref={host} style={{ "--axis-width": `${Y_AXIS_WIDTH}px` }}>
      {width > 0 && (
        <>
          <MarkNames {...axis} marks={marks} />
          <div class="plot-area">
            <div class="overlay" aria-hidden="true">
              <Bands {...axis} marks={marks} />
              {hovered !== undefined && <Hovered bars={bars} series={series} index={hovered} />}
            </div>
            <Plot
              label={`${label}, per ${bars.step.name}. The table below has the figures.`}
              width={width}
              series={series}
              onHover={setHovered}
              onOpen={(index) => totalAt(series, index) > 0 && go(linkTo(rangeOfBars(bars, index)))}
              onZoom={(first, last) => go(zoomTo({ ...exactly(extentOfBars(bars, first, last)) }))}
            />
          </div>
          <Ticks {...axis} />
        </>
      )}
      <ul class="legend">
        {series.map(({ name, tone, totals, narrowing }) => (
          <li key={name}>
            <Swatch tone={tone} /> {name} <Tally value={sum(totals)} href={linkTo(bars.range, narrowing)} />
          </li>
        ))}
      </ul>
      <AsTable {...props} />
    </div>
  );
}
