// Scores pi alone, and pi with the shipped rules, on a file of labelled errors.
// Usage: npm run bench:rules -- <cases.jsonl> [least number right]
// Each line: { "id", "errorMessage", "httpStatus", "provider", "expect": "retry" | "stop" | "overflow" }
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { loadPredicates, requirePi } from "../../collector/pi/locate.ts";
import { examine } from "../../extension/recording/diagnose.ts";
import { shippedRules } from "../../extension/rules/builtin/index.ts";
import { askPiWith, predictRuling } from "../../extension/rules/decide.ts";

const [file, least = 0] = process.argv.slice(2);
if (!file) {
  console.error("Usage: npm run bench:rules -- <cases.jsonl> [least number right]");
  process.exit(2);
}

const pi = requirePi(process.env.PI_UNDER_TEST);
const predicates = await loadPredicates(pi);
const rules = shippedRules();
const lines = new TextDecoder().decode(readFileSync(resolve(process.env.INIT_CWD ?? ".", file))).split("\n");

const results = lines
  .filter((line) => line.trim())
  .map((line) => {
    const { id, errorMessage: text, httpStatus, provider, expect } = JSON.parse(line);
    const response = httpStatus ? { status: httpStatus, headers: {} } : null;
    const { winner, evidence } = examine({ text, response, atMs: Date.now() }, { provider, model: null }, rules);
    const askPi = askPiWith(predicates, provider);
    const { action, piAction } = predictRuling({
      text,
      status: evidence.status,
      rule: winner,
      budget: "available",
      askPi,
    });
    return { id, expect, action, piAction, rule: winner?.id ?? "no rule" };
  });

const right = results.filter(({ expect, action }) => action === expect);
const wrong = results.filter(({ expect, action }) => action !== expect);
const broken = wrong.filter(({ expect, piAction }) => piAction === expect);

for (const { id, expect, action, piAction, rule } of wrong) {
  console.log(`wrong: ${id}: expected ${expect}, got ${action} (${rule}; pi alone: ${piAction})`);
}
console.log(
  `pi ${pi.version} alone: ${results.filter(({ expect, piAction }) => piAction === expect).length} of ${results.length}`,
);
console.log(`pi with pi-retrace: ${right.length} of ${results.length}`);
console.log(`right with pi alone, wrong with us: ${broken.length}`);
if (broken.length > 0 || right.length < Number(least)) process.exitCode = 1;
