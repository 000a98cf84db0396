import type { VNode } from "preact";
import { linkTo } from "../route.ts";
import type { BudgetStep } from "../rows.ts";
import { themeColour } from "./paint.ts";
import { axis, Plot } from "./plot.tsx";

export function BudgetCurve({ steps }: { steps: BudgetStep[] }): VNode {
  return (
    <Plot
      label="How often the nth attempt succeeds. The table below has the figures."
      height={190}
      data={[steps.map((step) => step.success_rate)]}
      options={() => {
        const stroke = themeColour("accent");
        return {
          series: [{}, { stroke, width: 2, points: { show: true, size: 9, fill: stroke } }],
          scales: { y: { range: [0, 1] } },
          axes: [
            axis({
              incrs: [1, 2, 5, 10, 20, 50, 100],
              space: 24,
              size: 26,
              grid: { show: false },
              values: (_, at) => at.map((index) => `#${steps[index]?.attempt_no}`),
            }),
            axis({ incrs: [0.25], size: 48, values: (_, at) => at.map((share) => `${share * 100}%`) }),
          ],
        };
      }}
      linkAt={(index) => linkTo("tasks", { min_attempt_no: steps[index]?.attempt_no })}
    />
  );
}
