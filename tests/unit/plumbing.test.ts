import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseFilters } from "../../collector/reports/time.ts";
import { parseAddress } from "../../collector/store/clickhouse/address.ts";
import { formatMoney } from "../../extension/common/figures.ts";
import { readLines } from "../../extension/common/files.ts";
import { destinationFrom } from "../../extension/export/destination.ts";
import { enforceCap, Journal } from "../../extension/spans/journal.ts";
import { readLosses } from "../../extension/spans/losses.ts";
import { countSpans, listSegments, removeSegment } from "../../extension/spans/segments.ts";
import { scratchFolder } from "../support/machine.ts";
import { write } from "../support/process.ts";

const NOW = new Date("2026-01-15T12:00:00Z");

test.each([
  [{ since: "7d" }, { since: "2026-01-08T12:00:00.000Z" }],
  [
    { since: "20261201", until: "2026-12-01" },
    { since: "2026-11-30T23:00:00.000Z", until: "2026-12-01T23:00:00.000Z" },
  ],
  [
    { since: "2026/10/25", until: "2026-10-25" },
    { since: "2026-10-24T22:00:00.000Z", until: "2026-10-25T23:00:00.000Z" },
  ],
  [
    { since: "2026-07-01 08:30", until: "2026-07-01T08:30:00.5-02:30" },
    { since: "2026-07-01T06:30:00.000Z", until: "2026-07-01T11:00:00.500Z" },
  ],
  [{ month: "LAST" }, { since: "2025-11-30T23:00:00.000Z", until: "2025-12-31T23:00:00.000Z" }],
  [{ month: "2026-03" }, { since: "2026-02-28T23:00:00.000Z", until: "2026-03-31T22:00:00.000Z" }],
])("in Berlin, %j is %j", (options, filters) => expect(parseFilters(options, NOW)).toEqual(filters));

test.each([
  { since: "01/02/2026" },
  { since: "2026-02-30" },
  { since: "7" },
  { until: "2026-01-01T25:00" },
  { month: "2026-13" },
  { month: "last", since: "7d" },
  { since: "1d", until: "2d" },
])("%j is refused", (options) => {
  expect(() => parseFilters(options, NOW)).toThrow(/--(since|until|month)/);
});

test("lines and their offsets are right across chunk boundaries", () => {
  const path = `${scratchFolder()}/lines`;
  const line = fc
    .tuple(fc.constantFrom("a", "é", "模"), fc.constantFrom(0, 1, 87_381, 262_143, 262_144, 600_000))
    .map(([char, length]) => char.repeat(length));
  fc.assert(
    fc.property(fc.array(line, { minLength: 1, maxLength: 4 }), (lines) => {
      const read = [...readLines(write(path, `${lines.join("\n")}\nend`))];
      return (
        read.map(({ text }) => text).join() === [...lines, "end"].join() &&
        [...readLines(path, read.at(-2).end)][0].text === "end"
      );
    }),
    { numRuns: 30 },
  );
});

test("past its cap the journal drops its oldest segments and counts their spans; a writer whose segment went starts another", () => {
  const folder = scratchFolder();
  const journal = new Journal(folder, "local", () => {});
  for (const spans of [3, 2, 1]) {
    journal.close();
    for (let span = 0; span < spans; span++) journal.append(Buffer.from("123456789\n"));
  }
  expect(enforceCap(folder, 35)).toBe(3);
  expect(readLosses(folder).journal_cap).toBe(3);
  removeSegment(listSegments(folder).at(-1));
  journal.append(Buffer.from("1\n"));
  expect(listSegments(folder).map((segment) => countSpans(segment))).toEqual([2, 1]);
});

test.each([
  [{}, undefined],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "http://a", OTEL_SDK_DISABLED: "TRUE" }, undefined],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "http://a", OTEL_TRACES_EXPORTER: "none" }, undefined],
  [{ OTEL_TRACES_EXPORTER: "otlp" }, "http://localhost:4318/v1/traces"],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "https://kim:secret@a/otlp/?key=secret" }, "https://a/otlp/v1/traces"],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "http://a", OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "http://b/in" }, "http://b/in"],
  [{ OTEL_TRACES_EXPORTER: "zipkin, console" }, "http://localhost:9411/api/v2/spans"],
])("the destination of %j is %s", (env, name) => expect(destinationFrom(env)?.name).toBe(name));

test("a ClickHouse URL's password is in neither its name nor any complaint about it", () => {
  expect(parseAddress("clickhouses://kim:s%40cret@db.example.com/fleet?cluster=c")).toMatchObject({
    origin: "https://db.example.com:8443",
    password: "s@cret",
    name: "clickhouses://db.example.com:8443/fleet",
  });
  for (const password of ["hunter/two", "hunter#two", "12?hunter", "hunter%two", "12/hunter"]) {
    expect(() => parseAddress(`clickhouse://kim:${password}@host/db`)).toThrow(/^(?!.*hunter).*percent-encoded/);
  }
});

test.each([
  [0, "$0.00"],
  [0.00004, "<$0.0001"],
  [0.01234, "$0.0123"],
  [999.999, "$1,000.00"],
  [25891.5, "$25,891.50"],
])("%s dollars are shown as %s", (usd, shown) => {
  expect(formatMoney(usd)).toBe(shown);
});
