// Every fixed error text in pi's chat adapters, read from the installed pi. A text that a new pi adds fails here,
// until it is given its class below, and a rule if it needs one.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { judged } from "../../support/errors.ts";

const ADAPTERS = join(dirname(fileURLToPath(import.meta.resolve("@earendil-works/pi-ai"))), "api");
/** Their errors never end a reply. */
const NOT_FOR_CHAT = /classif|decision|image|system-one|json-request|binding|lazy/;
/** What is thrown or assigned as an error, up to the end of its statement. The schema's faults are caught and reworded. */
const ERROR_SITE = /(?:new (?!UnsupportedStrict)\w*Error\(|errorMessage(?::| =) )(?:`[^`]*`|"[^"\n]*"|[^;{}`"])*/g;
const LITERAL = /`((?:\$\{[^}]*\}|[^`])*)`|"([^"\n]*)"/g;

/** With an X for each value that pi fills in, unless that is a constant. */
function textsIn(source) {
  const constant = (name) => /^[A-Z_]+$/.test(name) && source.match(`const ${name} = "(.*)"`)?.[1];
  return (source.match(ERROR_SITE) ?? [])
    .flatMap((site) => Array.from(site.matchAll(LITERAL), ([, template, plain]) => template ?? plain))
    .map((text) => text.replace(/\$\{([^}]*)\}/g, (_, name) => constant(name) || "X"));
}

function fixedTexts() {
  const files = readdirSync(ADAPTERS).filter((name) => name.endsWith(".js") && !NOT_FOR_CHAT.test(name));
  const texts = files.flatMap((name) => textsIn(readFileSync(join(ADAPTERS, name), "utf8")));
  // A text of two lines is a hint that pi adds to the provider's own.
  return [...new Set(texts.filter((text) => /[a-z] [a-z]/i.test(text) && !text.includes("\\n")))].sort();
}

test("each fixed error text of pi's adapters has its class", () => {
  const byClass = Object.groupBy(fixedTexts(), (text) => judged(text).errorClass);
  expect({ ...byClass }).toMatchInlineSnapshot(`
    {
      "auth": [
        "Failed to extract accountId from token",
        "Invalid token",
        "No API key for provider: X",
        "No API key provided for provider "X"",
        "No account ID in token",
        "No credentials for provider: X",
      ],
      "bad_request": [
        "Tool "X" cannot use grammar constrained sampling: X.",
        "Tool "X" cannot use grammar constrained sampling: no supported grammar variant was provided.",
        "Tool "X" requires JSON-schema constrained sampling, but X.",
        "Tool "X" requires JSON-schema constrained sampling, but strict tools are unsupported.",
        "Unknown image type: X",
        "grammar constrained sampling property X must have type string",
        "grammar constrained sampling requires a properties entry for X",
        "grammar constrained sampling requires an object parameter schema",
        "grammar constrained sampling requires exactly one required string property",
      ],
      "misconfigured": [
        "Azure OpenAI base URL is required. Set AZURE_OPENAI_BASE_URL or AZURE_OPENAI_RESOURCE_NAME, or pass azureBaseUrl, azureResourceName, or model.baseUrl.",
        "Custom fetch is not supported by the Amazon Bedrock adapter",
        "Invalid Azure OpenAI base URL: X",
        "Invalid timeoutMs: X",
        "Unsupported Google thinking level mapping for X/X: X -> X",
        "Vertex AI requires a location. Set GOOGLE_CLOUD_LOCATION or pass location in options.",
        "Vertex AI requires a project ID. Set GOOGLE_CLOUD_PROJECT/GCLOUD_PROJECT or pass project in options.",
        "WebSocket transport is not available in this runtime",
      ],
      "refusal": [
        "Provider finish_reason: content_filter",
        "Provider stopped with: sensitive",
        "The model refused to complete the request",
      ],
      "transient": [
        "Anthropic performed an unsupported mid-output model fallback",
        "Anthropic stream ended before message_stop",
        "Anthropic stream ended without a stop reason",
        "Attempted to iterate over an Anthropic response with no body",
        "Azure OpenAI Responses stream ended without a stop reason",
        "Bedrock stream ended without a stop reason",
        "Claude's output did not match a strict schema (schema_enforcement_failed); the request can be sent again",
        "Codex SSE response headers timed out after Xms",
        "Codex response failed",
        "Codex stream ended without a stop reason",
        "Could not parse Anthropic SSE event X: X; data=X; raw=X",
        "Google Vertex stream ended without a finish reason after receiving X X",
        "Google response headers timed out after Xms",
        "Google stream ended before interaction.completed",
        "Google stream ended without a finish reason after receiving X X",
        "Google stream error",
        "Grammar tool call "X" requires argument "X" to be a string.",
        "Invalid Codex SSE JSON: X",
        "Invalid Codex WebSocket JSON: X",
        "Invalid Mistral streaming event",
        "Invalid contentIndex X in pi-messages X event",
        "Mistral response has no body",
        "Mistral response headers timed out after Xms",
        "Mistral stream ended without a finish reason",
        "No response body",
        "OpenAI Responses stream completed with an unfinished tool call: X (X)",
        "OpenAI Responses stream ended before a terminal response event",
        "OpenAI Responses stream ended without a stop reason",
        "Provider finish_reason: network_error",
        "Provider returned an error stop reason",
        "Stream ended without finish_reason",
        "Unexpected assistant message start but got user message start instead",
        "Unknown error",
        "WebSocket closed",
        "WebSocket closedXX",
        "WebSocket connect timeout after Xms",
        "WebSocket error",
        "WebSocket idle timeout after Xms",
        "WebSocket stream closed before response.completed",
        "X response has no body",
        "X stream ended without a terminal event",
        "grammar tool input for property "X" changed after it was closed",
        "grammar tool input for property "X" changed non-monotonically",
      ],
      "unknown": [
        "An unknown error occurred",
        "Codex error: X",
        "Error Code X: X",
        "Failed after retries",
        "Interaction ended with status X",
        "Provider finish_reason: X",
        "Provider stopped with: X",
        "Request aborted",
        "Request was aborted",
        "Response incomplete without a provider reason",
        "Response incomplete: X",
        "Server requested Xs retry delay (max: Xs)",
        "Unhandled stop reason: X",
        "X API error",
      ],
    }
  `);
});

test("none of them is stopped where pi would go on", () => {
  const stopped = fixedTexts().filter((text) => {
    const { piAction, action, errorClass } = judged(text);
    // pi takes its own "Invalid timeoutMs" for a timeout.
    return piAction === "retry" && action !== "retry" && errorClass !== "misconfigured";
  });
  expect(stopped).toEqual([]);
});

test.each([
  ["Provider stopped with: SAFETY", "refusal", "stop"],
  ["Provider stopped with: guardrail_intervened", "refusal", "stop"],
  ["Google prompt blocked: OTHER", "refusal", "stop"],
  ["Response incomplete: content_filter", "refusal", "stop"],
  ["Provider stopped with: malformed_tool_use", "transient", "retry"],
  ["Provider stopped with: UNEXPECTED_TOOL_CALL", "transient", "retry"],
  ["Request timed out.: This operation was aborted (20)", "transient", "retry"],
  ["aborted", "transient", "retry"],
  ["Provider is not configured: acme", "auth", "stop"],
])("with its values filled in, pi's text %j is read as %s", (text, errorClass, action) => {
  expect(judged(text)).toMatchObject({ errorClass, action });
});
