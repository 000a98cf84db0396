// The tables of docs/settings.md and docs/commands.md are written from the code, by `npm run generate`.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { buildProgram } from "../../../collector/cli.ts";
import { packagePath } from "../../../collector/package.ts";
import { SETTING_DESCRIPTIONS } from "../../../core/config/setting-descriptions.ts";
import {
  defaultSettings,
  RECOMMENDED,
  SETTING_NAMES,
  SETTINGS_WITH_VARIABLES,
  settingText,
  variableFor,
} from "../../../core/config/settings.ts";

const code = (text) => (text ? `\`${text}\`` : "");
const row = (cells) => `|${cells.map((cell) => (cell ? ` ${cell.replaceAll("|", "\\|")} ` : " ")).join("|")}|\n`;
const table = (headings, rows) => `${row(headings)}|${"---|".repeat(headings.length)}\n${rows.map(row).join("")}`;

function settingsTable() {
  const defaults = defaultSettings({});
  return table(
    ["Setting", "Variable", "Default", "With `auto`", ""],
    SETTING_NAMES.map((name) => [
      code(name),
      code(SETTINGS_WITH_VARIABLES.includes(name) && variableFor(name)),
      code(settingText(name, defaults[name])),
      code(name in RECOMMENDED && settingText(name, RECOMMENDED[name])),
      SETTING_DESCRIPTIONS[name],
    ]),
  );
}

/** The page that says more about a command. */
const PAGES = {
  reports: ["report"],
  ci: ["check"],
  data: ["sql"],
  rules: ["explain", "rules"],
  recovery: ["auto"],
  settings: ["set"],
  history: ["import"],
  export: ["export", "flush"],
  collector: ["serve"],
  store: ["prune", "mask", "repair"],
};

function commandsTable() {
  const rowOf = (command) => {
    const subcommands = command.commands.map((subcommand) => subcommand.name()).join("|");
    const operands = command.registeredArguments.map((one) => (one.required ? `<${one.name()}>` : `[${one.name()}]`));
    const usage = code([command.name(), subcommands, ...operands].filter(Boolean).join(" "));
    const page = Object.keys(PAGES).find((name) => PAGES[name].includes(command.name()));
    const description = command.description().replace(/^./, (first) => first.toUpperCase());
    return [page ? `[${usage}](${page}.md)` : usage, description];
  };
  return table(["`pi-retrace …`", ""], buildProgram().commands.map(rowOf));
}

test.each([
  ["settings", settingsTable],
  ["commands", commandsTable],
])("%s.md has the table that the code gives", async (name, generate) => {
  const [path, generated] = [packagePath(`docs/${name}.md`), /(?<=<!-- generated -->\n)(?:\|.*\n)+/];
  const page = readFileSync(path, "utf8");
  expect(page).toMatch(generated);
  await expect(page.replace(generated, generate)).toMatchFileSnapshot(path);
});
