import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { Config } from "../config/load.ts";
import { examine, type Finding } from "../recording/diagnose.ts";
import type { Response } from "../recording/evidence.ts";
import { outputLength, providerText } from "../recording/messages.ts";
import { askPiWith, type Budget, editFor, type PiPredicates, type Situation } from "../rules/decide.ts";
import { ORIGINAL_ERROR_DIAGNOSTIC } from "../rules/markers.ts";

export interface Judgement {
  finding: Finding;
  situation: Situation;
  /** The message that pi should see instead, if the rule needs a change. */
  edited?: AssistantMessage;
  /** The provider's words are no longer in the error text. */
  replaced: boolean;
}

export interface Circumstances {
  response: Response | null;
  budget: Budget;
  config: Config;
  predicates: PiPredicates;
}

export function judge(message: AssistantMessage, { response, budget, config, predicates }: Circumstances): Judgement {
  const { diagnostics = [], errorMessage = "" } = message;
  const sighting = {
    text: providerText(message),
    atMs: Date.now(),
    response,
    diagnostics,
    hadOutput: outputLength(message) > 0,
  };
  const finding = examine(sighting, message, config.rules);
  const askPi = askPiWith(predicates, message.provider);
  const situation = { text: errorMessage, status: finding.evidence.status, rule: finding.winner, budget, askPi };
  const edit = config.settings.mode === "enforce" ? editFor(situation) : undefined;
  if (!edit) return { finding, situation, replaced: false };

  const edited = { ...message, errorMessage: edit.text };
  if (edit.replaced) {
    edited.diagnostics = [
      ...diagnostics,
      { type: ORIGINAL_ERROR_DIAGNOSTIC, timestamp: Date.now(), error: { message: finding.text } },
    ];
  }
  return { finding, situation, edited, replaced: edit.replaced };
}
