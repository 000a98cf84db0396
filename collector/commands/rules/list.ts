import { asResult, type OutputOptions, printAs } from "../../terminal/output.ts";
import { column, table } from "../../terminal/table.ts";
import { userConfig } from "../user-config.ts";

const COLUMNS = [
  column("id", "id", "text"),
  column("verdict", "verdict", "text"),
  column("source", "source", "text", "drop"),
  column("reason", "reason", "text", "drop"),
  column("name", "name", "text", "cut"),
];

export function list(options: OutputOptions): Promise<void> {
  const { rules } = userConfig();
  const csv = asResult(
    ["id", "verdict", "source", "reason", "name", "match", "override", "minWaitMs", "waitHint", "reference"],
    rules,
  );
  return printAs(options, {
    json: rules,
    csv,
    text: () => (rules.length > 0 ? table(COLUMNS, csv.rows) : "No rules are in force."),
  });
}
