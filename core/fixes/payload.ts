// A request's body, as one of pi's adapters built it. Nothing here depends on which adapter that was.
import { isObject } from "../common/errors.ts";

export type Payload = Record<string, unknown>;

/** Lists and plain objects. A payload can also hold bytes and an abort signal, which must pass untouched. */
export function isTree(value: unknown): value is Record<string, unknown> {
  return Array.isArray(value) || (isObject(value) && value.constructor?.name === "Object");
}

export type Field = [key: string, value: unknown, holder: Payload];

/** Every value in a tree, with the key that it stands under and the object that holds it. */
export function fieldsIn(tree: unknown): Field[] {
  const fields: Field[] = [];
  const visit = (holder: unknown): void => {
    if (!isTree(holder)) return;
    for (const [key, value] of Object.entries(holder)) {
      fields.push([key, value, holder]);
      visit(value);
    }
  };
  visit(tree);
  return fields;
}

export const stringsIn = (tree: unknown): string[] =>
  fieldsIn(tree).flatMap(([, value]) => (typeof value === "string" ? value : []));

/** A copy with each string replaced. Branches without a change are shared with the original. */
export function editStrings<T>(value: T, edit: (text: string, key: string) => string, key = ""): T {
  if (typeof value === "string") return edit(value, key) as T;
  if (!isTree(value)) return value;
  const before = Object.entries(value);
  const after = before.map(([name, inner]) => [edit(name, ""), editStrings(inner, edit, name)] as const);
  if (after.every(([name, inner], index) => name === before[index]?.[0] && inner === before[index][1])) return value;
  return (Array.isArray(value) ? after.map(([, inner]) => inner) : Object.fromEntries(after)) as T;
}

/** A copy in which the value at a path is replaced, or removed if `edit` gives undefined. `*` is each item of a list. */
export function editAt<T>(tree: T, [step, ...rest]: readonly string[], edit: (value: unknown) => unknown): T {
  if (step === undefined) return edit(tree) as T;
  if (Array.isArray(tree)) return step === "*" ? (tree.map((item) => editAt(item, rest, edit)) as T) : tree;
  if (!isTree(tree) || tree[step] === undefined) return tree;
  const value = editAt(tree[step], rest, edit);
  const { [step]: _removed, ...others } = tree;
  return (value === undefined ? others : { ...tree, [step]: value }) as T;
}

const PATH = /\b(messages|input|contents)\W{1,2}(\d+)(?:\W{1,2}(content|parts|output|tool_calls)\W{1,2}(\d+))?/;

/** The part of the payload that an error points at with a path such as `messages.5.content.0`. */
export function partPointedAt(errorText: string, payload: Payload | undefined): unknown {
  const [, ...steps] = PATH.exec(errorText) ?? [];
  const stepInto = (tree: unknown, step: string | undefined): unknown =>
    isTree(tree) && step ? tree[step] : undefined;
  const message = steps.slice(0, 2).reduce(stepInto, payload);
  return steps.length === 0 ? undefined : (steps.slice(2).reduce(stepInto, message) ?? message);
}
