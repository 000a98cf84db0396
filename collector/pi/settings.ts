import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { isObject, messageOf, unlessMissing } from "../../extension/common/errors.ts";
import type { Paths } from "../../extension/config/paths.ts";
import type { PiRetrySettings } from "../../extension/rules/pi-retry-settings.ts";

interface PiSettingsFile {
  sessionDir?: unknown;
  retry?: PiRetrySettings;
}

export interface PiSettings {
  global: PiSettingsFile;
  /** Of the working folder. */
  project: PiSettingsFile;
  retry: PiRetrySettings;
  /** Files that pi cannot read either. They count as empty, and `doctor` reports them. */
  faults: string[];
}

export function readPiSettings(paths: Paths): PiSettings {
  const faults: string[] = [];
  const read = (path: string): PiSettingsFile => {
    try {
      const json: unknown = unlessMissing(() => JSON.parse(new TextDecoder().decode(readFileSync(path))));
      return isObject(json) ? json : {};
    } catch (error) {
      faults.push(`${path}: ${messageOf(error)}`);
      return {};
    }
  };
  const [global, project] = [read(paths.piSettings), read(resolve(".pi", "settings.json"))];
  return { global, project, retry: { ...global.retry, ...project.retry }, faults };
}
