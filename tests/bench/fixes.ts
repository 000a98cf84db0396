// The CPU time to find a fix, and to apply it to one request, in histories of 25 and 100 MB.
import { fixHistory, fixPayload } from "../../core/fixes/apply.ts";
import { readComplaint } from "../../core/fixes/complaint.ts";
import { findFix } from "../../core/fixes/find.ts";
import { image, text, writer } from "../support/adapters/broken-histories.ts";
import { png } from "../support/adapters/strict-provider.ts";
import { refusal } from "../support/complaints.ts";
import { compare, interleaved, report } from "./measure.ts";

const ERRORS = [
  "messages.1.content.0: Could not process image",
  "Request body too large",
  "messages.1.content.0: Invalid signature in thinking block",
  "tool_use ids must be unique",
  "tool call arguments are too long: at most 100000",
  "text content must not be empty",
  "lone surrogate in the body",
  "max_tokens must be at most 8192",
  "Unknown parameter: reasoning_effort",
  "Bad Request",
];

/** Each megabyte is a screenshot and a hundred calls. The faults come last, where they take longest to reach. */
function requestOf(megabytes) {
  const w = writer("anthropic-messages");
  const megabyte = (index) => [
    ...w.toolUse({}, image(png(8, 8, 450_000 + index))),
    ...Array.from({ length: 100 }, () => w.reasoned(true, text("é line of output\n".repeat(200)))).flat(),
  ];
  const faults = [...w.toolUse({ arguments: { a: "x".repeat(200_000) } }, text(""), text("\0")), w.result(w.call())];
  // Parsed, as from a session file, so that no two strings share their memory.
  const history = JSON.parse(
    JSON.stringify([...Array.from({ length: megabytes }, (_, n) => megabyte(n)).flat(), ...faults]),
  );
  const payload = { max_tokens: 32_000, reasoning_effort: "low", messages: structuredClone(history) };
  return { history, payload, isOwn: () => true };
}

function cpuMs(work) {
  const start = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

export async function bench() {
  const complaints = ERRORS.map((message) => readComplaint(...refusal(message)));
  const findAll = (request) => complaints.map((complaint) => findFix(complaint, request, "relay/coder-large", []));
  const [small, large] = [requestOf(25), requestOf(100)];
  const fixes = findAll(large);
  if (fixes.includes(undefined)) throw new Error(`No fix for: ${ERRORS[fixes.indexOf(undefined)]}`);

  const [smallMs, largeMs, applyMs, cloneMs] = await interleaved(5, [
    () => cpuMs(() => findAll(small)) / ERRORS.length,
    () => cpuMs(() => findAll(large)) / ERRORS.length,
    () => cpuMs(() => [fixHistory(large.history, fixes), fixPayload(large.payload, fixes)]),
    () => cpuMs(() => structuredClone(large.history)),
  ]);
  report(
    `Finding a fix in ${Math.round(JSON.stringify(large.history).length / 1e6)} MB, mean of all kinds`,
    largeMs,
    "ms",
  );
  compare("  against a quarter of that history", largeMs, smallMs, "ms", { atMost: 5 });
  compare("Applying all ten, against pi's copy of the history", applyMs, cloneMs, "ms");
}
