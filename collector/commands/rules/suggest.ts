import { shellWord } from "../../../core/common/shell.ts";
import { oneLine, plural, printable } from "../../../core/common/text.ts";
import { providerMessage } from "../../../core/errors/error-body.ts";
import { type FilterOptions, parseFilters } from "../../reports/time.ts";
import { type Suggestion, suggestRules } from "../../rule-loop/suggest.ts";
import type { Filters } from "../../store/filters.ts";
import { asResult, notice, type OutputOptions, paint, printAs, toJson } from "../../terminal/output.ts";
import { labelled, wrap } from "../../terminal/table.ts";
import { userConfig } from "../user-config.ts";
import { type StoreOptions, withStore } from "../with-store.ts";

type Options = FilterOptions & OutputOptions & StoreOptions;

/** The commands repeat the store and the filters, so that they work on the same errors. */
function nextSteps(db: string | undefined, filters: Filters, replace: boolean): string {
  // A store's URL may hold a password, which does not belong on a screen.
  const values = { db: db?.replace(/(?<=:\/\/[^:/]*:).*(?=@)/, "PASSWORD"), ...filters };
  const flags = Object.entries(values)
    .map(([name, value]) => (value ? ` --${name.replaceAll("_", "-")} ${shellWord(printable(value))}` : ""))
    .join("");
  return `To try and then add these:
  pi-retrace rules suggest${flags} --json > suggested.json
  pi-retrace rules backtest${flags} suggested.json
  pi-retrace rules add${replace ? " --replace" : ""} suggested.json`;
}

function suggestionView({ rule, evidence, example }: Suggestion): string {
  const facts = labelled(
    [
      ["Example", oneLine(providerMessage(example), 300)],
      ["Evidence", evidence],
    ],
    "  ",
  );
  // On one line, so that it can be copied whole.
  return `${paint("bold", wrap(rule.name))}\n${facts}\n  ${toJson(rule, 0)}`;
}

export async function suggest(options: Options): Promise<void> {
  const filters = parseFilters(options);
  const result = await withStore(options, (store) => suggestRules(store, filters, userConfig().rules));
  const { suggestions, errors, notes } = result;
  const replace = suggestions.some(({ replaces }) => replaces);
  const text = (): string =>
    suggestions.length > 0
      ? [...suggestions.map(suggestionView), nextSteps(options.db, filters, replace)].join("\n\n")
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
