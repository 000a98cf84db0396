/** Where a failure happened, as far as statuses and codes show. A kind claims no root cause. */
export type FailureKind =
  "auth" | "rate-limit" | "transport" | "decode" | "tool" | "resource" | "cancelled" | "unknown";

interface Boundaries {
  stage?: string | null;
  status?: number | null;
  networkCode?: string | null;
}

export function failureKind({ stage, status, networkCode }: Boundaries, aborted = false): FailureKind {
  if (aborted) return "cancelled";
  if (stage === "tool" || stage === "resource") return stage;
  if (status === 401 || status === 403) return "auth";
  if (status === 429) return "rate-limit";
  if (stage === "decode") return "decode";
  return networkCode && (stage === "request" || stage === "stream") ? "transport" : "unknown";
}
