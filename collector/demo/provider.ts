import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** One scripted answer. With no `status` it is a streamed reply. */
export interface Step {
  status?: number;
  body?: unknown;
  headers?: Record<string, string>;
  text?: string;
  /** Has the model call pi's bash tool with this. */
  command?: string;
  /** The name that the model gives that tool, if it gets it wrong. */
  toolName?: string;
  /** The arguments of a call to another tool than bash. */
  input?: object;
  /** How the stream ends, if not well: the socket is cut, it stays open, a frame is not JSON, or no response begins. */
  breaks?: "cut" | "hang" | "garbage" | "refuse";
  /** After its first token, the stream sends only keep-alives until this is settled. */
  thinksUntil?: Promise<unknown>;
  finish?: string;
  delayMs?: number;
  /** The answer waits for this. */
  after?: Promise<unknown>;
  /** The size of the context, as the reply reports it. */
  inputTokens?: number;
}

export interface LoggedRequest {
  atMs: number;
  path: string;
  body: { model?: string };
}

/** Answers a request that the script has no step for. */
export type Responder = (request: LoggedRequest) => Step | undefined;

export interface Provider {
  url: string;
  /** Answers still to give, in order. When it is empty, `respond` is asked, and failing that the reply is a good one. */
  script: Step[];
  respond?: Responder;
  requests: LoggedRequest[];
  close(): void;
}

const [INPUT_TOKENS, OUTPUT_TOKENS] = [1200, 80];
const KEEP_ALIVE_EVERY_MS = 100;
const frame = (data: object): string =>
  `${"type" in data ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`;

/** What a step says, whichever API carries it. */
function replyOf({
  text = "Done.",
  command,
  toolName = "bash",
  input = command ? { command } : undefined,
  finish,
  inputTokens = INPUT_TOKENS,
}: Step) {
  return { text, toolName, input, finish, inputTokens };
}

function completionFrames(step: Step): [opening: string, closing: string] {
  const { text, toolName, input, finish, inputTokens } = replyOf(step);
  const call = {
    index: 0,
    id: "call_0",
    type: "function",
    function: { name: toolName, arguments: JSON.stringify(input) },
  };
  const usage = { prompt_tokens: inputTokens, completion_tokens: OUTPUT_TOKENS };
  const end = { choices: [{ index: 0, delta: {}, finish_reason: finish ?? (input ? "tool_calls" : "stop") }], usage };
  return [
    frame({ choices: [{ index: 0, delta: input ? { tool_calls: [call] } : { content: text } }] }),
    `${frame(end)}data: [DONE]\n\n`,
  ];
}

function anthropicFrames(step: Step): [opening: string, closing: string] {
  const { text, toolName, input, finish, inputTokens } = replyOf(step);
  const block = input ? { type: "tool_use", id: "toolu_0", name: toolName, input: {} } : { type: "text", text: "" };
  const delta = input
    ? { type: "input_json_delta", partial_json: JSON.stringify(input) }
    : { type: "text_delta", text };
  const opening = [
    {
      type: "message_start",
      message: { id: "msg_0", role: "assistant", content: [], usage: { input_tokens: inputTokens, output_tokens: 0 } },
    },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
  ];
  const closing = [
    { type: "content_block_stop", index: 0 },
    {
      type: "message_delta",
      delta: { stop_reason: finish ?? (input ? "tool_use" : "end_turn") },
      usage: { output_tokens: OUTPUT_TOKENS },
    },
    { type: "message_stop" },
  ];
  return [opening.map(frame).join(""), closing.map(frame).join("")];
}

async function answer(step: Step, path: string, response: ServerResponse): Promise<void> {
  if (step.delayMs) await sleep(step.delayMs);
  await step.after;
  if (step.breaks === "refuse") return void response.destroy();
  if (step.status) {
    response
      .writeHead(step.status, { "content-type": "application/json", ...step.headers })
      .end(JSON.stringify(step.body ?? {}));
    return;
  }
  const [opening, closing] = path.includes("/messages") ? anthropicFrames(step) : completionFrames(step);
  response.writeHead(200, { "content-type": "text/event-stream", ...step.headers }).write(opening);
  if (step.thinksUntil) {
    const keepAlives = setInterval(() => response.write(": keep-alive\n\n"), KEEP_ALIVE_EVERY_MS);
    await Promise.race([step.thinksUntil, once(response, "close")]).finally(() => clearInterval(keepAlives));
  }
  if (step.breaks === "cut") await sleep(50).then(() => response.destroy());
  else if (step.breaks !== "hang") response.end(step.breaks === "garbage" ? "data: {not json\n\n" : closing);
}

/** A model provider on loopback that speaks OpenAI's completions and Anthropic's messages. */
export async function startProvider(script: Step[] = []): Promise<Provider> {
  const requests: LoggedRequest[] = [];
  const server = createServer((request, response) => {
    const [atMs, path] = [Date.now(), request.url ?? ""];
    json(request)
      .then((body) => {
        const logged = { atMs, path, body } as LoggedRequest;
        requests.push(logged);
        return answer(script.shift() ?? provider.respond?.(logged) ?? {}, path, response);
      })
      .catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = (): void => server.close().closeAllConnections();
  const provider: Provider = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    script,
    requests,
    close,
  };
  return provider;
}
