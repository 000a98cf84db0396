// What pi loads. pi's loader compiles each file that it imports, so the rest comes in as a bundle that we load
// ourselves, and pi's exports, which only its loader can resolve, are handed over from here.
import module from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { isContextOverflow, isRetryableAssistantError } from "@earendil-works/pi-ai";
import { compact, type ExtensionAPI, getAgentDir, resizeImage, VERSION } from "@earendil-works/pi-coding-agent";
import type { Host } from "./live/host.ts";
import { loadBundle } from "./load-bundle.ts";

export default function piRetrace(pi: ExtensionAPI): void {
  const distFolder = fileURLToPath(new URL(".", import.meta.url));
  const main = loadBundle<typeof import("./index.ts")>(
    join(distFolder, "extension-main.cjs"),
    module.getCompileCacheDir?.(),
  );
  main.exports.register(pi, {
    predicates: { isContextOverflow, isRetryableAssistantError } as Host["predicates"],
    compact,
    resizeImage,
    version: VERSION,
    agentFolder: getAgentDir(),
    distFolder,
  });
  pi.on("agent_settled", main.saveCode);
}
