#!/usr/bin/env node
// Nothing is imported before this check: on Node 20, better-sqlite3 crashes the process as it loads.
const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);

if (major < 22 || (major === 22 && minor < 19)) {
  console.error(`pi-retrace needs Node 22.19 or later, as pi does; this is Node ${process.versions.node}.`);
  process.exitCode = 1;
} else {
  process.getBuiltinModule("node:module").enableCompileCache();
  import("./cli.ts").then(({ main }) => main(process.argv));
}
