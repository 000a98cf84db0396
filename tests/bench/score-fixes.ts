// Scores the kind of fix that `explain` names, on a file of labelled errors.
// Usage: node tests/bench/score-fixes.ts <refused-requests.jsonl> [least number right]
// Each line: { "id", "errorMessage", "httpStatus", "provider", "fix": a kind, or "none" for a look-alike }.
import { readFileSync } from "node:fs";
import { readError } from "../../core/errors/provider-error.ts";
import { fixKindOf } from "../../core/fixes/complaint.ts";
import { shippedRules } from "../../core/rules/builtin/index.ts";
import { classify } from "../../core/rules/classify.ts";

const [file, least = 0] = process.argv.slice(2);
if (!file) {
  console.error("Usage: node tests/bench/score-fixes.ts <refused-requests.jsonl> [least number right]");
  process.exit(2);
}

function score({ id, errorMessage: text, httpStatus, provider, fix = "none" }) {
  const response = httpStatus ? { status: httpStatus, headers: {} } : null;
  const error = readError({ text, atMs: Date.now(), provider, response });
  const named = fixKindOf(error, classify(error, shippedRules())) ?? "none";
  return { id, message: error.message, fix, named };
}

const lines = readFileSync(file, "utf8").split("\n");
const results = lines.filter((line) => line.trim()).map((line) => score(JSON.parse(line)));
const wrong = results.filter(({ fix, named }) => fix !== named);
for (const { id, fix, named, message } of wrong) console.log(`${id}: ${named}, not ${fix}: ${message.slice(0, 160)}`);

const lookAlikes = (some) => some.filter(({ fix }) => fix === "none").length;
const right = results.length - wrong.length;
console.log(`Right on ${right} of ${results.length}.`);
console.log(`A fix for ${lookAlikes(wrong)} of ${lookAlikes(results)} look-alikes.`);
if (right < Number(least)) process.exitCode = 1;
