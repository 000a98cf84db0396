import type { Rule } from "../../core/rules/schema.ts";
import type { LoggedRequest, Responder, Step } from "./provider.ts";

export interface Scenario {
  story: string;
  model: "relay/coder-large" | "direct/coder-fast";
  project: string;
  script: Step[];
  /** After the script, the provider stays down until this long after the first request. */
  outageMs?: number;
  /** After the script, this may refuse a request for what it holds. */
  judge?: Responder;
  /** Settings for this run, as environment variables. */
  env?: Record<string, string>;
  /** Runs pi without the extension, so nothing is recorded. */
  piAlone?: boolean;
  /** Goes on in the session of the scenario before. */
  continues?: boolean;
}

/** pi's delays, and the long outage, are this many times shorter than in life. */
export const SPEED_UP = 50;

export const DEMO_RULE: Rule = {
  id: "relay-e77",
  name: "The relay is switching upstreams",
  verdict: "retryable",
  match: [{ kind: "jsonPath", path: "error.code", operator: "equals", value: "E77" }],
  class: "provider",
  source: "custom",
  reason: "relay",
};

const failure = (status: number, error: object, headers?: Step["headers"]): Step => ({
  status,
  body: { error },
  headers,
  delayMs: 60,
});
const reply: Step = { delayMs: 120 };
export const unavailable = failure(503, { message: "Service unavailable" });
const overloaded = failure(529, { type: "overloaded_error", message: "Overloaded" });
const shop = { model: "relay/coder-large", project: "shop" } as const;
const docs = { model: "direct/coder-fast", project: "docs-site" } as const;

const longOutage = { ...shop, script: Array<Step>(4).fill(unavailable), outageMs: 90_000 / SPEED_UP };
const capUntil = (reset: string): Step =>
  failure(429, { type: "usage_limit_reached", message: `You have reached your usage limit. Try again in ${reset}.` });

const BAD_TOOL_NAME = "bash -c";
const refuseBadName = ({ body }: LoggedRequest): Step | undefined =>
  JSON.stringify(body).includes(`"name":"${BAD_TOOL_NAME}"`)
    ? failure(400, { message: "Invalid 'messages[2].tool_calls[0].function.name': string does not match pattern." })
    : undefined;
const badCall = { ...shop, script: [{ command: "ls", toolName: BAD_TOOL_NAME }], judge: refuseBadName };

export const SCENARIOS: Scenario[] = [
  { ...longOutage, story: `a 90 s outage, played ${SPEED_UP} times faster`, piAlone: true },
  { ...longOutage, story: "the same outage, with recovery on", env: { PI_RETRACE_AUTO: "true" } },
  {
    ...shop,
    story: "a five-hour cap in mid task, with a fallback model",
    script: [{ command: "echo built" }, capUntil("5h"), reply],
    env: { PI_RETRACE_FALLBACK_MODELS: docs.model },
  },
  { ...badCall, story: "a malformed tool call gets every later request refused", piAlone: true },
  { ...badCall, story: "the same call, with fixRequests on", env: { PI_RETRACE_FIX_REQUESTS: "true" } },
  {
    ...shop,
    story: "a tool fails",
    script: [{ command: "exit 1" }, { command: "echo fixed" }, reply],
  },
  {
    ...shop,
    story: "429, then 503, which pi retries by itself",
    script: [failure(429, { message: "Too many requests" }), unavailable, reply],
  },
  {
    ...shop,
    story: "a relay's own code, which a custom rule retries",
    script: [failure(400, { code: "E77", message: "Switching upstream" }), reply],
  },
  {
    ...shop,
    story: "a throttle that pi would give up on, as it mentions billing",
    script: [
      failure(
        429,
        { message: "Rate limit reached on tokens per minute. Add a card under billing." },
        { "retry-after": "1" },
      ),
      reply,
    ],
  },
  {
    ...shop,
    story: "a stream that breaks midway",
    script: [{ text: "First, open the file. ".repeat(40), breaks: "cut" }, reply],
  },
  { ...docs, story: "an overload, with recovery off", script: Array<Step>(4).fill(overloaded) },
  { ...docs, story: 'the user comes back and types "continue"', script: [overloaded, reply], continues: true },
  {
    ...shop,
    story: "an empty balance sent as 429, which pi would try four times",
    script: [failure(429, { code: "1113", message: "Insufficient balance" })],
  },
];
