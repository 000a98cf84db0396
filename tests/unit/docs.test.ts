// The reference pages are checked against the code, so that neither can move without the other.
import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "../../collector/package.ts";
import { REPORT_NAMES } from "../../collector/reports/catalog.ts";
import { api } from "../../collector/server/api.ts";
import { Health } from "../../collector/server/health.ts";
import { renderMetrics } from "../../collector/server/metrics.ts";
import { SqliteStore } from "../../collector/store/sqlite/sqlite-store.ts";
import { RULE_FILE, SETTINGS_FILE } from "../../core/config/formats.ts";
import { parseConfig } from "../../core/config/json-file.ts";
import { SETTING_NAMES, SETTINGS_WITH_VARIABLES, variableFor } from "../../core/config/settings.ts";
import { OVERFLOW_MARKER, RETRY_MARKER, STOP_MARKER } from "../../core/errors/markers.ts";
import { ruleSchema } from "../../core/rules/schema.ts";
import { scratchFolder } from "../support/machine.ts";

const read = (path) => readFileSync(path, "utf8");
const page = (name) => read(packagePath(`docs/${name}.md`));
const absentFrom = (text, names) => names.filter((name) => !text.includes(`\`${name}\``));
const newStore = () => SqliteStore.open(`${scratchFolder()}/retrace.db`);

test.each([
  ["settings", [...SETTING_NAMES, ...SETTINGS_WITH_VARIABLES.map(variableFor)]],
  ["rules", [...Object.keys(ruleSchema.entries), ...[RETRY_MARKER, STOP_MARKER, OVERFLOW_MARKER].map((m) => m.trim())]],
  ["reports", REPORT_NAMES],
  ["dashboard", api({}).routes.map(({ path }) => `/api${path}`)],
])("%s.md names everything that the code has", (name, names) => {
  expect(absentFrom(page(name), names)).toEqual([]);
});

test("collector.md names exactly the metrics that are served", async () => {
  const store = await newStore();
  const served = (await renderMetrics(store, new Health())).match(/(?<=^# TYPE )\w+/gm);
  await store.close();
  expect(new Set(page("collector").match(/(?<=`)pi_retrace_\w+/g))).toEqual(new Set(served));
});

test.each([
  ["rules", RULE_FILE],
  ["settings", SETTINGS_FILE],
])("the example in %s.md is a valid file", (name, format) => {
  const [, example] = /```json\n(.*?)```/s.exec(page(name));
  expect(parseConfig(Buffer.from(example), format)).toEqual({ value: expect.any(Object), faults: [] });
});

test("every link leads to a file, and to a heading in it", () => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  const leadsSomewhere = (from, link) => {
    const [file, anchor] = link.split("#");
    const path = file ? join(dirname(from), file) : from;
    return (
      existsSync(path) &&
      (!anchor ||
        read(path)
          .match(/(?<=^#+ ).*/gm)
          .map(anchorOf)
          .includes(anchor))
    );
  };
  const broken = globSync([packagePath("README.md"), packagePath("docs/*.md")]).flatMap((from) =>
    (read(from).match(/(?<=\]\()(?!https?:)[^)]+/g) ?? []).filter((link) => !leadsSomewhere(from, link)),
  );
  expect(broken).toEqual([]);
});
