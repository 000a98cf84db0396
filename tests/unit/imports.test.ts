// Imports go one way. A folder's subfolders count as part of it; Biome looks for cycles between files.
import { globSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "../../collector/package.ts";

/** In each part, a folder may import only those that stand before it. */
const LAYERS = {
  core: [
    ...["common", "errors", "rules", "limits", "fixes", "policy"],
    ...["recording", "config", "spans", "journal", "export", "library"],
  ],
  extension: ["load-bundle.ts", "export", "recording", "fixes", "ui", "recovery", "live", "index.ts", "entry.ts"],
  collector: [
    ...["package.ts", "usage-error.ts", "pi", "store", "ingest", "analysis", "reports", "rule-loop"],
    ...["terminal", "export-store.ts", "doctor", "demo", "server", "commands", "cli.ts", "bin.ts"],
  ],
  dashboards: ["web"],
};

const IMPORT = /^(?:import|export)( type)?\b[^;]*? from "(\.[^"]+)"|\bimport\("(\.[^"]+)"\)/gm;

function importsOf(file) {
  return [...readFileSync(packagePath(file), "utf8").matchAll(IMPORT)].map(([, typeOnly, path, lazyPath]) => ({
    from: file,
    to: posix.join(posix.dirname(file), path ?? lazyPath),
    typeOnly: Boolean(typeOnly),
  }));
}

function isAllowed({ from, to, typeOnly }) {
  const [[part, folder], [targetPart, targetFolder]] = [from.split("/"), to.split("/")];
  if (part === targetPart) {
    const targetLayer = LAYERS[part].indexOf(targetFolder);
    return targetLayer >= 0 && targetLayer <= LAYERS[part].indexOf(folder);
  }
  return targetPart === "core" || (part === "dashboards" && targetPart === "collector" && typeOnly);
}

test("every import goes down the layers", () => {
  const files = globSync(`{${Object.keys(LAYERS)}}/**/*.{ts,tsx}`, { cwd: packagePath(".") });
  const imports = files.flatMap((file) => importsOf(file.replaceAll("\\", "/")));
  expect(imports.length).toBeGreaterThan(files.length);
  expect(imports.filter((found) => !isAllowed(found)).map(({ from, to }) => `${from} -> ${to}`)).toEqual([]);
});

test.each([
  ["core/errors/a.ts", "core/rules/b.ts"],
  ["core/rules/a.ts", "collector/store/b.ts"],
  ["collector/store/a.ts", "extension/live/b.ts"],
  ["dashboards/web/a.ts", "collector/reports/b.ts"],
  ["collector/commands/a.ts", "collector/unlisted/b.ts"],
])("%s may not import %s", (from, to) => {
  expect(isAllowed({ from, to, typeOnly: false })).toBe(false);
});
