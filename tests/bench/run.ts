// Usage: npm run bench [-- name…]. docs/benchmarks.md has the method and the current figures.
import { availableParallelism, cpus } from "node:os";
import { makeFolder, PI, removeFolder } from "../support/process.ts";

const USUAL = [
  "pi-run",
  "decision",
  "ingest",
  "import",
  "journal",
  "reports",
  "analysis",
  "metrics",
  "dashboard",
  "fixes",
];

console.log(`Node ${process.versions.node}, pi ${PI.version}, ${availableParallelism()} cores of ${cpus()[0].model}`);
const folder = makeFolder();
try {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : USUAL) {
    console.log(`\n${name}`);
    await (await import(`./${name}.ts`)).bench(folder);
  }
} finally {
  removeFolder(folder);
}
