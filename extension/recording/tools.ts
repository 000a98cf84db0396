import type { ToolExecutionEndEvent } from "@earendil-works/pi-coding-agent";
import type { Clock } from "../../core/common/clock.ts";
import { reportedCost } from "../../core/recording/cost.ts";
import type { PaidTool } from "../../core/recording/nearby-sessions.ts";
import { failedScriptRequests } from "../../core/recording/script-requests.ts";
import type { TaskRecorder } from "../../core/recording/task-recorder.ts";
import { offerLink } from "./children.ts";
import type { ErrorReader } from "./error-reader.ts";
import type { Interruption } from "./interruption.ts";

/** Records what fails in one task's tool calls, and links any pi that they start. */
export class Tools {
  readonly paid: PaidTool[] = [];
  readonly #recorder: TaskRecorder;
  readonly #interruption: Interruption;
  readonly #clock: Clock;
  readonly #errors: ErrorReader;

  constructor(recorder: TaskRecorder, interruption: Interruption, clock: Clock, errors: ErrorReader) {
    this.#recorder = recorder;
    this.#interruption = interruption;
    this.#clock = clock;
    this.#errors = errors;
  }

  begin(toolCallId: string, name: string): void {
    this.#interruption.beginTool(toolCallId, name);
    offerLink(this.#recorder.start, true);
  }

  end({ toolCallId, toolName: name, isError, result }: ToolExecutionEndEvent): void {
    const [startedAtMs, nowMs] = [this.#interruption.endTool(toolCallId), this.#clock.now()];
    offerLink(this.#recorder.start, this.#interruption.hasRunningTools);
    const costUsd = reportedCost(result?.usage);
    if (costUsd !== null) this.paid.push({ ran: [startedAtMs, nowMs], costUsd });
    for (const { id, text, provider, model, ...request } of failedScriptRequests(result?.details)) {
      const cause = { ...this.#errors.diagnose(this.#errors.read({ text, provider, model })), provider, model };
      this.#recorder.addToolFailure({ ...request, toolCallId: id, startedAtMs, aborted: false, cause });
    }
    if (!isError) return;
    const aborted = this.#interruption.requested;
    this.#recorder.addToolFailure({ toolCallId, name, startedAtMs, durationMs: nowMs - startedAtMs, aborted });
  }
}
