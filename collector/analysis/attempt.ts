import type { Attempt } from "../../core/recording/records.ts";
import type { ErrorClass } from "../../core/rules/classification.ts";
import { type ClassifiedRow, storedClassification } from "../../core/rules/stored-classification.ts";

type Identity = "attempt_id" | "call_id" | "task_id" | "session_id" | "host" | "provider" | "model";

/** The columns of the view `attempts` that every analysis reads. */
export type AttemptRow = ClassifiedRow &
  Pick<Attempt, Identity | "attempt_no" | "trigger" | "outcome" | "stage" | "failure_kind">;

export const isError = (attempt: AttemptRow): boolean => attempt.outcome === "error";
export const classOf = (error: AttemptRow): ErrorClass => storedClassification(error).errorClass;
export const modelOf = ({ provider, model }: Pick<Attempt, "provider" | "model">): string =>
  `${provider ?? "?"}/${model ?? "?"}`;
/** Whether the request failed on the way, with no word from the provider. */
export const gotNoAnswer = ({ http_status, failure_kind, reason }: AttemptRow): boolean =>
  http_status === null && (failure_kind === "transport" || reason === "transport" || reason === "timeout");
