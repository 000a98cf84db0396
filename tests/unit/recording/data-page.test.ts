// The tables of docs/data.md are written from the table of fields, by `npm run generate`.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { packagePath } from "../../../collector/package.ts";
import { COMMON_FIELDS, ERROR_FIELDS, TASK_FIELDS } from "../../../core/recording/fields.ts";
import { FIELDS, KINDS } from "../../../core/recording/records.ts";
import { CONVENTION, SCHEMA_VERSION_ATTRIBUTE } from "../../../core/spans/attributes.ts";

const PAGE = packagePath("docs/data.md");
const IN_EVERY_VIEW = { task_id: TASK_FIELDS.task_id, ...COMMON_FIELDS };
/** The page says that a column's attribute is its table's prefix and its name, and gives only the exceptions. */
const PREFIXES = {
  common: "retrace.",
  tasks: "retrace.task.",
  attempts: "retrace.attempt.",
  errors: "retrace.error.",
  failures: "retrace.failure.",
};

const code = (name) => `\`${name}\``;

function columnsOf(name) {
  if (name === "common") return Object.entries(IN_EVERY_VIEW);
  if (name === "errors") return Object.entries(ERROR_FIELDS);
  return FIELDS[name].filter(([column]) => !(column in IN_EVERY_VIEW || column in ERROR_FIELDS));
}

/** Neighbours with one description share a row, and so do all those whose names need none. */
function table(heading, entries) {
  const rows = [];
  for (const [name, about] of entries.toSorted(([, a], [, b]) => Number(!a) - Number(!b))) {
    if (rows.at(-1)?.about === about) rows.at(-1).names.push(name);
    else rows.push({ names: [name], about });
  }
  const lines = rows.map(({ names, about }) => `| ${names.join(", ")} | ${about && `${about} `}|\n`);
  return `| ${heading} | |\n|---|---|\n${lines.join("")}`;
}

function tableOf(name) {
  if (name === "private") {
    const fields = KINDS.flatMap((kind) => FIELDS[kind]).filter(([, field]) => field.private);
    return table("Attribute", [...new Map(fields.map(([, { attribute, about }]) => [code(attribute), about]))]);
  }
  const entries = columnsOf(name)
    .filter(([, field]) => !field.private)
    .map(([column, { attribute, about }]) => [
      attribute === PREFIXES[name] + column ? code(column) : `${code(column)} (${code(attribute)})`,
      about,
    ]);
  return table(`Column (attribute ${code(`${PREFIXES[name]}<column>`)})`, entries);
}

test("data.md has the tables that the fields give", async () => {
  const tables = /(?<=<!-- fields: (\w+) -->\n)(?:\|.*\n)+/g;
  const page = readFileSync(PAGE, "utf8");
  const names = Array.from(page.matchAll(tables), ([, name]) => name);
  expect(names.sort()).toEqual([...KINDS, "common", "errors", "private"].sort());
  await expect(page.replace(tables, (_table, name) => tableOf(name))).toMatchFileSnapshot(PAGE);
});

test("data.md says which of an error's columns `failures` has", () => {
  const [sentence] = /^Of the \[error columns\].*?\.$/ms.exec(readFileSync(PAGE, "utf8"));
  const shared = FIELDS.failures.filter(([column]) => column in ERROR_FIELDS);
  expect(sentence.match(/`\w+`/g)).toEqual(shared.map(([column]) => code(column)));
  for (const [column, { attribute }] of shared) expect(attribute).toBe(ERROR_FIELDS[column].attribute);
});

test("data.md names the attributes that are not fields", () => {
  const page = readFileSync(PAGE, "utf8");
  expect([SCHEMA_VERSION_ATTRIBUTE, ...Object.values(CONVENTION)].filter((name) => !page.includes(code(name)))).toEqual(
    [],
  );
});
