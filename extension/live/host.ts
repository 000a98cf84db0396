import type { compact, resizeImage } from "@earendil-works/pi-coding-agent";
import type { PiPredicates } from "../../core/policy/decide.ts";

/** What the running pi tells us about itself. */
export interface Host {
  predicates: PiPredicates;
  compact: typeof compact;
  resizeImage: typeof resizeImage;
  version: string;
  agentFolder: string;
  /** Where our built files are. */
  distFolder: string;
}
