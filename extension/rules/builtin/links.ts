import { NOT_REFUSED, type ShippedRule, says } from "./vocabulary.ts";

const transport = {
  verdict: "retryable",
  reason: "transport",
  waitHint: "Check the network, DNS and any proxy between you and the provider.",
} as const;

const garbled = {
  verdict: "retryable",
  reason: "decode",
  waitHint: "If it keeps happening, check the gateway in between, or switch model with /model.",
} as const;

/** The reply came garbled, in part, or not at all. */
export const LINK_RULES: ShippedRule[] = [
  {
    ...garbled,
    id: "garbled-stream",
    name: "The reply could not be parsed",
    match: [
      says(
        "(?:malformed|incomplete) (?:server-sent|sse|json|chunk)",
        "could not parse .{0,20}(?:sse|json)",
        "unexpected end of (?:json|data|stream)",
        "json at position|not valid json",
        "json parse error",
      ),
      NOT_REFUSED,
    ],
    reference: "https://github.com/openclaw/openclaw/issues/52679",
  },
  {
    ...garbled,
    id: "garbled-tool-call",
    name: "The model produced a broken tool call; another sample may be whole",
    match: [
      says(
        "malformed_function_call",
        "tool_use_failed",
        "failed to call a function",
        "invalid sequence as part of tool",
        "(?:error parsing|failed to parse) tool call",
      ),
    ],
    reference: "https://github.com/mcowger/plexus/pull/748",
  },
  {
    ...transport,
    id: "stream-cut",
    name: "The stream ended before the reply did",
    match: [
      says(
        "\\bEOF\\b",
        "premature",
        "incomplete ?(?:chunked|read|message|stream|response)",
        "stream[ _](?:\\w+[ _]){0,2}(?:error|closed|ended|reset|failed|interrupted|disconnected)",
        "^terminated",
        "empty (?:response|stream)",
      ),
      NOT_REFUSED,
    ],
    reference: "https://github.com/can1357/oh-my-pi/issues/11745",
  },
  {
    ...transport,
    id: "stream-stalled",
    name: "The reply stopped coming, or never began",
    match: [
      says(
        "(?:stream|response) (?:was |has )?(?:stalled|idle|truncated|interrupted)",
        "failed to read (?:the )?(?:response|stream)",
        "no (?:response|data|chunks?) (?:received|from)",
        "(?:上游|服务器?|模型).{0,4}(?:[无未]响应|返回为?空)",
      ),
      NOT_REFUSED,
    ],
    reference: "https://github.com/genai-io/gen-code/pull/218",
  },
  {
    ...transport,
    id: "body-damaged",
    name: "The HTTP body's framing or compression broke on the way",
    match: [
      says(
        "invalid character in chunk size",
        "does not match content-length",
        "error decoding response",
        "payload is not completed",
        "incorrect header check",
        "\\bZ_(?:BUF|DATA)_ERROR",
      ),
      NOT_REFUSED,
    ],
    reference: "https://github.com/dirge-code/dirge/pull/626",
  },
  {
    ...transport,
    id: "connection-broken",
    name: "The connection broke",
    match: [
      says(
        "(?:connection|socket) (?:was )?(?:error|reset|closed|lost|aborted|dropped|hang up)",
        "(?:peer|server|side|socket) (?:closed|disconnected)",
        "broken pipe",
        "closed network connection",
        "bad[ _]record[ _]mac",
        "goaway",
      ),
      NOT_REFUSED,
    ],
    reference: "https://github.com/aj47/dotagents-mono/issues/163",
  },
  {
    ...transport,
    id: "network-unreachable",
    name: "The provider or its upstream could not be reached",
    match: [
      says(
        "\\bE(?:CONN\\w+|NETUNREACH|HOSTUNREACH|NETDOWN|PIPE|AI_AGAIN)\\b",
        "UND_ERR_SOCKET",
        "ERR_HTTP2_",
        "fail(?:ed)? to \\w+ (?:to )?upstream",
        "error sending request",
        "unreachable|no such host",
      ),
      NOT_REFUSED,
    ],
    reference: "https://github.com/vastsa/PI-Desktop/issues/714",
  },
  {
    ...transport,
    id: "network-fault-zh",
    name: "The network or the connection failed (Chinese)",
    match: [says("网络(?:错误|异常|波动)", "连接.{0,3}(?:中断|断开|重置|失败)"), NOT_REFUSED],
    reference: "https://docs.bigmodel.cn/cn/api/api-code",
  },
  {
    ...transport,
    id: "timeout",
    name: "The request timed out on the way or at the provider",
    reason: "timeout",
    waitHint: "Check the provider's status page, and any proxy between you and the provider.",
    match: [says("timed?[ -]?out", "deadline[ _]exceeded", "超时"), NOT_REFUSED],
    reference: "https://ai.google.dev./docs/troubleshooting",
  },
];
