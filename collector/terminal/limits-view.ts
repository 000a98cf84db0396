import { windowName } from "../../core/limits/window-length.ts";
import type { Report } from "../reports/catalog.ts";
import type { Row } from "../store/store.ts";
import { column, table } from "./table.ts";

function useTable(heading: string, rows: Row[]): string {
  return table(
    [
      column("provider", "provider", "text", "cut"),
      column("label", heading, "text", "cut"),
      column("use_share", "share", "rate"),
      column("replies", "replies", "count", "drop"),
      column("tokens", "tokens", "count", "drop"),
      column("cost_usd", "at list price", "money", "drop"),
    ],
    rows,
  );
}

export function limitsView({ rows, projects = [], models = [] }: Report): string {
  if (rows.length === 0) return "";
  const windows = table(
    [
      column("provider", "provider", "text", "cut"),
      { heading: "window", cell: (row) => windowName(Number(row.window_ms)) },
      column("fills", "filled", "count"),
      column("blocked_ms", "blocked", "duration"),
      column("peak_used", "highest", "rate", "drop"),
      column("last_used", "latest", "rate", "drop"),
      column("resets_at", "its reset", "time", "drop"),
    ],
    rows,
  );
  return [windows, useTable("project", projects), useTable("model", models)].join("\n\n");
}
