import { join } from "node:path";
import { replaceFile } from "../../extension/common/files.ts";

export const PRICES = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };

/** Gives pi two models on the scripted provider: `relay/coder-large`, OpenAI-style, and `direct/coder-fast`, Anthropic-style. */
export function writeAgentFolder(
  folder: string,
  providerUrl: string,
  settings: object,
  modelFields: object = {},
): void {
  const model = { contextWindow: 200_000, maxTokens: 8192, cost: PRICES, ...modelFields };
  const providers = {
    relay: {
      baseUrl: `${providerUrl}/v1`,
      api: "openai-completions",
      apiKey: "none",
      models: [{ id: "coder-large", ...model }],
    },
    direct: {
      baseUrl: providerUrl,
      api: "anthropic-messages",
      apiKey: "none",
      models: [{ id: "coder-fast", ...model }],
    },
  };
  replaceFile(join(folder, "models.json"), JSON.stringify({ providers }));
  replaceFile(
    join(folder, "settings.json"),
    JSON.stringify({ defaultProvider: "relay", defaultModel: "coder-large", ...settings }),
  );
}

/** The user's environment without what would send scripted runs to a real collector or proxy, or change them. */
export function isolatedEnvironment(folder: string): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(?:OTEL_|PI_|TRACEPARENT$)|_PROXY$/i.test(name));
  return { ...Object.fromEntries(inherited), PI_CODING_AGENT_DIR: folder, PI_OFFLINE: "1" };
}
