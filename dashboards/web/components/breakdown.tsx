import type { VNode } from "preact";
import type { BreakdownRow, List } from "../data/rows.ts";
import { usePageData } from "../data/view.ts";
import type { Params } from "../routing/route.ts";
import { count } from "../text/format.ts";
import { modelName } from "../text/words.ts";
import { impactOf } from "./error-table.tsx";
import { Card } from "./layout.tsx";
import { Loaded } from "./loaded.tsx";
import { RowName, Table } from "./table.tsx";

const NAMES = { model: "Model", host: "Machine" };

/** Where the errors of `selection` struck. */
export function Breakdown({ of, selection }: { of: keyof typeof NAMES; selection: Params }): VNode {
  const loading = usePageData(JSON.stringify([of, selection]), ({ get }) =>
    get<List<BreakdownRow>>("error-breakdown", { ...selection, by: of }),
  );
  const impact = (row: BreakdownRow): ReturnType<typeof impactOf> => {
    const labels = of === "model" ? { provider: row.provider, model: row.model } : { host: row.host };
    return impactOf(row, Object.values(labels).includes(null) ? null : { ...selection, ...labels });
  };
  return (
    <Card title={`By ${NAMES[of].toLowerCase()}`}>
      <Loaded from={loading}>
        {({ rows, total }) => (
          <>
            <Table
              rows={rows}
              keyOf={(row) => (of === "model" ? modelName(row) : row.host)}
              columns={[
                {
                  heading: NAMES[of],
                  cell: (row) => <RowName name={row[of] ?? "Not known"}>{of === "model" && row.provider}</RowName>,
                },
                { heading: "Errors", cell: (row) => impact(row).errors },
                { heading: "Tasks hit", cell: (row) => impact(row).tasks_hit },
                { heading: "Tasks lost", cell: (row) => impact(row).tasks_lost },
              ]}
            />
            {total > rows.length && (
              <p class="footnote">
                The {rows.length} with the most errors, of {count(total)}.
              </p>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}
