import { pathsIn } from "../../extension/config/paths.ts";
import type { GlobalOptions } from "../commands/options.ts";
import { findPi, NO_PI } from "../pi/locate.ts";
import { checkConfig, checkExport, checkJournal, checkStore } from "./data-checks.ts";
import { type Finding, ok, warn } from "./finding.ts";
import { checkExtensions, checkRetrySettings, checkVersion } from "./pi-checks.ts";

export async function examineInstallation(options: GlobalOptions): Promise<Finding[]> {
  const paths = pathsIn();
  const pi = findPi(options.pi);
  return [
    // The command's entry point has refused an older one.
    ok("Node", process.versions.node),
    ...(pi
      ? [checkVersion(pi), ...(await checkExtensions(pi, paths))]
      : [warn("pi", "None was found. Reports and serve work without it.", NO_PI)]),
    ...checkRetrySettings(paths),
    ...checkConfig(paths),
    ...(await checkStore(paths, options.db)),
    ...checkJournal(paths),
    ...checkExport(paths),
  ];
}
