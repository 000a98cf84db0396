import { isObject, tryParseJson } from "../../../core/common/errors.ts";
import { pathsIn } from "../../../core/config/paths.ts";
import { savedSecrets } from "../../../core/errors/masking/credentials.ts";
import { Transcript } from "../../../core/errors/masking/transcript.ts";
import type { PrivateData } from "../../../core/recording/stored-text.ts";
import type { SessionSource } from "./sources.ts";

/** What the errors in one session file might repeat. */
export class SessionTexts {
  readonly #source: SessionSource;
  readonly #fromOffset: number;
  readonly #transcript = new Transcript();
  /** Few runs meet an error, so these are not read until one does. */
  #earlier?: PrivateData;

  /** `fromOffset` is where this run starts to read. An earlier run has passed what lies before it. */
  constructor(source: SessionSource, fromOffset: number) {
    this.#source = source;
    this.#fromOffset = fromOffset;
  }

  /** Takes a message, or an entry of any other type. */
  add(source: object): void {
    this.#transcript.add(source);
  }

  soFar(): PrivateData {
    this.#earlier ??= { secrets: savedSecrets(pathsIn().agent), request: this.#readEarlierTexts() };
    return { secrets: this.#earlier.secrets, request: this.#earlier.request.concat(this.#transcript.texts()) };
  }

  #readEarlierTexts(): string[] {
    const transcript = new Transcript();
    for (const { text = "", end } of this.#fromOffset > 0 ? this.#source.lines(0) : []) {
      if (end > this.#fromOffset) break;
      const json = tryParseJson(text);
      if (isObject(json)) transcript.add(isObject(json.message) ? json.message : json);
    }
    return transcript.texts();
  }
}
