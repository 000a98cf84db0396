import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { parseArgs } from "node:util";
import { CREDENTIAL_NAME, savedSecrets, secretsInCredential } from "../../core/errors/masking/credentials.ts";

/** Node announces here each request that `fetch` or a websocket is about to send. */
const REQUESTS = "undici:request:create";
const MAX_REMEMBERED = 64;

/**
 * The credentials that pi has used. A key from a `!command`, or from another extension, is in no file and in none of
 * pi's events, and asking pi for it would run the command again. So we note the headers of requests as they leave.
 */
export class Credentials {
  readonly #agentFolder: string;
  readonly #sent = new Set<string>();

  constructor(agentFolder: string) {
    this.#agentFolder = agentFolder;
    subscribe(REQUESTS, this.#noteRequest);
  }

  /** The files are read each time, since pi renews OAuth tokens and `/login` adds keys. */
  secrets(): string[] {
    const { values } = parseArgs({ options: { "api-key": { type: "string" } }, strict: false });
    const given = typeof values["api-key"] === "string" ? [values["api-key"]] : [];
    return [...savedSecrets(this.#agentFolder), ...[...given, ...this.#sent].flatMap(secretsInCredential)];
  }

  close(): void {
    unsubscribe(REQUESTS, this.#noteRequest);
  }

  /** Whatever this threw would end pi, so it trusts nothing about the message's shape. */
  readonly #noteRequest = (message: unknown): void => {
    const headers = (message as { request?: { headers?: unknown } } | undefined)?.request?.headers;
    if (!Array.isArray(headers)) return;
    for (let at = 0; at < headers.length; at += 2) {
      const [name, value] = [headers[at], headers[at + 1]];
      if (typeof name !== "string" || typeof value !== "string" || !CREDENTIAL_NAME.test(name)) continue;
      // A Set keeps its order, so the value that was sent longest ago is the first.
      this.#sent.delete(value);
      this.#sent.add(value);
      const [oldest = ""] = this.#sent;
      if (this.#sent.size > MAX_REMEMBERED) this.#sent.delete(oldest);
    }
  };
}
