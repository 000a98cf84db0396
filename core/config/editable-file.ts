import { readFileSync } from "node:fs";
import { applyEdits, createScanner, findNodeAtLocation, modify, type Node, parseTree } from "jsonc-parser";
import { unlessMissing } from "../common/errors.ts";
import type { JsonPath } from "../common/faults.ts";
import { replaceFile } from "../common/files.ts";
import { type Format, parseConfig } from "./json-file.ts";

const endOf = ({ offset, length }: Node): number => offset + length;

/** The offset of the first comma in a stretch that holds only white space and comments besides. */
function commaIn(text: string, from: number, to: number): number | undefined {
  const scanner = createScanner(text.slice(from, to), true);
  scanner.scan();
  const offset = from + scanner.getTokenOffset();
  return offset < to && text[offset] === "," ? offset : undefined;
}

/** Cuts a stretch out, and with it the line if nothing else is on it. */
function cut(text: string, from: number, to: number): string {
  const [before, after] = [text.slice(0, from), text.slice(to)];
  const [lineSoFar, restOfLine] = [before.slice(before.lastIndexOf("\n") + 1), /^[ \t]*\r?\n/.exec(after)?.[0]];
  if (restOfLine === undefined) return before + after.replace(/^[ \t]+/, "");
  return lineSoFar.trim() ? before + after : before.slice(0, from - lineSoFar.length) + after.slice(restOfLine.length);
}

/** Takes out an item and one comma. jsonc-parser's own removal also takes the neighbours' comments. */
function without(text: string, path: JsonPath): string {
  const tree = parseTree(text, [], { allowTrailingComma: true });
  const value = tree && findNodeAtLocation(tree, path);
  const item = value?.parent?.type === "property" ? value.parent : value;
  if (!item?.parent?.children) return text;
  const index = item.parent.children.indexOf(item);
  const [previous, next] = [item.parent.children[index - 1], item.parent.children[index + 1]];
  const withoutComma = (from: string, offset: number | undefined): string =>
    offset === undefined ? from : from.slice(0, offset) + from.slice(offset + 1);
  const ownComma = commaIn(text, endOf(item), next?.offset ?? endOf(item.parent));
  const rest = cut(withoutComma(text, ownComma), item.offset, endOf(item));
  return ownComma === undefined && previous ? withoutComma(rest, commaIn(text, endOf(previous), item.offset)) : rest;
}

/** One config file, edited as text so that its comments, layout and unknown keys stay. It is never left invalid. */
export class EditableFile<T> {
  readonly path: string;
  value: T;
  readonly #format: Format<T>;
  readonly #original: string;
  #text: string;

  /** `blank` is the text to start from if the file is missing or empty. */
  constructor(path: string, format: Format<T>, blank: string) {
    const bytes = unlessMissing(() => readFileSync(path)) ?? Buffer.alloc(0);
    this.path = path;
    this.#format = format;
    this.value = this.#parse(bytes, "Fix it first; nothing was changed");
    this.#original = bytes.toString().trim() ? bytes.toString() : blank;
    this.#text = this.#original;
  }

  /** In a list, index -1 appends. An undefined value removes. */
  set(path: JsonPath, value: unknown): void {
    // Whatever precedes the JSON, such as a BOM, stays as it is.
    const text = this.#text.trimStart();
    const lead = this.#text.slice(0, -text.length);
    const eol = text.includes("\r\n") ? "\r\n" : "\n";
    const formattingOptions = { insertSpaces: !text.includes("\n\t"), tabSize: 2, eol };
    const edited =
      value === undefined ? without(text, path) : applyEdits(text, modify(text, path, value, { formattingOptions }));
    this.#text = lead + edited;
    this.value = this.#parse(Buffer.from(this.#text), "The change would have made it so; nothing was changed");
  }

  save(): void {
    if (this.#text !== this.#original) replaceFile(this.path, this.#text);
  }

  #parse(bytes: Uint8Array, advice: string): T {
    const { value, faults } = parseConfig(bytes, this.#format);
    if (!value) throw new Error([`${this.path} is not valid. ${advice}:`, ...faults].join("\n  "));
    return value;
  }
}
