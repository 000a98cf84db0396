import type { ComponentChildren, VNode } from "preact";
import { Choice, type Options } from "../components/controls.tsx";
import { Nothing, PageHeading, Tabs } from "../components/layout.tsx";
import { Loaded } from "../components/loaded.tsx";
import { PAGE_ROWS, Pager } from "../components/pager.tsx";
import { Scope } from "../components/scope.tsx";
import { type Column, Table } from "../components/table.tsx";
import type { List } from "../data/rows.ts";
import { usePageData } from "../data/view.ts";
import { currentRoute, linkTo, pick } from "../routing/route.ts";
import { capitalised, plural } from "../text/format.ts";
import { SELECTOR_NAMES, SelectionChips } from "./selection.tsx";

const NOUNS = ["task", "attempt", "episode"] as const;

export type Menu = [param: string, name: string, options: Options];

export const anyOf = (...values: string[]): Options => [
  ["", "Any"],
  ...values.map((value): Options[number] => [value, value]),
];

interface ListPageProps<Row, Sums> {
  /** Its plural is the page's path, and the API's. */
  noun: (typeof NOUNS)[number];
  menus: Menu[];
  columns: Column<Row>[];
  keyOf(row: Row): string;
  /** The selectors that can narrow this list, if not all can. */
  selectors?: string[];
  legend?(rows: Row[]): ComponentChildren;
  /** What follows the count in the list's heading. */
  sums?(list: Sums): ComponentChildren;
  footnote: string;
}

/** A list that says how long it is, narrowed by the URL's selectors. Every figure that is a link leads to one. */
export function ListPage<Row, Sums = object>({
  noun,
  menus,
  columns,
  keyOf,
  selectors = SELECTOR_NAMES,
  legend,
  sums,
  footnote,
}: ListPageProps<Row, Sums>): VNode {
  const { params } = currentRoute();
  const loading = usePageData("list", ({ get }) =>
    get<List<Row> & Sums>(`${noun}s`, { ...pick(params, [...selectors, "order", "offset"]), limit: PAGE_ROWS }),
  );
  const selection = pick(params, SELECTOR_NAMES);
  return (
    <>
      <PageHeading title={capitalised(`${noun}s`)}>
        <Scope />
      </PageHeading>
      <div class="controls">
        <Tabs
          label="Lists"
          tabs={NOUNS.map((one) => [capitalised(`${one}s`), linkTo(`${one}s`, selection), one === noun])}
        />
        {menus.map(([param, name, options]) => (
          <Choice key={param} name={name} param={param} options={options} />
        ))}
        <SelectionChips applying={selectors} except={menus.map(([param]) => param)} />
      </div>
      <Loaded from={loading} size="page">
        {(list) => (
          <section class="card" aria-label="The list">
            {list.total === 0 ? (
              <Nothing narrowing={pick({}, SELECTOR_NAMES)}>No {noun}s match.</Nothing>
            ) : (
              <>
                <h2 class="total">
                  {plural(list.total, noun)}
                  {sums?.(list)}
                </h2>
                <Table columns={columns} rows={list.rows} keyOf={keyOf} />
                <Pager total={list.total} />
                {legend?.(list.rows)}
                <p class="footnote">{footnote}</p>
              </>
            )}
          </section>
        )}
      </Loaded>
    </>
  );
}
