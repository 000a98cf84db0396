import { describe, expect, test } from "vitest";
import { packagePath } from "../../collector/package.ts";
import { scratchFolder } from "../support/machine.ts";
import { breaks } from "./breaks.ts";
import { PROBES } from "./probes.ts";
import { RELEASES } from "./releases.ts";

// A probe starts the CLI dozens of times, which takes minutes on a busy machine.
const OPTIONS = { timeout: 600_000 };

describe.each(RELEASES)("$commit", (release) => {
  test.each(Object.keys(PROBES))("its %s still hold, on the files that it wrote", OPTIONS, async (name) => {
    const answers = await PROBES[name](packagePath("dist"), scratchFolder(), release);
    expect(breaks(name, release.read(`answers/${name}.json`), answers)).toEqual([]);
  });
});
