import { isObject, tryParseJson } from "../common/errors.ts";

/** A pi sets it for its tools: a JSON object that names the task which runs them. */
export const PARENT_VARIABLE = "PI_RETRACE_PARENT";

/** The task whose tool started this process, if one did. */
export function parentTaskId(env: NodeJS.ProcessEnv): string | undefined {
  const link = tryParseJson(env[PARENT_VARIABLE] ?? "");
  return isObject(link) && typeof link.taskId === "string" ? link.taskId : undefined;
}
