import { isObject } from "../../common/errors.ts";

/** More than the largest context window holds, so what is forgotten can be in no request. */
const MAX_REMEMBERED_LENGTH = 8_000_000;
/** A shorter argument, such as a flag or a word to search for, turns up in errors by chance. */
const MIN_ARGUMENT_LENGTH = 12;
/** A call this short is also known as JSON, since each of its arguments may be too short to be known alone. */
const SHORT_CALL_LENGTH = 200;

function stringsIn(value: unknown, depth = 0): string[] {
  if (typeof value === "string") return [value];
  return isObject(value) && depth < 32 ? Object.values(value).flatMap((inner) => stringsIn(inner, depth + 1)) : [];
}

function textsOfCall(args: object): string[] {
  const values = stringsIn(args).filter(({ length }) => length >= MIN_ARGUMENT_LENGTH);
  return values.some(({ length }) => length > SHORT_CALL_LENGTH) ? values : [...values, JSON.stringify(args)];
}

function textsOfBlock(block: unknown): unknown[] {
  if (!isObject(block)) return [block];
  return isObject(block.arguments) ? textsOfCall(block.arguments) : [block.text ?? block.thinking];
}

/** The texts of a session that a provider might quote back in an error. They are only ever held in memory. */
export class Transcript {
  /** The system prompt is in every request, however long ago it was written. */
  readonly #instructions = new Set<string>();
  #texts: string[] = [];
  #length = 0;

  /** Takes a message of any role, or a session entry with content or a summary, whatever shape a file gave it. */
  add(message: object): void {
    const { role, content, summary, command, output, sections } = message as Record<string, unknown>;
    const blocks = Array.isArray(content) ? content : [content];
    for (const text of [...blocks.flatMap(textsOfBlock), summary, command, output, ...stringsIn(sections)]) {
      if (typeof text !== "string") continue;
      if (role === "system") this.#instructions.add(text);
      else this.#remember(text.trim());
    }
  }

  texts(): string[] {
    return [...this.#instructions, ...this.#texts];
  }

  /** The oldest texts go in batches, which keeps the cost of one message constant. */
  #remember(text: string): void {
    this.#texts.push(text);
    this.#length += text.length;
    if (this.#length <= 2 * MAX_REMEMBERED_LENGTH) return;
    let forgotten = 0;
    for (const { length } of this.#texts) {
      if (this.#length - length < MAX_REMEMBERED_LENGTH) break;
      this.#length -= length;
      forgotten++;
    }
    this.#texts = this.#texts.slice(forgotten);
  }
}
