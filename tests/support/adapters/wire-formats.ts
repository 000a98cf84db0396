// Four APIs' requests, read into one shape: turns of parts, each with the path by which that API's errors name it.
// The wordings follow what each provider sends.

const asList = (content, textType = "text") =>
  typeof content === "string" ? [{ type: textType, text: content }] : (content ?? []);
const fromDataUrl = (url) => {
  const [, mimeType, data] = /^data:([^;]*);base64,(.*)$/s.exec(url);
  return { type: "image", mimeType, data };
};
const openAiBody = (status, message, param = null) => ({
  error: { message, type: status === 413 ? "request_too_large" : "invalid_request_error", param, code: null },
});

function anthropicParts(content, above) {
  return asList(content).flatMap((block, index) => {
    const path = `${above}.content.${index}`;
    const { type, text, source, id, name, input, signature, data } = block;
    if (type === "image") return { path, type, mimeType: source.media_type, data: source.data };
    if (type === "tool_use") return { path, type: "call", id, name, input };
    if (type.endsWith("thinking")) return { path, type: "reasoning", signature: signature ?? data };
    if (type !== "tool_result") return { path, type, text };
    // A result may be empty, unless it is an error.
    const inner = block.content === "" && !block.is_error ? [] : anthropicParts(block.content, `${path}.tool_result`);
    return [{ path, type: "result", id: block.tool_use_id }, ...inner];
  });
}

const ANTHROPIC = {
  turns: ({ messages }) =>
    messages.map(({ role, content }, index) => ({ role, parts: anthropicParts(content, `messages.${index}`) })),
  limits: (body) => ({ output: body.max_tokens, budget: body.thinking?.budget_tokens }),
  parameters: (body) => body,
  idForm: /^[\w-]+$/,
  body: (status, message) => ({
    type: "error",
    error: { type: status === 413 ? "request_too_large" : "invalid_request_error", message },
  }),
  says: {
    bytes: () => "Request exceeds the maximum size",
    character: () => "The request body is not valid JSON: no low surrogate in string: line 1 column 812 (char 811)",
    parameter: (name) => `${name}: Extra inputs are not permitted`,
    outputLimit: (sent, max) => `max_tokens: ${sent} > ${max}, which is the maximum allowed number of output tokens`,
    budget: () => "`max_tokens` must be greater than `thinking.budget_tokens`.",
    noVision: () => "This model does not support image input.",
    imageCount: (count, max) => `Too much media: 0 document pages + ${count} images > ${max}`,
    badImage: () => "Could not process image",
    largeImage: ({ path }, max) =>
      `${path}.image.source.base64.data: At least one of the image dimensions exceed max allowed size: ${max} pixels`,
    signature: ({ path }) => `${path}: Invalid \`signature\` in \`thinking\` block`,
    orphan: ({ path, id }) => `${path}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}.`,
    unanswered: ({ path, id }) =>
      `${path}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${id}.`,
    doubledId: ({ path }) => `${path}: \`tool_use\` ids must be unique`,
    badId: ({ path }) => `${path}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`,
    badName: ({ path }) => `${path}.tool_use.name: String should match pattern '^[a-zA-Z0-9_-]{1,64}$'`,
    badArguments: ({ path }) => `${path}.tool_use.input: Input should be a valid dictionary`,
    empty: ({ path }) => `${path}: text content blocks must contain non-whitespace text`,
  },
};

const OPENAI_SAYS = {
  bytes: () => "Request Entity Too Large",
  character: () => "'utf-8' codec can't encode character in position 10: surrogates not allowed",
  parameter: (name) => `Unknown parameter: '${name}'.`,
  outputLimit: (sent, max) =>
    `max_tokens is too large: ${sent}. This model supports at most ${max} completion tokens, whereas you provided ${sent}.`,
  noVision: () => "Invalid content type. image_url is only supported by certain models.",
  imageCount: (count, max) => `request contains ${count} images, exceeding the maximum of ${max} allowed per request`,
  badImage: () =>
    "The image data you provided does not represent a valid image. Please check your input and try again.",
  largeImage: (_part, max) => `Image is too large: width and height must be at most ${max} pixels`,
  doubledId: ({ id }) => `Duplicate value for 'tool_call_id' of ${id}`,
  badName: ({ path }) => `Invalid '${path}.name': string does not match pattern. Expected '^[a-zA-Z0-9_-]+$'.`,
  badArguments: ({ path }) => `Invalid '${path}.arguments': expected a JSON object.`,
  longArguments: ({ path }, length, max) =>
    `Invalid '${path}.arguments': string too long. Expected a string with maximum length ${max}, but got a string with length ${length} instead.`,
  empty: ({ path }) => `Invalid '${path}.text': empty string. Expected a string with minimum length 1.`,
};

function openAiParts(content, above) {
  return asList(content).map(({ text, image_url: image }, index) => ({
    path: `${above}[${index}]`,
    ...(image ? fromDataUrl(image.url ?? image) : { type: "text", text }),
  }));
}

function completionsTurn({ role, content, tool_calls = [], tool_call_id, reasoning_details = [] }, index) {
  const path = `messages[${index}]`;
  const parts = [
    ...reasoning_details.map(({ data, signature }) => ({ path, type: "reasoning", signature: data ?? signature })),
    ...(role === "tool" ? [{ path, type: "result", id: tool_call_id }] : []),
    ...openAiParts(content, `${path}.content`),
    ...tool_calls.map(({ id, function: { name, arguments: json } }, at) => {
      return { path: `${path}.tool_calls[${at}].function`, type: "call", id, name, input: JSON.parse(json ?? "null") };
    }),
  ];
  return { role, parts };
}

