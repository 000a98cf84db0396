import { loadPredicates } from "../../collector/pi/locate.ts";
import { defaultSettings } from "../../extension/config/settings.ts";
import { judge } from "../../extension/live/judge.ts";
import { shippedRules } from "../../extension/rules/builtin/index.ts";
import { seeded } from "../support/history.ts";
import { PI } from "../support/process.ts";
import { interleaved, report, timed } from "./measure.ts";

const WORDS =
  "the request rate limit for your account was per upstream model try again in quota tokens not 请求 额度".split(" ");
const SHAPES = [(id) => `code ${id}`, (id) => `upstream.{0,40}${id}`, (id) => `\\b(?:relay|gateway)-\\d+ ${id}`];

export async function bench() {
  const random = seeded(1);
  const extra = Array.from({ length: 200 }, (_, index) => ({
    id: `extra-${index}`,
    verdict: "retryable",
    source: "custom",
    match: [
      index % 4 < 3
        ? { kind: "pattern", pattern: SHAPES[index % 4](random.hex(6)) }
        : { kind: "jsonPath", path: "error.code", operator: "equals", value: random.hex(6) },
    ],
  }));
  const config = { rules: [...extra, ...shippedRules()], settings: defaultSettings({}) };
  const circumstances = { response: null, budget: "available", config, predicates: await loadPredicates(PI) };
  // The words that rules look for, in no order: more work for them than any real error.
  const message = Array.from({ length: 2000 }, () => random.pick(WORDS))
    .join(" ")
    .slice(0, 8100);
  const texts = { "JSON body": `429: ${JSON.stringify({ code: "X1", message })}`, "plain text": message };

  for (const [name, errorMessage] of Object.entries(texts)) {
    const reply = {
      role: "assistant",
      stopReason: "error",
      errorMessage,
      provider: "p",
      model: "m",
      content: [],
      usage: {},
    };
    const decide = () => timed(() => judge(reply, circumstances));
    const firstMs = await decide();
    const [ms] = await interleaved(101, [decide]);
    report(`decision, ${config.rules.length} rules, 8 KB ${name}`, ms, "ms", {
      atMost: 10,
      detail: `the first took ${firstMs.toFixed(1)} ms`,
    });
  }
}
