import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** A path inside the package. This file and its built form are both one folder below the root. */
export function packagePath(relative: string): string {
  return fileURLToPath(new URL(`../${relative}`, import.meta.url));
}

export function packageVersion(): string {
  return JSON.parse(readFileSync(packagePath("package.json"), "utf8")).version;
}
