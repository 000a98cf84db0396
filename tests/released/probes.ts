// Asks one build everything that a program may rely on. The answers of the released build are in fixtures/<commit>/answers/.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { isolatedEnvironment } from "../../collector/demo/agent-folder.ts";
import { filesIn, jsonLines, PI, run, startCollector } from "../support/process.ts";

export function environmentFor(folder) {
  // Variables of CI systems would become labels.
  const { PATH, HOME, PI_CODING_AGENT_DIR, PI_OFFLINE } = isolatedEnvironment(folder);
  const preload = pathToFileURL(join(import.meta.dirname, "preload.mjs"));
  return { PATH, HOME, PI_CODING_AGENT_DIR, PI_OFFLINE, TZ: "UTC", NODE_OPTIONS: `--import=${preload}` };
}

export function buildIn(dist, folder, moreEnv = {}) {
  const env = { ...environmentFor(folder), ...moreEnv };
  const program = [join(dist, "cli.js"), "--pi", PI.folder];
  const cli = (...args) => run(process.execPath, [...program, ...args], { cwd: folder, env });
  const json = async (...args) => {
    const { stdout, stderr } = await cli(...args, "--json");
    if (!stdout) throw new Error(`pi-retrace ${args.join(" ")} printed nothing: ${stderr}`);
    return JSON.parse(stdout.replaceAll(folder, "<agent>"));
  };
  const serve = (...args) => startCollector(env, ["serve", "--port", "0", ...args], [process.execPath, ...program]);
  const views = async (...args) => ({
    tasks: await json("sql", "SELECT * FROM tasks ORDER BY started_at", ...args),
    attempts: await json("sql", "SELECT * FROM attempts ORDER BY started_at, attempt_no", ...args),
    failures: await json("sql", "SELECT * FROM failures ORDER BY started_at, stage", ...args),
  });
  return { cli, json, serve, views };
}

const keyed = (list, key) => Object.fromEntries(list.map((item) => [item[key], item]));

async function answersTo(questions, ask) {
  const answers = {};
  for (const question of questions) answers[question] = await ask(question);
  return answers;
}

/** With the `retrace.*` attributes alone: `gen_ai.*` follows a convention that still moves, and is outside the promise. */
export const spansIn = (files) =>
  files
    .flatMap(jsonLines)
    .flatMap(({ resourceSpans }) => resourceSpans.flatMap(({ scopeSpans }) => scopeSpans))
    .flatMap(({ spans }) => spans)
    .map(({ attributes, ...span }) => {
      const ours = attributes.filter(({ key }) => key.startsWith("retrace."));
      return { ...span, attributes: Object.fromEntries(ours.map(({ key, value }) => [key, Object.values(value)[0]])) };
    });

export const segmentsIn = (journal) => filesIn(journal).filter((file) => file.endsWith(".jsonl"));

const REPORTS = "summary triggers cost errors rules budget failures tasks dearest endings timeline".split(" ");
const ERRORS = [
  '400 {"error":{"code":"E77"}}',
  '429 {"error":{"code":"1113","message":"Insufficient balance"}}',
  "503 Service unavailable",
  "400 prompt is too long",
];
const SUBCOMMANDS = ["list", "check", "add", "remove", "sync", "suggest", "backtest"].map((name) => `rules ${name}`);
const COMMANDS = "report show sql explain import export flush serve prune doctor demo".split(" ");
const CANDIDATE = '{"id":"shard","verdict":"retryable","match":[{"kind":"pattern","pattern":"rebalancing"}]}';

/** What came with the second release. */
const LATER = {
  reports: "episodes incidents advice models rescues trend".split(" "),
  commands: "check auto set drain mask repair".split(" "),
  routes: "headline best-change tasks attempts episodes waiting error-timeline error-breakdown".split(" "),
};
const laterQuestions = ({ taskIds, pruneBefore, recordedAt }) => [
  ...LATER.reports.map((name) => `report ${name}`),
  ...taskIds.map((id) => `show ${id}`),
  `report summary --since ${pruneBefore} --until ${recordedAt} --compare`,
  "report tasks --branch main",
  "check",
  "check --since 2020-01-01",
  "check --ci-run-id 4711",
  "check --project night --since 2020-01-01 --max-lost-ms 1 --max-retry-cost-usd 0 --thresholds-only",
  "auto --yes",
];
const laterRoutes = ({ taskIds }) => [
  ...LATER.reports.map((name) => `/api/reports/${name}`),
  ...LATER.routes.map((name) => `/api/${name}`),
  "/api/tasks?waiting=1",
  "/api/attempts?gave_up=1",
  `/api/tasks/${taskIds[0]}`,
];

const METRIC_LABELS = ["window", "provider", "model", "outcome", "trigger", "status", "result", "operation"];

