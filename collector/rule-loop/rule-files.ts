import { mkdirSync, readFileSync, rmdirSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { applyEdits, type Edit, findNodeAtLocation, modify, type Node, parseTree } from "jsonc-parser";
import * as v from "valibot";
import { codeOf, isObject, unlessMissing } from "../../extension/common/errors.ts";
import { makePrivateFolder, replaceFile } from "../../extension/common/files.ts";
import { RULE_FILE, SETTINGS_FILE } from "../../extension/config/formats.ts";
import { type Format, parseConfig } from "../../extension/config/json-file.ts";
import type { Paths } from "../../extension/config/paths.ts";
import { type Rule, ruleListSchema, usesAdditions } from "../../extension/rules/schema.ts";

const STALE_LOCK_MS = 10_000;
const BOM = "\uFEFF";

/** The rules in whatever a user may hand over: one rule, a list, a rule file, or the JSON of `rules suggest`. */
function rulesIn(json: unknown): unknown[] {
  if (Array.isArray(json)) return json.flatMap(rulesIn);
  if (!isObject(json) || "match" in json) return [json];
  const inner = ["rule", "rules", "suggestions", "customRules", "effectiveRules"].filter((key) => key in json);
  return inner.length > 0 ? inner.flatMap((key) => rulesIn(json[key])) : [json];
}

/** Fields that the format requires, and that say nothing new about a rule of the user's own. */
function withDefaults(rule: unknown): unknown {
  return isObject(rule)
    ? { ...rule, name: rule.name ?? rule.id, class: rule.class ?? "provider", source: rule.source ?? "custom" }
    : rule;
}

const CANDIDATES: Format<{ rules: Rule[] }> = {
  schema: v.object({ rules: ruleListSchema }),
  prepare(json) {
    // The original extension's files hold each rule twice.
    const distinct = new Map(rulesIn(json).map((rule) => [JSON.stringify(rule), rule]));
    return { rules: [...distinct.values()].map(withDefaults) };
  },
};

export function parseCandidates(bytes: Uint8Array, origin: string): Rule[] {
  const { value, faults } = parseConfig(bytes, CANDIDATES);
  if (!value) throw new Error([`${origin} holds no valid rules:`, ...faults].join("\n  "));
  return value.rules;
}

/** jsonc-parser's own removal of a last item leaves a stray brace unless white space follows it. */
function removal(text: string, list: string, index: number): Edit {
  const parent = findNodeAtLocation(parseTree(text, [], { allowTrailingComma: true }) as Node, [list]) as Node;
  const [previous, item, next] = [-1, 0, 1].map((step) => parent.children?.[index + step]);
  const endOf = ({ offset, length }: Node): number => offset + length;
  const between = (offset: number, end: number): Edit => ({ offset, length: end - offset, content: "" });
  if (item && next) return between(item.offset, next.offset);
  return item && previous ? between(endOf(previous), endOf(item)) : between(parent.offset + 1, endOf(parent) - 1);
}

/** One config file, edited as text so that its comments, layout and unknown keys stay. */
class Document {
  readonly path: string;
  readonly #format: Format<Partial<Record<string, unknown>>>;
  readonly #original: string;
  #text: string;

  constructor(path: string, format: Format<Partial<Record<string, unknown>>>, blank: string) {
    this.path = path;
    this.#format = format;
    const bytes = unlessMissing(() => readFileSync(path)) ?? Buffer.alloc(0);
    this.#check(bytes, "Fix it first; nothing was changed");
    this.#original = bytes.toString().trim() ? bytes.toString() : blank;
    this.#text = this.#original;
  }

  indexOf(list: string, id: string): number {
    const rules = parseConfig(Buffer.from(this.#text), this.#format).value?.[list];
    return Array.isArray(rules) ? rules.findIndex((rule: Rule) => rule.id === id) : -1;
  }

  /** Index -1 appends; an undefined rule removes. */
  set(list: string, index: number, rule: Rule | undefined): void {
    const bom = this.#text.startsWith(BOM) ? BOM : "";
    const text = this.#text.slice(bom.length);
    const formattingOptions = {
      insertSpaces: !text.includes("\n\t"),
      tabSize: 2,
      eol: text.includes("\r\n") ? "\r\n" : "\n",
    };
    const edits = rule ? modify(text, [list, index], rule, { formattingOptions }) : [removal(text, list, index)];
    this.#text = bom + applyEdits(text, edits);
    this.#check(Buffer.from(this.#text), "The change would have made it so; nothing was changed");
  }

  save(): void {
    if (this.#text !== this.#original) replaceFile(this.path, this.#text);
  }

  #check(bytes: Uint8Array, advice: string): void {
    const { value, faults } = parseConfig(bytes, this.#format);
    if (!value) throw new Error([`${this.path} is not valid. ${advice}:`, ...faults].join("\n  "));
  }
}

/** Two commands that each read, edit and replace a file would otherwise lose one of the edits. */
async function holdingLock<T>(path: string, work: () => T): Promise<T> {
  const lock = `${path}.lock`;
  makePrivateFolder(dirname(path));
  for (;;) {
    try {
      mkdirSync(lock);
      break;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
      unlessMissing(() => Date.now() - statSync(lock).mtimeMs > STALE_LOCK_MS && rmdirSync(lock));
      await sleep(20);
    }
  }
  try {
    return work();
  } finally {
    rmdirSync(lock);
  }
}

type List = { document: Document; name: string };

function editLists<T>(paths: Paths, edit: (lists: Record<"settings" | "custom" | "effective", List>) => T): Promise<T> {
  return holdingLock(paths.settings, () => {
    const settings = new Document(paths.settings, SETTINGS_FILE, "{}\n");
    const ruleFile = new Document(
      paths.ruleFile,
      RULE_FILE,
      '{\n  "version": 1,\n  "customRules": [],\n  "effectiveRules": []\n}\n',
    );
    const result = edit({
      settings: { document: settings, name: "rules" },
      custom: { document: ruleFile, name: "customRules" },
      effective: { document: ruleFile, name: "effectiveRules" },
    });
    settings.save();
    ruleFile.save();
    return result;
  });
}

/** Returns the file that each rule went to. All of them are added, or none. */
export function addRules(paths: Paths, rules: Rule[], replace: boolean): Promise<{ id: string; file: string }[]> {
  return editLists(paths, (lists) =>
    rules.map((rule) => {
      // The original extension drops its whole file over a verdict or condition of ours.
      const home = usesAdditions(rule) ? lists.settings : lists.custom;
      for (const list of Object.values(lists)) {
        const index = list.document.indexOf(list.name, rule.id);
        if (index >= 0 && !replace)
          throw new Error(`${list.document.path} has a rule "${rule.id}" already; use --replace, or another id`);
        if (list === home) list.document.set(list.name, index, rule);
        else if (index >= 0) list.document.set(list.name, index, undefined);
      }
      return { id: rule.id, file: home.document.path };
    }),
  );
}

/** Returns the files that had it. */
export function removeRule(paths: Paths, id: string): Promise<string[]> {
  return editLists(paths, (lists) => {
    const files = new Set<string>();
    for (const { document, name } of Object.values(lists)) {
      const index = document.indexOf(name, id);
      if (index < 0) continue;
      document.set(name, index, undefined);
      files.add(document.path);
    }
    return [...files];
  });
}
