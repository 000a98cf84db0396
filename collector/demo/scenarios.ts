import type { Rule } from "../../extension/rules/schema.ts";
import type { Step } from "./provider.ts";

export interface Scenario {
  story: string;
  model: "relay/coder-large" | "direct/coder-fast";
  project: string;
  script: Step[];
}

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
const unavailable = failure(503, { message: "Service unavailable" });
const overloaded = failure(529, { type: "overloaded_error", message: "Overloaded" });
const shop = { model: "relay/coder-large", project: "shop" } as const;
const docs = { model: "direct/coder-fast", project: "docs-site" } as const;

export const SCENARIOS: Scenario[] = [
  {
    ...shop,
    story: "a tool fails, and the task still succeeds",
    script: [{ command: "exit 1" }, { command: "echo fixed" }, reply],
  },
  { ...docs, story: "a good reply", script: [reply] },
  {
    ...shop,
    story: "429, 503, then success: pi retries by itself",
    script: [failure(429, { message: "Too many requests" }), unavailable, reply],
  },
  {
    ...shop,
    story: "a relay's own code, which a custom rule retries",
    script: [failure(400, { code: "E77", message: "Switching upstream" }), reply],
  },
  {
    ...shop,
    story: "a throttle that mentions billing: pi would give up; we wait 1 s",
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
  { ...docs, story: "an outage that outlasts the retries", script: [overloaded, overloaded, overloaded, overloaded] },
  {
    ...shop,
    story: "an empty balance sent as 429: one request, not four",
    script: [failure(429, { code: "1113", message: "Insufficient balance" })],
  },
];
