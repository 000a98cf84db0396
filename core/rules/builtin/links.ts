import { CAUSES } from "./causes.ts";
import { type Draft, fact, NOT_REFUSED, orSwitch, says, status, unless } from "./vocabulary.ts";

const transport = { ...CAUSES.transport, rank: "wording" } as const;
const garbled = { ...CAUSES.garbled, rank: "wording" } as const;
const untrusted = {
  errorClass: "misconfigured",
  reason: "transport",
  verdict: "stop",
  advice: "Check the base URL and any proxy. For a private CA, set NODE_EXTRA_CA_CERTS.",
} as const;

/** With a status our own link worked, and the one that broke is a gateway's. That is a fault of the server. */
const NO_STATUS = status("none");
const NODE_ERRORS = "https://github.com/vastsa/PI-Desktop/issues/714";

/** The reply came garbled, in part, or not at all. */
export const LINK_RULES: Draft[] = [
  {
    ...transport,
    id: "network-error",
    name: "The system reported a fault of the network",
    rank: "fact",
    match: [fact("network-error")],
    reference: NODE_ERRORS,
  },
  {
    ...untrusted,
    id: "untrusted-certificate",
    name: "The endpoint's TLS certificate is not trusted",
    // These are OpenSSL's and Node's own words for their codes.
    rank: "fact",
    match: [
      says(
        String.raw`self[ -]signed cert|unable to (?:verify|get) [\w ]{0,20}(?:cert|signature)|cert(?:ificate)? has expired`,
        "tls cert altname|does not match certificate|signed by unknown authority|certificate verify failed|wrong version number",
      ),
      status("none", 500),
    ],
    reference: NODE_ERRORS,
  },
  {
    ...untrusted,
    id: "origin-certificate",
    name: "Status 526: Cloudflare does not trust the provider's certificate",
    rank: "code",
    match: [status(526)],
    advice: orSwitch("provider", "Only the provider can fix its certificate. Tell them"),
    reference:
      "https://github.com/cloudflare/cloudflare-docs/blob/0cc0c37f2562870765528dc81993cae97e2f8f0d/src/content/docs/fundamentals/reference/error-responses.mdx",
  },
  {
    ...garbled,
    id: "garbled-stream",
    name: "The reply could not be parsed",
    match: [
      says(
        "(?:malformed|incomplete|invalid) (?:server-sent|sse|json|chunk\\b)|json at position|not valid json|json pars(?:e|ing) (?:error|failed)",
        "(?:could not|failed to|unable to) (?:parse|decode|deserialize) .{0,20}(?:sse|json|chunk|response|event)|decode error",
        String.raw`unexpected end of (?:json|data)|unexpected token|json error(?! injected)|unterminated string|invalid \w+ (?:sse|web socket|streaming) (?:json|event)`,
        "unexpected event order|without a (?:current|preceding) (?:message|content)|content block not found|^invalid content index|^unexpected assistant message start",
        "cannot read properties of (?:undefined|null)",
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
        "malformed (?:function call|tool (?:use|call))|tool use failed|failed to call a function|invalid sequence as part of tool",
        "(?:error parsing|failed to parse) tool call|unfinished tool call|tool call validation failed|model generated output that could not",
        "model produced invalid content|failed to parse input at pos|xml syntax error|invalid diff: ",
        "schema enforcement failed|^grammar tool (?:call|input) |unsupported mid-output model fallback",
      ),
      // A broken call that is already in the history fails in the same way each time.
      unless(String.raw`\bmessages[.[]\d`),
    ],
    reference: "https://github.com/mcowger/plexus/pull/748",
  },
  {
    ...transport,
    id: "stream-cut",
    name: "The stream ended before the reply did",
    match: [
      says(
        String.raw`\beof\b|premature|incomplete ?(?:chunked|read|message|stream|response(?! returned, reason))|^terminated|^(?:(?:the|this) operation was )?aborted\.?$|empty (?:response|stream)`,
        String.raw`(?<!model )\bstream (?:\w+ ){0,2}(?:error|closed|ended|reset|failed|interrupted|disconnected(?! before completion: )|aborted|cancell?ed|terminated)`,
        "error (?:while )?reading (?:the |from )?(?:stream|response|body)|context cancell?ed",
        String.raw`\brst stream|refused ?stream|http2 ?stream ?reset|stream (?:removed|did not (?:complete|finish)|was cut)|abnormal closure|\bread error|(?:响应|输出|传输)中断`,
        "cut (?:off|short)|ended (?:without|the response before|unexpectedly)|unexpected end of stream|no response body|response (?:has|with) no body",
      ),
      NO_STATUS,
    ],
    reference: "https://github.com/can1357/oh-my-pi/issues/11745",
  },
  {
    ...transport,
    id: "stream-stalled",
    name: "The reply broke off, or never began",
    match: [
      says(
        "\\b(?:stream|response) (?:was |has )?(?:truncated|interrupted)|failed to read (?:\\S+ )?(?:response|stream)",
        "no (?:response|data|chunks?) (?:received|from)|did not get a response|(?:上游|服务器?|模型).{0,4}(?:[无未]响应|返回为?空)",
      ),
      NO_STATUS,
    ],
    reference: "https://github.com/genai-io/gen-code/pull/218",
  },
  {
    ...transport,
    id: "body-damaged",
    name: "The HTTP body's framing or compression broke on the way",
    match: [
      says(
        "invalid character in chunk size|does not match content-length|error decoding response|payload is not completed",
        String.raw`incorrect header check|\bz (?:buf|data) error|decompression (?:error|failed)`,
      ),
      NO_STATUS,
    ],
    reference: "https://github.com/dirge-code/dirge/pull/626",
  },
  {
    ...transport,
    id: "connection-broken",
    name: "The connection broke",
    match: [
      says(
        "(?<!api )(?:connection|socket) (?:to the provider )?(?:is |was |has been )?(?:forcibly |unexpectedly )?(?:error|reset|closed|lost|aborted|dropped|hang up|terminated|interrupted|ended|broken)",
        "(?:peer|server|side|socket|remote end|(?:up|down)stream) (?:closed|disconnected)|session closed with|nghttp2|broken pipe|closed network connection|bad record mac|goaway",
        "(?:transport|protocol|tls|ssl) (?:error|failure|handshake)|socket connection limit|unknown certificate verification error",
      ),
      NO_STATUS,
    ],
    reference: "https://github.com/aj47/dotagents-mono/issues/163",
  },
  {
    ...transport,
    id: "network-unreachable",
    name: "The provider or its upstream could not be reached",
    match: [
      says(
        String.raw`fail(?:ed)? to \w+ (?:to )?upstream|error sending request|unreachable|no such host|no route to host|not resolve host|name resolution|dns (?:error|lookup|resolution)`,
        "fetch failed|failed to fetch|network (?:error|failure|changed)|connection (?:refused|failed)|(?:unable to|cannot|could not|failed to) connect",
        "network request failed|connection attempts failed|(?:not|n't) (?:reach|connect to) |failed to open socket|no internet|net::err",
      ),
      NO_STATUS,
    ],
    reference: NODE_ERRORS,
  },
  {
    ...transport,
    id: "continuation-lost",
    name: "The server has forgotten the reply that the request built on",
    // After any error, pi's Codex adapter sends the whole conversation in place of that reference.
    match: [says("previous response [^.]{0,80}(?:not found|expired)"), status("none", 400)],
    reference: "https://www.npmjs.com/package/@earendil-works/pi-ai",
  },
  {
    ...transport,
    id: "wrapped-link-fault",
    name: "A gateway's word for a broken link, which it puts in front of any failure",
    rank: "clue",
    match: [says("stream disconnected before completion: |api connection error"), NO_STATUS],
    reference: "https://github.com/earendil-works/pi/issues/4563",
  },
  {
    ...transport,
    id: "network-fault-zh",
    name: "The network or the connection failed (Chinese)",
    match: [says("网络(?:错误|异常|波动)|连接.{0,3}(?:中断|断开|重置|失败)"), NOT_REFUSED],
    reference: "https://docs.bigmodel.cn/cn/api/api-code",
  },
  {
    ...CAUSES.timeout,
    id: "timeout",
    name: "The request timed out on the way or at the provider",
    rank: "wording",
    // pi's bash tool has a parameter named timeout, which complaints about its schema quote.
    match: [
      says(
        "(?<!['\"`.])timed?[ -]?out|deadline (?:exceeded|expired)|took too long|超时",
        String.raw`\bstalled|stream (?:was |is )?idle|no (?:response|data|output|activity) (?:within|for|in|after) \d`,
      ),
      NOT_REFUSED,
    ],
    reference: "https://ai.google.dev./docs/troubleshooting",
  },
];
