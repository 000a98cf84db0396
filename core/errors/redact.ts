// The one way from an error's text to the text that may be printed or stored.
import { formatCount } from "../common/figures.ts";
import { MAX_SCANNED_LENGTH, MAX_TEXT_LENGTH } from "./limits.ts";
import { isCommonPhrase } from "./masking/common-words.ts";
import { secretsInEnvironment } from "./masking/credentials.ts";
import { quotationsIn } from "./masking/quotations.ts";
import { type Reading, readingsOf, type Span } from "./masking/readings.ts";
import { secretsIn } from "./masking/secret-shapes.ts";

const MASK = "[masked]";
/** Shorter texts turn up in errors by chance, and masking them would only garble the error. */
const MIN_PRIVATE_LENGTH = 6;
const OPENING_LENGTH = 40;
const TAIL_LENGTH = 2048;
const MAX_ROUNDS = 5;

interface Cover {
  span: Span;
  mask: string;
}

/** Spans that overlap or touch get one mask. */
function covered(text: string, covers: Cover[]): string {
  let result = "";
  let from = 0;
  for (const { span, mask } of covers.toSorted((a, b) => a.span[0] - b.span[0])) {
    const [start, end] = span;
    if (start === end) continue;
    if (start > from || result === "") result += text.slice(from, start) + mask;
    from = Math.max(from, end);
  }
  return result + text.slice(from);
}

const asWritten = ({ writtenAt }: Reading, [start, end]: Span): Span => [writtenAt(start), writtenAt(end)];

function quotationCovers(text: string, readings: Reading[]): Cover[] {
  const found = new Uint8Array(text.length);
  return readings.flatMap((reading) => {
    const quotations = quotationsIn(reading.text, (index) => found[reading.writtenAt(index)] === 1);
    return Array.from(quotations, ({ span, quoteAt }) => {
      const quote = quoteAt === undefined ? "" : text.slice(...asWritten(reading, [quoteAt, quoteAt + 1]));
      found.fill(1, ...asWritten(reading, span));
      return { span: asWritten(reading, span), mask: quote + MASK + quote };
    });
  });
}

/** A long value is known by its opening, and masked as far as the text follows it: errors often cut a quotation short. */
function* occurrences(text: string, value: string): Generator<Span> {
  const opening = value.slice(0, OPENING_LENGTH);
  for (let start = text.indexOf(opening), end = 0; start >= 0; start = text.indexOf(opening, end)) {
    end = start + opening.length;
    while (end < text.length && text[end] === value[end - start]) end++;
    yield [start, end];
  }
}

/** A mask that began inside an escape, as at the `n` of `\n`, would leave a body that is no longer JSON. */
function fromStartOfEscape(text: string, [start, end]: Span): Span {
  const opening = /\\+(?:u[\da-f]{0,3})?$/i.exec(text.slice(Math.max(0, start - 20), start))?.[0] ?? "";
  return [start - opening.length, end];
}

/** Everything is found before anything is masked, since one mask could hide the label or the rest of another secret. */
function masked(text: string, known: readonly string[]): string {
  const readings = readingsOf(text);
  const secrets = readings
    .flatMap((reading) =>
      [...secretsIn(reading.text), ...known.flatMap((value) => [...occurrences(reading.text, value)])].map((span) =>
        asWritten(reading, span),
      ),
    )
    .filter((span) => text.slice(...span) !== MASK)
    .map((span) => ({ span: fromStartOfEscape(text, span), mask: MASK }));
  return covered(text, [...quotationCovers(text, readings), ...secrets]);
}

const gapMark = (characters: number): string => `\n[… ${formatCount(characters)} characters left out …]\n`;

/** Keeps both ends, since the cause often stands last. `unread` characters followed the text, and hide its true end. */
function shortened(text: string, unread: number): string {
  if (text.length <= MAX_TEXT_LENGTH && unread === 0) return text.toWellFormed();
  const tail = unread === 0 ? text.slice(-TAIL_LENGTH) : "";
  const head = text.slice(0, MAX_TEXT_LENGTH - tail.length - gapMark(text.length + unread).length);
  return (head + gapMark(text.length + unread - head.length - tail.length) + tail).toWellFormed();
}

const isWorthMasking = (text: string): boolean =>
  text.length >= MIN_PRIVATE_LENGTH && !MASK.includes(text) && !isCommonPhrase(text);

/** Unescaping an error also undoes whatever looks like an escape in the value itself. A form writes a space as `+`. */
const spellingsOf = (value: string): string[] => [
  ...readingsOf(value).map(({ text }) => text),
  JSON.stringify(value).slice(1, -1),
  value.replaceAll(" ", "+"),
];

/**
 * Masks secrets by their shape, and `privateTexts` wherever the error repeats one: the known credentials, and
 * what `sharedTexts` found of the request. The result has at most MAX_TEXT_LENGTH characters, and redacting it again
 * changes nothing.
 */
export function redact(text: string, privateTexts: readonly string[] = secretsInEnvironment(process.env)): string {
  const longest = Math.max(OPENING_LENGTH, Math.min(text.length, MAX_SCANNED_LENGTH));
  const known = [
    ...new Set(privateTexts.filter(isWorthMasking).flatMap((value) => spellingsOf(value.slice(0, longest)))),
  ];
  let result = text;
  // A mask or a cut puts new neighbours side by side, and together they may look like a secret.
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const scanned = result.slice(0, MAX_SCANNED_LENGTH);
    const next = shortened(masked(scanned, known), result.length - scanned.length);
    if (next === result) break;
    result = next;
  }
  return result;
}
