// This build's extension, with the released settings and rule files, on the tasks that the fixtures were recorded from.
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { packagePath } from "../../collector/package.ts";
import { makeFolder, removeFolder } from "../support/process.ts";
import { breaks } from "./breaks.ts";
import { segmentsIn, spansIn } from "./probes.ts";
import { RELEASES } from "./releases.ts";
import { playStories } from "./stories.ts";

/** The released collector took a span for the first of these kinds whose attribute it had. */
const KIND_ATTRIBUTES = {
  attempts: "retrace.attempt.id",
  failures: "retrace.failure.id",
  tasks: "retrace.task.outcome",
};
const kindOf = ({ attributes }) => Object.keys(KIND_ATTRIBUTES).find((kind) => KIND_ATTRIBUTES[kind] in attributes);

const isNumber = (value) => Number(value) >= 0 && Number(value) <= 1e12;
const RELEASED_TYPES = {
  text: (value) => typeof value === "string" && value.length <= 256,
  "long text": (value) => typeof value === "string" && value.length <= 8192,
  time: (value) => new Date(value).toISOString() === value,
  integer: (value) => isNumber(value) && Number.isInteger(Number(value)),
  number: isNumber,
};

describe.each(RELEASES)("$commit", (release) => {
  const folder = makeFolder();
  let [requests, spans] = [[], []];
  beforeAll(async () => {
    release.install(folder);
    requests = await playStories(folder, packagePath("dist"), release);
    spans = spansIn(segmentsIn(join(folder, "retrace/journal")));
  });
  afterAll(() => removeFolder(folder));

  test("the provider receives as many requests for each task as it did", () => {
    expect(requests).toEqual(release.read("answers/requests.json").requests);
  });

  test("every span has what the released collector requires, within its limits", () => {
    const reader = release.read("reader.json");
    const refused = spans.flatMap((span) =>
      [["", ["retrace.schema_version", "integer", "required"]], ...reader[kindOf(span)]]
        .filter(([, [attribute, type, absent]]) =>
          attribute in span.attributes ? !RELEASED_TYPES[type](span.attributes[attribute]) : absent === "required",
        )
        .map(([, [attribute]]) => `${span.name}: ${attribute}`),
    );
    expect(refused).toEqual([]);
    expect(new Set(spans.map(kindOf))).toEqual(new Set(["tasks", "attempts", "failures"]));
  });

  test("each span has the name, status and attributes that the released extension gave it", () => {
    const differsByRun = /(?:[._]id|key|_at|(?<!retry_after)_ms|estimated_cost_usd|pi_version|revision)$/;
    const stable = ([key, value]) => [key, differsByRun.test(key) && key !== "retrace.rule.id" ? typeof value : value];
    // A record that is sent again with more in it stands once, at its first place among those of its kind.
    const story = (all) =>
      Object.groupBy(
        [...new Map(all.map((span) => [span.spanId, span])).values()].map(({ name, kind, status, attributes }) => ({
          name,
          kind,
          status,
          attributes: Object.fromEntries(Object.entries(attributes).map(stable)),
        })),
        kindOf,
      );
    // These are an addition: they say that a task has begun, or still waits.
    const others = spans.filter(({ name }) => name !== "status pi");
    expect(breaks("recording", story(spansIn(segmentsIn(release.file("journal")))), story(others))).toEqual([]);
  });
});
