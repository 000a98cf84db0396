import { join } from "node:path";
import { fromNpm } from "./tools.ts";

export function setup() {
  const modules = fromNpm("pi-1.0.3", "@earendil-works/pi-coding-agent@1.0.3");
  process.env.PI_UNDER_TEST = join(modules, "@earendil-works", "pi-coding-agent");
}