/** Series are summed over any label that the released build did not have. */
function seriesIn(exposition) {
  const series = {};
  for (const [, name, labels = "", value] of exposition.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)) {
    const released = labels.split(",").filter((label) => METRIC_LABELS.includes(label.split("=")[0]));
    if (/window="(5m|1h)"/.test(labels)) continue;
    const key = `${name}{${released.sort()}}`;
    series[key] = (series[key] ?? 0) + Number(value);
  }
  return series;
}

/** Each probe gets a build's dist/, an empty agent folder, and the release whose files it is to read. */
export const PROBES = {
  views(dist, folder, release) {
    release.install(folder, "store");
    return buildIn(dist, folder).views();
  },

  async commands(dist, folder, release) {
    release.install(folder, "store");
    const landmarks = release.read("landmarks.json");
    const { recordedAt, pruneBefore, taskId } = landmarks;
    const { json } = buildIn(dist, folder, { PRETEND_NOW: recordedAt });
    const ask = (command) => json(...command.split(" "));
    return {
      ...(await answersTo(
        [
          ...REPORTS.map((name) => `report ${name}`),
          "report summary --by model",
          "report cost --by project --since 2020-01-01",
          "report tasks --provider direct --team writers --limit 2",
          "show last",
          `show ${taskId}`,
          "rules check",
          "rules suggest",
          `rules backtest ${CANDIDATE}`,
          ...(release.hasRecovery ? laterQuestions(landmarks) : []),
        ],
        ask,
      )),
      ...(await answersTo(
        ERRORS.map((text) => `explain ${text}`),
        (question) => json("explain", question.slice("explain ".length)),
      )),
      "report --list": keyed(await ask("report --list"), "name"),
      "rules list": keyed(
        (await ask("rules list")).map((rule) => (rule.source === "builtin" ? { id: rule.id } : rule)),
        "id",
      ),
      // What the checks find depends on the machine, so only their names and keys are kept.
      doctor: Object.fromEntries((await ask("doctor")).map((finding) => [finding.check, Object.keys(finding)])),
      "import sessions": await json("import", release.file("sessions")),
      "import journal": await json("import", release.file("journal")),
      prune: await json("prune", "--before", pruneBefore),
    };
  },

  flags(dist, folder, release) {
    const { cli } = buildIn(dist, folder);
    const later = release.hasRecovery ? LATER.commands : [];
    return answersTo(["", ...COMMANDS, ...SUBCOMMANDS, ...later], async (command) => {
      const { stdout } = await cli(...command.split(" ").filter(Boolean), "--help");
      return [...stdout.matchAll(/^ {2}(?:-\w, )?(--[\w-]+)/gm)].map(([, flag]) => flag).sort();
    });
  },

  async routes(dist, folder, release) {
    release.install(folder, "store");
    const landmarks = release.read("landmarks.json");
    const { recordedAt, taskId, fingerprint } = landmarks;
    const collector = await buildIn(dist, folder, { PRETEND_NOW: recordedAt }).serve();
    const get = (path) => fetch(collector.url + path);
    const ask = async (path) => {
      const response = await get(path);
      return { status: response.status, body: await response.json() };
    };
    try {
      return {
        "/healthz": await (await get("/healthz")).text(),
        "/metrics": seriesIn(await (await get("/metrics")).text()),
        "/api/reports": keyed((await ask("/api/reports")).body, "name"),
        ...(await answersTo(
          [
            ...REPORTS.map((name) => `/api/reports/${name}`),
            "/api/reports/tasks?outcome=failed&limit=2&offset=1",
            "/api/reports/tasks?rescued_by=marker",
            "/api/reports/tasks?trigger=native&min_attempt_no=3",
            "/api/reports/tasks?rule=relay-e77&decision=retry",
            `/api/reports/tasks?fingerprint=${fingerprint}`,
            "/api/reports/timeline?period=hour",
            "/api/reports/summary?by=nothing",
            `/api/tasks/${taskId}`,
            "/api/tasks/ffff",
            "/api/error-trends",
            `/api/errors/${fingerprint}`,
            "/api/suggestions",
            "/api/labels",
            "/api/status",
            ...(release.hasRecovery ? laterRoutes(landmarks) : []),
          ],
          ask,
        )),
      };
    } finally {
      await collector.stop();
    }
  },

  async spans(dist, folder, release) {
    release.install(folder, "store");
    const file = join(folder, "export.jsonl");
    await buildIn(dist, folder, { PI_RETRACE_EXPORT_ERROR_TEXT: "true" }).cli("export", "--file", file);
    return keyed(spansIn([file]), "spanId");
  },

  async library(dist, folder, release) {
    release.install(folder);
    const script = join(import.meta.dirname, "use-library.mjs");
    const { stdout } = await run(process.execPath, [script, join(dist, "rules.js")], { env: environmentFor(folder) });
    return JSON.parse(stdout);
  },
};
