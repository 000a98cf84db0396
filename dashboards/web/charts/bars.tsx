import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { Table } from "../components/table.tsx";
import { count } from "../format.ts";
import { nameOf, type Periods, rangeOf, ticksOf } from "../periods.ts";
import { linkTo, type Params } from "../route.ts";
import { fillOf, type Look } from "./paint.ts";
import { axis, Plot, useDarkTheme } from "./plot.tsx";

export interface Series extends Look {
  name: string;
  totals: number[];
  /** Narrows the list of tasks to those behind this series. */
  tasks: Params;
}

const WHOLE_STEPS = Array.from({ length: 10 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const compact = new Intl.NumberFormat("en-US", { notation: "compact" });
const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

const barsOf = (look: Look): uPlot.Series => ({
  paths: uPlot.paths.bars?.({ size: [0.8, 40, 1] }),
  fill: fillOf(look),
  width: 0,
  points: { show: false },
});
const fromZero: uPlot.Scale = { range: (_plot, _min, max) => [0, Math.max(1, max) * 1.05] };

function Swatch({ look }: { look: Look }): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = Math.round(14 * devicePixelRatio);
  useDarkTheme();
  useLayoutEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (pen) Object.assign(pen, { fillStyle: fillOf(look) }).fillRect(0, 0, size, size);
  });
  return <canvas class="swatch" ref={canvas} width={size} height={size} />;
}

/** The same figures for a keyboard or a screen reader. */
function AsTable({ periods, series }: { periods: Periods; series: Series[] }): VNode {
  const [open, setOpen] = useState(false);
  const columns = series.map(({ name, totals, tasks }) => ({
    heading: name,
    cell: (index: number) => count(totals[index] ?? 0),
    link: (index: number) => Boolean(totals[index]) && linkTo("tasks", { ...tasks, ...rangeOf(periods, index) }),
  }));
  const busy = [...periods.startsMs.keys()].filter((index) => series.some(({ totals }) => totals[index]));
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>As a table</summary>
      {open && (
        <Table
          columns={[{ heading: "From", class: "text", cell: (index) => nameOf(periods, index) }, ...columns]}
          rows={busy.reverse()}
        />
      )}
    </details>
  );
}

interface BarsProps {
  label: string;
  periods: Periods;
  /** From the bottom up. */
  series: Series[];
  /** Narrows the list of tasks that a bar opens. */
  tasks?: Params;
}

export function StackedBars({ label, periods, series, tasks }: BarsProps): VNode {
  const [hovered, setHovered] = useState<number | null>(null);
  // Each series is drawn from zero to the top of its part, the tallest first.
  const tops = series.map((_, upTo) =>
    periods.startsMs.map((_ms, index) => sum(series.slice(0, upTo + 1).map(({ totals }) => totals[index] ?? 0))),
  );
  const ticksOn = (plot: uPlot): Map<number, string> => ticksOf(periods, plot.width / 70);
  return (
    <>
      <Plot
        label={label}
        height={190}
        data={tops.reverse()}
        options={() => ({
          series: [{}, ...series.map(barsOf).reverse()],
          scales: { y: fromZero },
          padding: [10, 16, 0, 0],
          axes: [
            axis({
              size: 26,
              grid: { show: false },
              splits: (plot) => [...ticksOn(plot).keys()],
              values: (plot) => [...ticksOn(plot).values()],
            }),
            axis({ incrs: WHOLE_STEPS, size: 44, values: (_, at) => at.map((value) => compact.format(value)) }),
          ],
        })}
        linkAt={(index) => linkTo("tasks", { ...tasks, ...rangeOf(periods, index) })}
        onHover={setHovered}
      />
      <p class="legend">
        <span class="muted">{hovered === null ? "In all" : nameOf(periods, hovered)}</span>
        {series.map((one) => (
          <a key={one.name} href={linkTo("tasks", one.tasks)}>
            <Swatch look={one} /> {one.name}{" "}
            <b>{count(hovered === null ? sum(one.totals) : (one.totals[hovered] ?? 0))}</b>
          </a>
        ))}
      </p>
      <AsTable periods={periods} series={series} />
    </>
  );
}

const SPARK_BARS = 30;

export function Sparkline({ totals }: { totals: number[] }): VNode {
  const size = Math.ceil(totals.length / SPARK_BARS);
  // From the newest back, so that only the oldest bar can cover less time than the others.
  const bars = Array.from({ length: Math.ceil(totals.length / size) }, (_, index) =>
    sum(totals.slice(Math.max(0, totals.length - (index + 1) * size), totals.length - index * size)),
  ).reverse();
  const late = sum(bars.slice(Math.floor(bars.length / 2)));
  return (
    <div class="sparkline">
      <Plot
        label={`${count(late)} of ${count(sum(bars))} in the later half`}
        height={28}
        data={[bars]}
        options={() => ({
          series: [{}, barsOf({ tone: "muted", texture: "solid" })],
          scales: { y: fromZero },
          padding: [0, 0, 0, 0],
          axes: [{ show: false }, { show: false }],
        })}
      />
    </div>
  );
}
