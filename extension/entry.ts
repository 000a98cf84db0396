// What pi loads. pi's loader compiles each file that it imports, so the rest comes in through Node's own `require`,
// and pi's exports, which only its loader can resolve, are handed over from here.
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { isContextOverflow, isRetryableAssistantError } from "@earendil-works/pi-ai";
import { type ExtensionAPI, getAgentDir, VERSION } from "@earendil-works/pi-coding-agent";
import type { Host } from "./live/host.ts";

export default function piRetrace(pi: ExtensionAPI): void {
  const { register } = createRequire(import.meta.url)("./extension-main.cjs") as typeof import("./index.ts");
  register(pi, {
    predicates: { isContextOverflow, isRetryableAssistantError } as Host["predicates"],
    version: VERSION,
    agentFolder: getAgentDir(),
    distFolder: fileURLToPath(new URL(".", import.meta.url)),
  });
}
