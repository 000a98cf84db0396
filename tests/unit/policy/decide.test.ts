import { isContextOverflow } from "@earendil-works/pi-ai/utils/overflow";
import { isRetryableAssistantError } from "@earendil-works/pi-ai/utils/retry";
import { expect, test } from "vitest";
import {
  OVERRIDE_TEXT,
  RECOVERY_MARKER,
  RETRY_MARKER,
  SPENT_MARKER,
  STOP_MARKER,
} from "../../../core/errors/markers.ts";
import { readError } from "../../../core/errors/provider-error.ts";
import { askPiWith, decide } from "../../../core/policy/decide.ts";
import { plainSituation } from "../../../core/policy/play.ts";
import { classified, HOUR, policySettings } from "../../support/policy.ts";

const askPi = askPiWith({ isContextOverflow, isRetryableAssistantError }, "a");
const [PI_RETRIES, PI_STOPS, PI_NEVER_RETRIES] = ["503: busy", "400: odd", "429: quota exceeded"];
const transient = classified("transient", "retryable");
const RECOVERS = { recoverForMs: HOUR };
const now = plainSituation("a/main", 0);

function stateAfterFailures(count) {
  const error = readError({ text: PI_RETRIES, atMs: 0 });
  const options = { askPi, now, settings: policySettings(RECOVERS) };
  return Array(count)
    .fill()
    .reduce((state) => decide(error, transient, { ...options, state }).state, undefined);
}
const [USED_UP, CARRIED_ON] = [stateAfterFailures(3), stateAfterFailures(4)];

function decided(text, classification, { settings, ...more } = {}) {
  const options = { askPi, settings: policySettings(settings), now, ...more };
  const { edit, decision, step } = decide(readError({ text, atMs: 0, model: "main" }), classification, options);
  return [edit?.text.replace(text, ""), decision, step.kind];
}

// biome-ignore format: one case to a line
test.each([
  ["nothing is added where pi agrees", PI_RETRIES, transient, {}, [undefined, "retry", "retry"]],
  ["the retry marker brings pi to retry", PI_STOPS, transient, {}, [RETRY_MARKER, "retry", "retry"]],
  ["the stop marker stops pi", PI_RETRIES, classified("balance", "non_retryable"), {}, [STOP_MARKER, "stopped_by_rule", "stop"]],
  ["a hint beyond maxWaitMs stops pi", PI_RETRIES, { ...transient, hintMs: HOUR }, {}, [STOP_MARKER, "stopped_by_rule", "stop"]],
  ["pi's never-retry list wins without an override", PI_NEVER_RETRIES, transient, {}, [undefined, "blocked_by_pi", "stop"]],
  ["recovery carries on what that list blocks", PI_NEVER_RETRIES, transient, { settings: RECOVERS }, [RECOVERY_MARKER, "blocked_by_pi", "wait"]],
  ["a cap that resets soon gets past that list", PI_NEVER_RETRIES, classified("cap", "stop", { hintMs: 45_000 }), {}, [OVERRIDE_TEXT + RETRY_MARKER, "retry", "retry"]],
  ["the provider's words stay once the retries are used up", PI_NEVER_RETRIES, { ...transient, override: true }, { state: USED_UP }, [undefined, "exhausted", "stop"]],
  ["the decision says why pi gave up, whatever we do next", PI_RETRIES, transient, { state: USED_UP, settings: RECOVERS }, [undefined, "exhausted", "wait"]],
  ["pi is kept from spending its retries again", PI_RETRIES, transient, { state: CARRIED_ON, settings: RECOVERS }, [RECOVERY_MARKER, "exhausted", "wait"]],
  ["the reader is told that recovery goes on, also where pi would stop", PI_STOPS, transient, { state: CARRIED_ON, settings: RECOVERS }, [RECOVERY_MARKER, "exhausted", "wait"]],
  ["and is not told so once it has run out", PI_RETRIES, transient, { state: CARRIED_ON }, [SPENT_MARKER, "exhausted", "stop"]],
  ["nor that a cap which is slept on stops the task", PI_RETRIES, classified("cap", "stop", { hintMs: HOUR }), { settings: { waitForResetMs: HOUR } }, [RECOVERY_MARKER, "stopped_by_rule", "wait"]],
  ["a doubtful stop does not overrule pi", PI_RETRIES, classified("bad_request", "stop", { doubtful: true }), {}, [undefined, "retry", "retry"]],
  ["an overflow is not hidden from pi", "400: prompt is too long", transient, {}, [undefined, "compact", "compact"]],
  ["observe mode edits nothing", PI_STOPS, transient, { settings: { mode: "observe", ...RECOVERS } }, [undefined, "not_retryable", "stop"]],
  ["a later extension's retry marker has the last word", PI_STOPS, classified("bad_request", "stop"), { finalText: PI_STOPS + RETRY_MARKER }, [undefined, "retry", "retry"]],
  ["an error that a later extension takes away is not sent again", PI_RETRIES, transient, { finalText: null, settings: RECOVERS }, [undefined, "not_retryable", "stop"]],
])("%s", (_name, text, classification, options, expected) => {
  expect(decided(text, classification, options)).toEqual(expected);
});
