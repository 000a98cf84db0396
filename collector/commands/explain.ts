import { text as readText } from "node:stream/consumers";
import { type Command, InvalidArgumentError } from "commander";
import { pathsIn } from "../../core/config/paths.ts";
import { type ErrorInput, type ProviderError, readError } from "../../core/errors/provider-error.ts";
import { fixKindOf } from "../../core/fixes/complaint.ts";
import { askPiWith, decide } from "../../core/policy/decide.ts";
import { explanation } from "../../core/policy/explanation.ts";
import { maxRetries } from "../../core/policy/pi-retry-settings.ts";
import { askedWaitMs } from "../../core/policy/strategies/pi-retry.ts";
import { timeOrNull } from "../../core/recording/records.ts";
import { classify } from "../../core/rules/classify.ts";
import { describeTimeout } from "../../core/rules/time-limit.ts";
import { loadPredicates, requirePi } from "../pi/locate.ts";
import { piSettingsInForce } from "../pi/settings.ts";
import { parseTime } from "../reports/time.ts";
import { asResult, notice, type OutputOptions, printAs } from "../terminal/output.ts";
import { labelled } from "../terminal/table.ts";
import { UsageError } from "../usage-error.ts";
import { type GlobalOptions, wholeNumber, withOutputOptions } from "./options.ts";

type Header = [name: string, value: string];

interface Options extends GlobalOptions, OutputOptions {
  status?: number;
  provider?: string;
  model?: string;
  retryAfter?: string;
  header?: Header[];
  at?: string;
}

function addHeader(line: string, earlier: Header[] = []): Header[] {
  const [, name, value = ""] = /^\s*([\w-]+)\s*[:=](.*)$/s.exec(line) ?? [];
  if (!name) throw new InvalidArgumentError("Expected a name and a value, such as 'x-should-retry: false'.");
  return [...earlier, [name, value]];
}

function errorFrom(text: string, { provider, model, retryAfter, header = [], at, ...options }: Options): ProviderError {
  const atMs = at === undefined ? Date.now() : Date.parse(parseTime("--at", at, "start"));
  const input: ErrorInput = { text, atMs, provider, model };
  const headers = Object.fromEntries(retryAfter === undefined ? header : [...header, ["retry-after", retryAfter]]);
  const status = options.status ?? readError(input).status;
  if (status === null && Object.keys(headers).length > 0) {
    throw new UsageError("Headers belong to a response, and the text names no status. Add one, such as --status 429");
  }
  const error = readError({ ...input, response: status === null ? undefined : { status, headers } });
  if (!error.text.trim()) {
    throw new UsageError(`The error text is empty. Try: pi-retrace explain '429 {"error":{"message":"Slow down"}}'`);
  }
  return error;
}

async function run(words: string[], options: Options): Promise<void> {
  const text = words.join(" ") === "-" ? await readText(process.stdin) : words.join(" ");
  const error = errorFrom(text.trim(), options);
  const pi = requirePi(options.pi);
  const { rules, settings } = (await import("./user-config.ts")).userConfig();
  const { retry } = await piSettingsInForce(pi, pathsIn());
  const retriesAreOff = maxRetries(retry) === 0;

  const classification = classify(error, rules);
  const fix = fixKindOf(error, classification);
  const decided = decide(error, classification, {
    askPi: askPiWith(await loadPredicates(pi), error.provider ?? ""),
    // The answer is what the rules would do if they were allowed to; a notice says if they are not.
    settings: { ...settings, mode: "enforce", retry: retriesAreOff ? {} : retry },
    attempt: { fix },
  });
  const { rule, hintMs, timedOut } = classification;
  const { action, step } = decided;
  const result = {
    action,
    rule_id: rule?.id ?? null,
    reason: classification.reason,
    verdict: classification.verdict,
    decision: decided.decision,
    pi_action: decided.piAction,
    pi_version: pi.version,
    matched: classification.matched.map(({ id, name, verdict, source }) => ({ id, name, verdict, source })),
    text_changed: decided.edit !== undefined,
    http_status: error.status,
    error_code: error.errorCode,
    retry_after_ms: hintMs,
    wait_ms: action === "retry" ? askedWaitMs(decided.classified, settings) : null,
    advice: rule?.waitHint ?? null,
    error_class: classification.errorClass,
    confidence: classification.confidence,
    because: classification.because,
    retry_once: classification.retryOnce,
    resets_at: timeOrNull(classification.resetsAtMs),
    reset_zone_known: classification.resetsAtMs === null ? null : classification.resetZoneKnown,
    fix,
    next_step: step.kind,
    next_step_why: step.why,
    next_wait_ms: "waitMs" in step ? step.waitMs : null,
    next_model: step.kind === "switch" ? step.model : null,
  };

  if (timedOut) notice(describeTimeout(timedOut));
  if (settings.mode === "observe")
    notice("mode is observe, so pi's own verdict stands; this is what enforce would do.");
  if (retriesAreOff) notice("Retries are off in pi's settings, so nothing is retried until they are on.");
  await printAs(options, {
    json: result,
    csv: asResult(Object.keys(result) as (keyof typeof result)[], [result]),
    text: () => labelled(explanation(error, classification, decided, pi.version)),
  });
}

export function explainCommand(program: Command): void {
  const command = program
    .command("explain")
    .description("say what would happen to an error, and why")
    .argument("<text...>", "the error as pi shows it, or - for standard input")
    .option("--status <code>", "its HTTP status, if the text does not start with it", wholeNumber(200, 599))
    .option("--retry-after <value>", "its Retry-After header")
    .option("-H, --header <line>", "another of its headers, as 'name: value'; may be repeated", addHeader)
    .option("--at <time>", "read it as if it were seen then: 2026-12-01T09:30:00Z, or 2h for two hours ago")
    .option("--provider <name>", "the provider's id in pi")
    .option("--model <name>", "the model's id")
    .action((words: string[]) => run(words, command.optsWithGlobals()));
  withOutputOptions(command);
}
