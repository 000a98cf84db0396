import { expect, test } from "vitest";
import { configReader } from "../../../core/config/load.ts";
import { pathsIn } from "../../../core/config/paths.ts";
import { scratchFolder } from "../../support/machine.ts";
import { write } from "../../support/process.ts";

function configWith(file, env = {}) {
  const paths = pathsIn(scratchFolder());
  write(paths.settings, file);
  const { settings, problems } = configReader(paths, env)();
  const { recoverForMs, waitForResetMs, fallbackModels, shareWaits } = settings;
  return {
    values: [recoverForMs, waitForResetMs, fallbackModels, shareWaits],
    faults: problems.flatMap(({ faults }) => faults),
  };
}

const FILE = { recoverForMs: 5, fallbackModels: ["a/b"] };

// biome-ignore format: one case to a line
test.each([
  ["recovery is off by default", {}, {}, [0, 0, [], false]],
  ["PI_RETRACE_AUTO gives the recommended values, and keeps the fallbacks", FILE, { PI_RETRACE_AUTO: "true" }, [3_600_000, 21_600_000, ["a/b"], true]],
  ["a setting's own variable beats it", {}, { PI_RETRACE_AUTO: "1", PI_RETRACE_WAIT_FOR_RESET_MS: "0" }, [3_600_000, 0, [], true]],
  ["PI_RETRACE_AUTO=false turns off what the file asks for", FILE, { PI_RETRACE_AUTO: "False" }, [0, 0, [], false]],
  ["the fallbacks' variable is a comma list, whose ids may hold slashes", FILE, { PI_RETRACE_FALLBACK_MODELS: " openrouter/z-ai/GLM:free , c/d," }, [5, 0, ["openrouter/z-ai/GLM:free", "c/d"], false]],
  ["none empties that list", FILE, { PI_RETRACE_FALLBACK_MODELS: "none" }, [5, 0, [], false]],
  ["the file may give one fallback without brackets", { fallbackModels: "a/b" }, {}, [0, 0, ["a/b"], false]],
  ["a week's wait for a reset is allowed", { waitForResetMs: "604800000" }, {}, [0, 604_800_000, [], false]],
])("%s", (_name, file, env, values) => {
  expect(configWith(file, env)).toEqual({ values, faults: [] });
});

test.each([
  [{ fallbackModels: ["sonnet"] }, {}, /fallbackModels\[0\].*"sonnet".*provider\/model/],
  [{}, { PI_RETRACE_RECOVER_FOR_MS: "2d" }, /PI_RETRACE_RECOVER_FOR_MS.*"2d".*a duration up to 1d/],
  [{}, { PI_RETRACE_AUTO: "maybe" }, /PI_RETRACE_AUTO.*"maybe".*true or false/],
])("%j with %j leaves recovery off, and names the fault", (file, env, fault) => {
  expect(configWith(file, env)).toEqual({ values: [0, 0, [], false], faults: [expect.stringMatching(fault)] });
});
