import { fork } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../../extension/common/errors.ts";
import { oneLine } from "../../extension/common/text.ts";
import type { Paths } from "../../extension/config/paths.ts";
import { backoffMs, maxRetries } from "../../extension/rules/pi-retry-settings.ts";
import { packagePath } from "../package.ts";
import type { Pi } from "../pi/locate.ts";
import { readPiSettings } from "../pi/settings.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";
import type { Probe } from "./pi-probe.ts";

const PROBE_TIMEOUT_MS = 30_000;

const isBefore = (version: string, other: string): boolean => version.localeCompare(other, "en", { numeric: true }) < 0;

export function checkVersion({ version, folder }: Pi): Finding {
  if (isBefore(version, "1.0.3"))
    return fail("pi", `${version} is older than 1.0.3, the oldest that is supported.`, "Run: pi update");
  if (isBefore(version, "1.6.1"))
    return warn(
      "pi",
      `${version} shows extensions no error responses, so Retry-After headers and HTTP-layer resends go unseen.`,
      "Run: pi update",
    );
  return ok("pi", `${version} in ${folder}`);
}

export function checkRetrySettings(paths: Paths): Finding[] {
  const { retry, project, faults } = readPiSettings(paths);
  const file = project.retry ? `.pi/settings.json or ${paths.piSettings}` : paths.piSettings;
  const findings = faults.map((fault) => fail("pi settings", fault, "Correct the JSON; pi cannot read it either."));
  findings.push(
    maxRetries(retry) === 0
      ? warn(
          "pi retries",
          "They are off (retry.enabled or retry.maxRetries), so no rule can bring one about.",
          `Set "retry": { "enabled": true, "maxRetries": 3 } in ${file}.`,
        )
      : ok("pi retries", `up to ${maxRetries(retry)}, the first after ${backoffMs(1, retry)} ms`),
  );
  const resends = retry.provider?.maxRetries ?? 0;
  if (resends > 0) {
    findings.push(
      warn(
        "pi retries",
        `retry.provider.maxRetries is ${resends}: pi's HTTP layer resends before any rule sees the error, and no rule can stop that.`,
        `Set it to 0 in ${file}.`,
      ),
    );
  }
  return findings;
}

function probe(pi: Pi, paths: Paths): Promise<Probe> {
  return new Promise((resolve, reject) => {
    // Offline, so that looking installs no missing package.
    const env = { ...process.env, PI_OFFLINE: "1" };
    fork(packagePath("dist/pi-probe.js"), [pi.folder, paths.agent], {
      env,
      stdio: "ignore",
      timeout: PROBE_TIMEOUT_MS,
      killSignal: "SIGKILL",
    })
      .on("message", (found) => resolve(found as Probe))
      .on("error", reject)
      .on("close", (code) =>
        reject(new Error(code === null ? "loading did not end within 30 s" : `loading exited with ${code}`)),
      );
  });
}

const isOurs = (path: string): boolean => existsSync(join(dirname(path), "extension-main.cjs"));

function checkNeighbour({ path, editsMessages }: Probe["extensions"][number]): Finding[] {
  const source = existsSync(path) ? readFileSync(path, "utf8") : "";
  if (path.includes("pi-retry-rules")) {
    return [
      warn(
        "other extensions",
        `The original extension, pi-retry-rules, is loaded too (${path}), and marks errors that we would leave alone.`,
        `Remove it with "pi remove"; your rule file carries over. See ${packagePath("docs/from-pi-retry-rules.md")}.`,
      ),
    ];
  }
  const retries =
    source.includes("taiji-retry") ||
    /retry[^\\/]*(?:[\\/][^\\/]+){0,2}$/i.test(path) ||
    (editsMessages && /errorMessage/.test(source) && /retry/i.test(source));
  return retries
    ? [
        warn(
          "other extensions",
          `${path} seems to handle retries too. Of two that edit an error, the one loaded last has the last word.`,
          'If they disagree, turn one off with "pi config".',
        ),
      ]
    : [];
}

function checkCommands(extensions: Probe["extensions"]): Finding[] {
  const owners = Map.groupBy(
    extensions.flatMap(({ path, commands }) => commands.map((name) => ({ name, path }))),
    ({ name }) => name,
  );
  return [...owners]
    .filter(([, claims]) => claims.length > 1)
    .map(([name, claims]) =>
      warn(
        "name collision",
        `Nobody won /${name}; pi numbers them: ${claims.map(({ path }, index) => `/${name}:${index + 1} is ${path}`).join(", ")}.`,
        'Use the numbered name, or turn one off with "pi config".',
      ),
    );
}

export async function checkExtensions(pi: Pi, paths: Paths): Promise<Finding[]> {
  const found = await probe(pi, paths).catch(messageOf);
  if (typeof found === "string")
    return [
      warn(
        "extensions",
        `pi's extensions could not be listed: ${found}.`,
        "Start pi, and read what it says as it loads.",
      ),
    ];
  const { extensions, errors, collisions } = found;
  const ours = extensions.filter(({ path }) => isOurs(path)).map(({ path }) => path);
  const findings: Finding[] = [];
  if (ours.length === 0)
    findings.push(
      warn(
        "extension",
        "It is not installed in pi, so no rule applies and only session files are read.",
        `Run: pi install ${packagePath("")}`,
      ),
    );
  else if (ours.length === 1) findings.push(ok("extension", `installed: ${ours}`));
  else
    findings.push(
      warn(
        "extension",
        `It is installed ${ours.length} times: ${ours.join(", ")}. Only the first is active.`,
        'Remove the others with "pi remove".',
      ),
    );
  return [
    ...findings,
    ...extensions.filter(({ path }) => !isOurs(path)).flatMap(checkNeighbour),
    ...errors.map(({ path, error }) => {
      const [, name, winner] = /^(.+) conflicts with (.+)$/.exec(error) ?? [];
      return winner
        ? warn("name collision", `${name}: ${winner} won, ${path} lost.`, 'Turn one off with "pi config".')
        : (isOurs(path) ? fail : warn)(
            "load failure",
            `${path}: ${oneLine(error, 300)}`,
            "Mend, reinstall or remove that extension.",
          );
    }),
    ...checkCommands(extensions),
    ...collisions.map(({ resourceType, name, winnerPath, loserPath }) =>
      warn(
        "name collision",
        `${resourceType} "${name}": ${winnerPath} won, ${loserPath} lost.`,
        "Remove or rename the one that you do not want.",
      ),
    ),
  ];
}
