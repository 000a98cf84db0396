// What the pages call an error.
import { providerMessage } from "../../../core/errors/error-body.ts";
import type { Attempt, ErrorGroup } from "../data/rows.ts";
import { dotted } from "./format.ts";

type Diagnosis = Pick<Attempt, "reason" | "failure_kind" | "http_status" | "error_code">;

const LONGEST_TITLE = 100;
const FINGERPRINT_SHOWN = 6;

/** How it was classified. Many different errors share this. */
export function errorName(error: Diagnosis): string {
  const kind = error.reason ?? (error.failure_kind === "unknown" ? null : error.failure_kind);
  return dotted(kind, error.http_status, error.error_code) || "unclassified error";
}

/** The provider's own words, if its text was stored. */
export function errorTitle(error: Diagnosis, text: string | null): string {
  const letters = [...providerMessage(text ?? "")];
  if (letters.length === 0) return errorName(error);
  return letters.length > LONGEST_TITLE ? `${letters.slice(0, LONGEST_TITLE).join("")}…` : letters.join("");
}

/** A title for each group. Groups that would share one are told apart by their status, or else by their fingerprint. */
export function distinctTitles(groups: ErrorGroup[]): Map<ErrorGroup, string> {
  const byTitle = Map.groupBy(groups, (group) => errorTitle(group, group.example));
  return new Map(
    [...byTitle].flatMap(([title, namesakes]) => {
      if (namesakes.length === 1) return namesakes.map((group) => [group, title]);
      const statuses = new Set(namesakes.flatMap((group) => group.http_status ?? []));
      const markOf = ({ http_status, fingerprint }: ErrorGroup): string | number | null =>
        statuses.size === namesakes.length ? http_status : `#${fingerprint?.slice(-FINGERPRINT_SHOWN) ?? "none"}`;
      return namesakes.map((group) => [group, `${title} (${markOf(group)})`]);
    }),
  );
}

/** Only a try that the HTTP layer resent has no key, since pi keeps no message of it. */
export function whyNoText({ attempt_key }: Pick<Attempt, "attempt_key">): string {
  return attempt_key === null
    ? "pi's HTTP layer resent this request by itself, and does not show the text of such a response."
    : "No text came with it. It stays on the sender's machine unless exportErrorText is set.";
}
