import { type ErrorInput, type ProviderError, readError } from "../../core/errors/provider-error.ts";
import { withLimit } from "../../core/limits/cap-reset.ts";
import type { LimitTracker, Reading } from "../../core/limits/tracker.ts";
import { diagnose } from "../../core/recording/diagnosis.ts";
import type { Diagnosis } from "../../core/recording/records.ts";
import type { Classification } from "../../core/rules/classification.ts";
import { classify } from "../../core/rules/classify.ts";
import { describeTimeout } from "../../core/rules/time-limit.ts";
import type { Conversation } from "./conversation.ts";
import type { Surroundings } from "./surroundings.ts";

/** An error together with what it means. */
export interface ErrorReading {
  error: ProviderError;
  classification: Classification;
  limit?: Reading;
}

/** Reads a session's errors by the user's rules. They are dated by the wall clock, as a provider's resets are. */
export class ErrorReader {
  readonly #around: Surroundings;
  readonly #conversation: Conversation;
  readonly #limits: LimitTracker;
  readonly #diagnoses = new WeakMap<ProviderError, Partial<Diagnosis>>();

  constructor(around: Surroundings, conversation: Conversation, limits: LimitTracker) {
    this.#around = around;
    this.#conversation = conversation;
    this.#limits = limits;
  }

  read(seen: Omit<ErrorInput, "atMs">): ErrorReading {
    const error = readError({ ...seen, atMs: this.#around.clock.now() });
    const classification = classify(error, this.#around.reloadConfig().rules);
    if (classification.timedOut) this.#around.warn(describeTimeout(classification.timedOut));
    return withLimit(error, classification, this.#limits);
  }

  /** The error's columns. Masking searches the whole conversation, so it is done once for each error. */
  diagnose({ error, classification }: ErrorReading): Partial<Diagnosis> {
    const diagnosis = this.#diagnoses.get(error) ?? diagnose(error, classification, this.#conversation.privateData());
    this.#diagnoses.set(error, diagnosis);
    return diagnosis;
  }
}
