export type { AdviceRow } from "./wording.ts";
