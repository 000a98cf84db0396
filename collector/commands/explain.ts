import { text as readText } from "node:stream/consumers";
import type { Command } from "commander";
import { pathsIn } from "../../extension/config/paths.ts";
import { examine } from "../../extension/recording/diagnose.ts";
import { askPiWith, editFor, predictRuling } from "../../extension/rules/decide.ts";
import { explanationRows } from "../../extension/rules/explanation.ts";
import { withoutMarkers } from "../../extension/rules/markers.ts";
import { describeTimeout } from "../../extension/rules/match.ts";
import { maxRetries } from "../../extension/rules/pi-retry-settings.ts";
import { wantedWaitMs } from "../../extension/rules/retry-hint.ts";
import { reasonOf } from "../../extension/rules/schema.ts";
import { loadPredicates, requirePi } from "../pi/locate.ts";
import { readPiSettings } from "../pi/settings.ts";
import { asResult, notice, type OutputOptions, printAs } from "../terminal/output.ts";
import { labelled } from "../terminal/table.ts";
import { UsageError } from "../usage-error.ts";
import { type GlobalOptions, wholeNumber, withOutputOptions } from "./options.ts";

interface Options extends GlobalOptions, OutputOptions {
  status?: number;
  provider?: string;
  model?: string;
  retryAfter?: string;
}

async function run(words: string[], options: Options): Promise<void> {
  const text = withoutMarkers(words.join(" ") === "-" ? await readText(process.stdin) : words.join(" ")).trim();
  if (!text)
    throw new UsageError(`The error text is empty. Try: pi-retrace explain '429 {"error":{"message":"Slow down"}}'`);
  const pi = requirePi(options.pi);
  const { rules, settings } = (await import("./user-config.ts")).userConfig();
  const { status, retryAfter, provider = null, model = null } = options;
  const response = status ? { status, headers: { "retry-after": retryAfter ?? "" } } : undefined;
  if (retryAfter && !status) throw new UsageError("--retry-after is a response header, so it needs --status too");

  const finding = examine({ text, atMs: Date.now(), response }, { provider, model }, rules);
  const { evidence, winner } = finding;
  const askPi = askPiWith(await loadPredicates(pi), provider ?? "");
  const situation = { text, status: evidence.status, rule: winner, budget: "available", askPi } as const;
  const ruling = predictRuling(situation);
  const result = {
    action: ruling.action,
    rule_id: winner?.id ?? null,
    reason: reasonOf(winner),
    verdict: winner?.verdict ?? null,
    decision: ruling.decision,
    pi_action: ruling.piAction,
    pi_version: pi.version,
    matched: finding.matched.map(({ id, name, verdict, source }) => ({ id, name, verdict, source })),
    text_changed: editFor(situation) !== undefined,
    http_status: evidence.status,
    error_code: evidence.errorCode,
    retry_after_ms: evidence.retryHintMs,
    wait_ms:
      ruling.action === "retry" ? wantedWaitMs(evidence.retryHintMs, winner?.minWaitMs, settings.maxWaitMs) : null,
    advice: winner?.waitHint ?? null,
  };

  if (finding.timedOut) notice(describeTimeout(finding.timedOut));
  if (settings.mode === "observe")
    notice("mode is observe, so pi's own verdict stands; this is what enforce would do.");
  if (maxRetries(readPiSettings(pathsIn()).retry) === 0)
    notice("Retries are off in pi's settings, so nothing is retried until they are on.");
  const rows = explanationRows({ piVersion: pi.version, evaluation: finding, ruling, ...evidence });
  await printAs(options, {
    json: result,
    csv: asResult(Object.keys(result) as (keyof typeof result)[], [result]),
    text: () => labelled(rows),
  });
}

export function explainCommand(program: Command): void {
  const command = program
    .command("explain")
    .description("say what would happen to an error, and why")
    .argument("<text...>", "the error as pi shows it, or - for standard input")
    .option("--status <code>", "its HTTP status, if the text does not start with it", wholeNumber(400, 599))
    .option("--retry-after <value>", "its Retry-After header")
    .option("--provider <name>", "the provider's id in pi")
    .option("--model <name>", "the model's id")
    .action((words: string[]) => run(words, command.optsWithGlobals()));
  withOutputOptions(command);
}
