import { isObject } from "../common/errors.ts";

/** A request that a codemode script made to a classifier or an image model, and that failed. */
export interface FailedScriptRequest {
  id: string;
  /** Such as `models.classify`. */
  name: string;
  provider: string;
  model: string;
  text: string;
  durationMs: number | null;
}

/** These requests pass none of pi's hooks. All that shows of them is a row in the details of the tool's result. */
export function failedScriptRequests(details: unknown): FailedScriptRequest[] {
  if (!isObject(details) || !Array.isArray(details.calls)) return [];
  return details.calls.filter(isObject).flatMap(({ id, name, args, status, error, durationMs }) => {
    const [, provider, model] = /^([^/]+)\/(.+)$/.exec(String(args)) ?? [];
    if (status !== "error" || typeof name !== "string" || !name.startsWith("models.") || !provider || !model) return [];
    const text = typeof error === "string" ? error : "";
    return {
      id: String(id),
      name,
      provider,
      model,
      text,
      durationMs: typeof durationMs === "number" ? durationMs : null,
    };
  });
}
