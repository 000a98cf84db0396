// The attribute names that are not fields; those are in core/recording/fields.ts.
import { ATTEMPT_FIELDS, ERROR_FIELDS, FAILURE_FIELDS, TASK_FIELDS } from "../recording/fields.ts";
import { type Kind, LOCAL_FIELDS } from "../recording/records.ts";

export const SCHEMA_VERSION = 1;
export const SCHEMA_VERSION_ATTRIBUTE = "retrace.schema_version";
/** Of the span that says that a task is still under way. */
export const STATUS_SPAN_NAME = "status pi";
export const ERROR_TEXT_ATTRIBUTE = ERROR_FIELDS.error_text.attribute;
export const LOCAL_ATTRIBUTES = LOCAL_FIELDS.map(([, { attribute }]) => attribute);

/** The attribute whose presence says what kind of record a span is. */
export const KIND_ATTRIBUTES: Record<Kind, string> = {
  attempts: ATTEMPT_FIELDS.attempt_id.attribute,
  failures: FAILURE_FIELDS.failure_id.attribute,
  tasks: TASK_FIELDS.outcome.attribute,
};

/** OpenTelemetry's names for the labels of a CI run, which it puts on the resource. */
export const CI_RESOURCE_ATTRIBUTES = {
  ci_run_id: "cicd.pipeline.run.id",
  ci_run_url: "cicd.pipeline.run.url.full",
  commit: "vcs.ref.head.revision",
  branch: "vcs.ref.head.name",
} as const;

/** OpenTelemetry's conventions, for other backends. They are still moving, and outside our compatibility promise. */
export const CONVENTION = {
  operation: "gen_ai.operation.name",
  agent: "gen_ai.agent.name",
  provider: "gen_ai.provider.name",
  model: "gen_ai.request.model",
  responseModel: "gen_ai.response.model",
  conversation: "gen_ai.conversation.id",
  finishReasons: "gen_ai.response.finish_reasons",
  timeToFirstChunk: "gen_ai.response.time_to_first_chunk",
  inputTokens: "gen_ai.usage.input_tokens",
  outputTokens: "gen_ai.usage.output_tokens",
  cacheReadTokens: "gen_ai.usage.cache_read.input_tokens",
  cacheWriteTokens: "gen_ai.usage.cache_write.input_tokens",
  tokenType: "gen_ai.token.type",
  tool: "gen_ai.tool.name",
  toolCall: "gen_ai.tool.call.id",
  server: "server.address",
  errorType: "error.type",
} as const;

/** pi's providers that the conventions know by another name. `anthropic`, `openai`, `deepseek` and `groq` agree. */
const PROVIDER_NAMES = new Map([
  ["amazon-bedrock", "aws.bedrock"],
  ["azure", "azure.ai.openai"],
  ["azure-openai-responses", "azure.ai.openai"],
  ["google", "gcp.gemini"],
  ["google-ai-ultra", "gcp.gemini"],
  ["google-vertex", "gcp.vertex_ai"],
  ["kimi-coding", "moonshot_ai"],
  ["mistral", "mistral_ai"],
  ["moonshotai", "moonshot_ai"],
  ["moonshotai-cn", "moonshot_ai"],
  ["openai-codex", "openai"],
  ["xai", "x_ai"],
]);

/** The conventions demand their own name for a provider that they list, and allow any name for the others. */
export const conventionalProvider = (piId: string): string => PROVIDER_NAMES.get(piId) ?? piId;
