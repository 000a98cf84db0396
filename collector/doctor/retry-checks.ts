import { readFileSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../../core/common/errors.ts";
import { durationText } from "../../core/config/durations.ts";
import type { Paths } from "../../core/config/paths.ts";
import { BEDROCK_SDK_TRIES, backoffMs, maxRetries } from "../../core/policy/pi-retry-settings.ts";
import { projectSettingsPath, readPiSettings, type SettingsInForce } from "../pi/settings.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";

const CHECK = "pi retries";
const AWS_CREDENTIALS = ["AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_BEDROCK", "AWS_WEB_IDENTITY_TOKEN_FILE"];

function mayUseBedrock(paths: Paths): boolean {
  const files = [paths.piSettings, projectSettingsPath(), join(paths.agent, "models.json"), paths.settings];
  return (
    AWS_CREDENTIALS.some((name) => process.env[name]) ||
    files.some((file) => unlessMissing(() => readFileSync(file, "utf8"))?.includes("bedrock"))
  );
}

export function checkRetrySettings({ retry, projectTrusted, faults }: SettingsInForce, paths: Paths): Finding[] {
  const projectHasRetry = readPiSettings(paths).project.retry !== undefined;
  const file = projectHasRetry && projectTrusted ? `${projectSettingsPath()} or ${paths.piSettings}` : paths.piSettings;
  const findings = faults.map((fault) => fail("pi settings", fault, "Correct the JSON; pi cannot read it."));

  if (maxRetries(retry) > 0) {
    findings.push(ok(CHECK, `up to ${maxRetries(retry)}, the first after ${durationText(backoffMs(1, retry))}`));
  } else {
    const message = "They are off (retry.enabled or retry.maxRetries), so no rule can bring one about.";
    findings.push(warn(CHECK, message, `Set "retry": { "enabled": true, "maxRetries": 3 } in ${file}.`));
  }
  if (projectHasRetry && !projectTrusted) {
    const message = `The retry settings in ${projectSettingsPath()} do not count until pi trusts this project.`;
    findings.push(warn(CHECK, message, `Start pi here and trust the project, or move them to ${paths.piSettings}.`));
  }
  const resends = retry.provider?.maxRetries ?? 0;
  if (resends > 0) {
    const message = `retry.provider.maxRetries is ${resends}: pi's HTTP layer resends before any rule sees the error, and no rule can stop that.`;
    findings.push(warn(CHECK, message, `Set it to 0 in ${file}.`));
  }
  if (mayUseBedrock(paths)) {
    const message = `on Bedrock, the AWS SDK makes up to ${BEDROCK_SDK_TRIES} tries of its own inside each attempt, whatever retry.provider.maxRetries says; AWS_MAX_ATTEMPTS=1 turns that off`;
    findings.push(ok(CHECK, message));
  }
  return findings;
}
