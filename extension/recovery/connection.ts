// pi shows an extension no keep-alives, and can end a request for it only as the user's abort. But pi's HTTP client,
// undici, publishes each request's socket on Node's diagnostics channels, which displaces nobody.
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { Socket } from "node:net";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

interface Request {
  completed: boolean;
}

/** Over HTTP/1.1, the headers are names and values in turn. */
interface Answer {
  request: Request;
  response: { headers: unknown };
}

/** Over HTTP/2 a socket is shared, so no such response counts as the same. */
function isSameResponse({ response: { headers: raw } }: Answer, headers: Record<string, string>): boolean {
  if (!Array.isArray(raw) || raw.length === 0) return false;
  const words = raw.map((word: Buffer) => word.toString("latin1"));
  return words.every((name, index) => {
    const isChecked = index % 2 === 0 && !/^set-cookie$/i.test(name);
    return !isChecked || headers[name.toLowerCase()]?.includes(words[index + 1]?.trim() ?? "");
  });
}

/**
 * The connection that one of pi's requests is answered on. It is known only if exactly one response in this process has
 * the headers that pi reports, so never for a websocket, or for an adapter with an HTTP client of its own.
 */
export class Connection {
  readonly #stopLooking: () => void;
  #found?: { request: Request; socket: Socket };

  constructor(pi: ExtensionAPI) {
    const sockets = new WeakMap<Request, Socket>();
    const answers: Answer[] = [];
    const onSent = (message: unknown): void => {
      const { request, socket } = message as { request: Request; socket: Socket };
      sockets.set(request, socket);
    };
    const onAnswer = (message: unknown): void => void answers.push(message as Answer);
    subscribe("undici:client:sendHeaders", onSent);
    subscribe("undici:request:headers", onAnswer);
    const unhook = pi.on("after_provider_response", ({ status, headers }) => {
      if (status >= 400) return;
      this.close();
      const [match, another] = answers.filter((answer) => isSameResponse(answer, headers));
      const socket = match && !another ? sockets.get(match.request) : undefined;
      this.#found = match && socket && { request: match.request, socket };
    });
    this.#stopLooking = () => {
      unsubscribe("undici:client:sendHeaders", onSent);
      unsubscribe("undici:request:headers", onAnswer);
      unhook();
    };
  }

  /** Grows with every keep-alive. Undefined if the connection is not known. */
  get bytesRead(): number | undefined {
    return this.#socket?.bytesRead;
  }

  /** To pi this is a stream that broke, which it sends again. */
  cut(reason: string): void {
    this.#socket?.destroy(Object.assign(new Error(reason), { code: "ETIMEDOUT" }));
  }

  close(): void {
    this.#stopLooking();
  }

  /** Once the response is complete, the socket may serve another request. */
  get #socket(): Socket | undefined {
    return this.#found?.request.completed === false ? this.#found.socket : undefined;
  }
}
