import { oneLine, plural } from "../../../extension/common/text.ts";
import { type FilterOptions, parseFilters } from "../../reports/time.ts";
import { type Suggestion, suggestRules } from "../../rule-loop/suggest.ts";
import { asResult, notice, type OutputOptions, paint, printAs, toJson } from "../../terminal/output.ts";
import { labelled, wrap } from "../../terminal/table.ts";
import { userConfig } from "../user-config.ts";
import { type StoreOptions, withStore } from "../with-store.ts";

const NEXT_STEPS = `To try and then add these:
  pi-retrace rules suggest --json > suggested.json
  pi-retrace rules backtest suggested.json
  pi-retrace rules add suggested.json`;

function suggestionView({ rule, evidence, example }: Suggestion): string {
  const facts = labelled(
    [
      ["Example", oneLine(example, 300)],
      ["Evidence", evidence],
    ],
    "  ",
  );
  // On one line, so that it can be copied whole.
  return `${paint("bold", wrap(rule.name))}\n${facts}\n  ${toJson(rule, 0)}`;
}

export async function suggest(options: FilterOptions & OutputOptions & StoreOptions): Promise<void> {
  const filters = parseFilters(options);
  const result = await withStore(options, (store) => suggestRules(store, filters, userConfig().rules));
  const { suggestions, errors, notes } = result;
  const text = (): string =>
    suggestions.length > 0
      ? [...suggestions.map(suggestionView), NEXT_STEPS].join("\n\n")
      : wrap(
          `Nothing to suggest from ${plural(errors, "stored error")}. It takes an error that ended at least 3 tasks, and a sign that another decision would have done better.`,
        );
  await printAs(options, {
    json: result,
    csv: asResult(["fingerprint", "tasks", "evidence", "example", "rule"], suggestions),
    text,
  });
  for (const note of notes) notice(note);
}
