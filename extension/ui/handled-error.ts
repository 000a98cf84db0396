import type { FixOffer } from "../../core/fixes/fix.ts";
import type { Decided } from "../../core/policy/decide.ts";
import type { State } from "../../core/policy/state.ts";
import type { PolicySettings, Step } from "../../core/policy/step.ts";
import type { Attempt } from "../../core/recording/records.ts";
import type { ErrorReading } from "../recording/error-reader.ts";

/** An error, what was decided about it and on what grounds, and its record. Notices are written from this. */
export interface HandledError extends ErrorReading {
  decided: Decided;
  /** What came of it. That is not the decided step if the settings changed during the wait. */
  step: Step;
  /** The change to the request that might have answered it. */
  offer?: FixOffer;
  /** The machine's state when the error came. */
  before: State;
  settings: PolicySettings;
  attempt: Attempt;
}
