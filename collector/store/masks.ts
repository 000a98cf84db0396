import { withoutLogin } from "../../core/errors/masking/urls.ts";
import type { Kind } from "../../core/recording/records.ts";
import { ERROR_COLUMNS } from "./store.ts";

export type Mask = (text: string) => string;

/** The columns of a kind of record that can hold a secret, each with what removes it. */
export function masksOf(kind: Kind, maskError: Mask): Record<string, Mask> {
  const ofErrors = kind === "tasks" ? [] : ERROR_COLUMNS.map((column) => [column, maskError]);
  // Earlier releases stored this URL as the CI system gave it.
  return { ...Object.fromEntries(ofErrors), ci_run_url: withoutLogin };
}
