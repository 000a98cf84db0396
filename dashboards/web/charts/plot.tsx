import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { go } from "../route.ts";
import { themeColour } from "./paint.ts";

const DARK = matchMedia("(prefers-color-scheme: dark)");

/** A canvas does not follow the theme by itself. */
export function useDarkTheme(): boolean {
  const [dark, setDark] = useState(DARK.matches);
  useEffect(() => {
    const update = (): void => setDark(DARK.matches);
    DARK.addEventListener("change", update);
    return () => DARK.removeEventListener("change", update);
  }, []);
  return dark;
}

export function axis(more: uPlot.Axis): uPlot.Axis {
  const line = { stroke: themeColour("line"), width: 1 };
  return { stroke: themeColour("muted"), font: "12px system-ui", grid: line, ticks: { ...line, size: 4 }, ...more };
}

export interface PlotProps {
  /** For those who cannot see it. */
  label: string;
  height: number;
  /** One list for each series. The x values are the indexes. */
  data: (number | null)[][];
  options(): Pick<uPlot.Options, "series" | "axes" | "scales" | "padding">;
  linkAt?(index: number): string;
  onHover?(index: number | null): void;
}

export function Plot(props: PlotProps): VNode {
  const host = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  latest.current = props;
  const drawing = JSON.stringify([props.data, useDarkTheme()]);

  // It is drawn anew only when the picture would differ.
  useLayoutEffect(() => {
    const element = host.current as HTMLDivElement;
    const { height, data, options, linkAt } = latest.current;
    const { scales, ...rest } = options();
    const indexes = data[0]?.map((_, index) => index) ?? [];
    const plot = new uPlot(
      {
        ...rest,
        width: element.clientWidth,
        height,
        scales: { x: { time: false, range: [-0.5, indexes.length - 0.5] }, ...scales },
        legend: { show: false },
        cursor: { show: Boolean(linkAt), y: false, points: { show: false }, drag: { x: false } },
        hooks: { setCursor: [({ cursor }) => latest.current.onHover?.(cursor.idx ?? null)] },
      },
      [indexes, ...data],
      element,
    );
    plot.over.addEventListener("click", ({ offsetX }) => {
      const link = latest.current.linkAt?.(plot.posToIdx(offsetX));
      if (link) go(link);
    });
    const resizing = new ResizeObserver(() => {
      if (element.clientWidth !== plot.width) plot.setSize({ width: element.clientWidth, height });
    });
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      plot.destroy();
    };
  }, [drawing]);

  return <div class="plot" ref={host} role="img" aria-label={props.label} />;
}
