import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import * as v from "valibot";
import { expect, test } from "vitest";
import { EditableFile } from "../../../core/config/editable-file.ts";
import { scratchFolder } from "../../support/machine.ts";
import { write } from "../../support/process.ts";

function edited(path, text, change) {
  const file = new EditableFile(write(path, text), { schema: v.looseObject({}) }, "{}");
  change(file);
  file.save();
  return { value: file.value, text: readFileSync(path, "utf8") };
}

test("a key goes with its line, and its neighbours keep their comments", () => {
  const before = '{\r\n  "a": 1, // Of a.\r\n  "x": 2,\r\n  // Of b.\r\n  "b": 3, /* Too. */\r\n  "y": 4\r\n}\r\n';
  const { text } = edited(join(scratchFolder(), "f.json"), before, (file) => {
    for (const key of ["x", "y"]) file.set([key], undefined);
  });
  expect(text).toBe('{\r\n  "a": 1, // Of a.\r\n  // Of b.\r\n  "b": 3 /* Too. */\r\n}\r\n');
});

test("however a file is laid out, removing and adding keys loses no other key and no comment", () => {
  const path = join(scratchFolder(), "f.json");
  const gap = fc.constantFrom("", " ", "\n  ", "\r\n", " // note,\n", " /* note, } */ ");
  const item = fc.record({ before: gap, after: gap, removed: fc.boolean() });
  const keepsTheRest = fc.property(fc.array(item, { minLength: 1 }), fc.boolean(), gap, (items, trailing, end) => {
    const members = items.map(({ before, after }, index) => `${before}"k${index}": ${index}${after}`);
    const before = `{${members.join(",")}${trailing ? "," : ""}${end}}`;
    const { value, text } = edited(path, before, (file) => {
      for (const [index, { removed }] of items.entries()) if (removed) file.set([`k${index}`], undefined);
      file.set(["added"], true);
    });
    const kept = items.flatMap(({ removed }, index) => (removed ? [] : [[`k${index}`, index]]));
    expect(value).toEqual({ ...Object.fromEntries(kept), added: true });
    expect(text.match(/note/g)).toEqual(before.match(/note/g));
  });
  fc.assert(keepsTheRest, { seed: 1 });
});
