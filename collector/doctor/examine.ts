import { loadConfig } from "../../core/config/load.ts";
import { pathsIn } from "../../core/config/paths.ts";
import { recoveryIsOn } from "../../core/policy/scene.ts";
import { findPi, NO_PI } from "../pi/locate.ts";
import { piSettingsInForce } from "../pi/settings.ts";
import { checkConfig, checkJournal, checkStore, type UseStore } from "./data-checks.ts";
import { checkExport } from "./export-checks.ts";
import { type Finding, ok, warn } from "./finding.ts";
import { checkExtensions, checkVersion } from "./pi-checks.ts";
import { checkRecovery } from "./recovery-checks.ts";
import { checkRetrySettings } from "./retry-checks.ts";

export async function examineInstallation(piOption: string | undefined, useStore: UseStore): Promise<Finding[]> {
  const paths = pathsIn();
  const pi = findPi(piOption);
  const settings = await piSettingsInForce(pi, paths);
  const ours = loadConfig(paths).settings;
  const recovering = recoveryIsOn({ ...ours, retry: settings.retry });
  return [
    // The command's entry point has refused an older one.
    ok("Node", process.versions.node),
    ...(pi
      ? [checkVersion(pi), ...(await checkExtensions(pi, paths, recovering))]
      : [warn("pi", "None was found. Reports and serve work without it.", NO_PI)]),
    ...checkRetrySettings(settings, paths),
    ...(await checkRecovery(ours, settings.retry, pi)),
    ...checkConfig(paths),
    ...(await checkStore(useStore)),
    ...checkJournal(paths),
    ...checkExport(paths),
  ];
}