const COMPLETIONS = {
  turns: ({ messages }) => messages.map(completionsTurn),
  limits: (body) => ({ output: body.max_completion_tokens ?? body.max_tokens }),
  parameters: (body) => body,
  idForm: /^.{1,40}$/,
  body: openAiBody,
  says: {
    ...OPENAI_SAYS,
    signature: () => "Thought signature is not valid.",
    orphan: () =>
      "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.",
    unanswered: ({ id }) => `An assistant message with 'tool_calls' must be followed by tool messages. Missing: ${id}`,
    badId: ({ path }) => `Invalid '${path.replace(".function", "")}.id': string too long. Expected maximum length 40.`,
  },
};

function responsesTurn(item, index) {
  const path = `input[${index}]`;
  const { type, role, id: itemId, call_id: id, name } = item;
  if (type === "reasoning") return { role: "assistant", parts: [{ path, type, signature: item.encrypted_content }] };
  if (type === "function_call") {
    const input = JSON.parse(item.arguments ?? "null");
    return { role: "assistant", parts: [{ path, type: "call", id, itemId, name, input }] };
  }
  if (type !== "function_call_output") return { role, parts: openAiParts(item.content, `${path}.content`) };
  return { role: "tool", parts: [{ path, type: "result", id }, ...openAiParts(item.output, `${path}.output`)] };
}

const RESPONSES = {
  turns: ({ input }) => input.map(responsesTurn),
  limits: (body) => ({ output: body.max_output_tokens }),
  parameters: (body) => body,
  idForm: /^.{1,64}$/,
  body: openAiBody,
  says: {
    ...OPENAI_SAYS,
    signature: ({ signature }) => `The encrypted content ${signature.slice(0, 4)}... could not be verified.`,
    itemWithoutReasoning: ({ itemId }) =>
      `Item '${itemId}' of type 'function_call' was provided without its required 'reasoning' item.`,
    orphan: ({ id }) => `No tool call found for function call output with call_id ${id}.`,
    unanswered: ({ id }) => `No tool output found for function call ${id}.`,
    badId: ({ path }) => `Invalid '${path}.call_id': string too long. Expected a string with maximum length 64.`,
  },
};

function googleParts(parts, above) {
  return parts.flatMap((part, index) => {
    const path = `${above}.parts[${index}]`;
    const {
      text,
      thought,
      thoughtSignature: signature,
      inlineData,
      functionCall: call,
      functionResponse: result,
    } = part;
    const signed = signature ? [{ path, type: "reasoning", signature }] : [];
    // Google pairs a result with its call by the name.
    if (call) return [...signed, { path, type: "call", id: call.name, name: call.name, input: call.args, signature }];
    if (result) return [{ path, type: "result", id: result.name }, ...googleParts(result.parts ?? [], path)];
    if (inlineData) return { path, type: "image", ...inlineData };
    return thought || signature ? signed : { path, type: "text", text };
  });
}

const GOOGLE = {
  turns: ({ contents }) =>
    contents.map(({ role, parts }, index) => ({
      role: role === "model" ? "assistant" : role,
      parts: googleParts(parts, `* GenerateContentRequest.contents[${index}]`),
    })),
  limits: ({ generationConfig }) => ({ output: generationConfig.maxOutputTokens }),
  parameters: ({ generationConfig }) => generationConfig,
  body: (code, message) => ({ error: { code, message, status: "INVALID_ARGUMENT" } }),
  bytesStatus: 400,
  says: {
    bytes: (max) => `Request payload size exceeds the limit: ${max} bytes.`,
    character: () => "Invalid JSON payload received. Invalid unicode code point.",
    parameter: (name) =>
      `Invalid JSON payload received. Unknown name "${name}" at 'generation_config': Cannot find field.`,
    outputLimit: (sent, max) =>
      `Unable to submit request because it has a maxOutputTokens value of ${sent} but the supported range is from 1 (inclusive) to ${max + 1} (exclusive).`,
    noVision: () => "Image input modality is not enabled for this model",
    imageCount: (_count, max) => `Too many images in the request. The maximum is ${max}.`,
    badImage: () => "Unable to process input image. Please retry.",
    largeImage: () => "Provided image is too large.",
    signature: () => "Corrupted thought signature.",
    unsignedCall: () => "Function call is missing a thought_signature in functionCall parts.",
    orphan: () => "Please ensure that function response turn comes immediately after a function call turn.",
    unanswered: () =>
      "Please ensure that the number of function response parts is equal to the number of function call parts.",
    badName: ({ path }) => `${path}.function_call.name: Invalid function name.`,
    badArguments: ({ path }) => `Invalid value at '${path}.function_call.args' (google.protobuf.Struct)`,
    empty: () =>
      "Unable to submit request because it has an empty text parameter. Add a value to the parameter and try again.",
  },
};

export const WIRE_FORMATS = {
  "anthropic-messages": ANTHROPIC,
  "openai-completions": COMPLETIONS,
  "openai-responses": RESPONSES,
  "google-generative-ai": GOOGLE,
};
