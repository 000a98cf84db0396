import { setFlagsFromString } from "node:v8";

/**
 * Ingestion makes much garbage and keeps little. On a large machine V8 would let that garbage double the
 * process's size. Other commands do without: a change of flags makes Node recompile its own modules.
 */
export function keepHeapSmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
  setFlagsFromString("--heap-growing-percent=30");
}
