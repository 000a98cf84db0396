/** Each kind, with the next thing to check. A kind claims no root cause. */
export const NEXT_CHECK = {
  auth: "Check the credential and what it may access.",
  "rate-limit": "Check the wait budget and how many agents run at once.",
  transport: "Check DNS, the proxy and the link.",
  decode: "Check the raw response on a small sample.",
  tool: "Check the tool's input.",
  resource: "Check the file, or the name collision: run pi-retrace doctor.",
  cancelled: "Check what the interrupted tools had already changed.",
  unknown: 'We do not recognise this error. "pi-retrace explain" shows what was read from it.',
} as const;

export type FailureKind = keyof typeof NEXT_CHECK;

export function nextCheck(kind: unknown): string {
  return Object.hasOwn(NEXT_CHECK, String(kind)) ? NEXT_CHECK[kind as FailureKind] : NEXT_CHECK.unknown;
}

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
