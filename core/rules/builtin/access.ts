import { CAUSES } from "./causes.ts";
import { type Draft, orSwitch, SOUNDS_TRANSIENT, says, status, unless } from "./vocabulary.ts";

const auth = { ...CAUSES.auth, rank: "wording" } as const;
const forbidden = { ...CAUSES.forbidden, rank: "clue" } as const;
const OPENROUTER_ERRORS = "https://openrouter.ai/docs/api_reference/errors";
const OPENAI_ERRORS = "https://developers.openai.com/docs/guides/error-codes";

/** An access token is short-lived, and pi renews it. A refresh token is what it is renewed with. */
const TOKEN_EXPIRED = String.raw`(?<!refresh )\btoken (?:\w+ ){0,6}expired|expired (?!refresh)(?:\w+ )?token`;

/** The credential is wrong, or may not do this. */
export const ACCESS_RULES: Draft[] = [
  {
    ...auth,
    id: "bad-credentials",
    name: "The key or token is wrong or has expired",
    match: [
      says(
        String.raw`(?:invalid|incorrect|missing|wrong|expired|no) (?:x-)?(?:api[ -]?key|(?:access|bearer|auth\w*|oauth|refresh|security) token|credentials|authentication)`,
        String.raw`(?:api[ -]?key|credentials?|(?:access|bearer|auth\w*|oauth|refresh|security|ide) token) (?:\w+ ){0,6}(?:not valid|invalid|expired|disabled|revoked|leaked|not found)`,
        "api[ -]?key (?:is|was|has been) (?:blocked|deleted|required|missing)",
        String.raw`\bkey (?:is |was |has been )?(?:revoked|deactivated)|not (?:validate|authenticate) (?:the |your )?(?:credentials|api key)`,
        String.raw`\btoken (?:has |is )?(?:been )?(?:revoked|invalidated)`,
        "authentication (?:fail|required)|invalid grant|(?:log|sign)(?:g?ing)? ?in again|re-?authenticate|not (?:logged|signed) in|run /login",
        "^provider is not configured",
        "(?:could not|unable to|failed to) (?:load|resolve|refresh) (?:the |default |o ?auth )*(?:credentials|token|api key)",
        String.raw`(?:sso|login) session [\w ]{0,40}expired|request signature we calculated`,
      ),
      unless(
        ...SOUNDS_TRANSIENT,
        TOKEN_EXPIRED,
        "timed? ?out|unavailable|fetch failed|connection|credentials available",
      ),
    ],
    reference: OPENAI_ERRORS,
  },
  {
    ...auth,
    id: "token-expired",
    name: "The access token has expired",
    // The next request may go out with a new one.
    rank: "clue",
    match: [says(TOKEN_EXPIRED)],
    reference: OPENAI_ERRORS,
  },
  {
    ...auth,
    id: "bad-credentials-zh",
    name: "The key or token is wrong or has expired (Chinese)",
    match: [
      says(
        "无效的? ?(?:令牌|密钥|api ?key)|(?:令牌|密钥|api ?key).{0,4}(?:无效|过期|不可用|错误|不正确|禁用)|未提供令牌",
        "(?:身份验证|认证|鉴权)失败|[无没]有?权限?(?:访问|使用)|重新登录|实名认证",
      ),
      unless(...SOUNDS_TRANSIENT),
    ],
    reference: "https://docs.bigmodel.cn/cn/api/api-code",
  },
  {
    ...auth,
    id: "account-denied",
    name: "This account, client or region may not use the model",
    match: [
      says(
        "(?:unavailable|not (?:available|supported|allowed)) (?:for|in|from) (?:this |your |the current )?(?:account|region|country|location)",
        "(?:country|region|territory|location) (?:is )?not supported|unsupported (?:countr|region)",
        String.raw`(?:not|n't) have (?:access|permission)|not (?:authori[sz]ed|entitled|eligible|allowed to (?:use|access))|permission denied (?:on|for)|insufficient (?:\w+ )?(?:permissions|scopes?)`,
        "must be verified|verify your (?:account|organi[sz]ation|identity)|use case details|need to accept|must be a (?:member|named user)|entitlement",
        "not enabled for (?:this|your) (?:account|org|project|workspace)|missing scopes?|accept the terms|(?:identity|phone) verification|been denied access|未开通",
        "only (?:authori[sz]ed|available) for (?:use|coding)|o ?auth authentication is|has not been used in project",
        String.raw`only (?:allows|supports) [\w ]{1,30} clients|(?:unauthori[sz]ed|unsupported) client`,
      ),
      unless("temporar|later|rate.?limit"),
    ],
    reference:
      "https://github.com/cloudflare/cloudflare-docs/blob/0309c8bed23afe438f28fd5026b5a7999e653081/src/content/docs/workers-ai/platform/errors.mdx",
  },
  {
    ...auth,
    id: "account-under-suspicion",
    name: "The provider holds the account back while it looks into its use",
    // It may call the hold temporary, but that lasts until a person lifts it.
    match: [says("(?:suspicious|unusual|abusive) (?:user )?activity"), unless("again (?:later|in)")],
    advice: orSwitch("provider", "Ask the provider to restore the account"),
    reference: "https://github.com/kirodotdev/Kiro/issues/8786",
  },
  {
    ...auth,
    id: "access-denied",
    name: "Status 401 or 407: the credential was refused",
    rank: "clue",
    match: [status(401, 407)],
    reference: OPENROUTER_ERRORS,
  },
  {
    ...auth,
    id: "says-denied",
    name: "The text says that the request is unauthorised, and no more",
    rank: "clue",
    match: [
      says("unauthori[sz]ed|authentication error|authorization header|invalid token|account id"),
      status(400, 500, "none"),
    ],
    reference: OPENAI_ERRORS,
  },
  {
    ...auth,
    id: "denied-with-cause",
    name: "A 401 or 403 that speaks of the credential or the account",
    rank: "clue",
    match: [
      says(
        String.raw`auth(?:enti|ori)|permission(?! denied| error)|\b(?:key|token)\b|credential|account|licen[sc]e|令牌|密钥|权限|账[户号]`,
      ),
      status(401, 403),
    ],
    reference: OPENAI_ERRORS,
  },
  {
    ...forbidden,
    id: "forbidden",
    name: "Status 403 or 421, and no word of what was forbidden",
    namesNoCause: true,
    match: [status(403, 421)],
    reference: OPENROUTER_ERRORS,
  },
  {
    ...forbidden,
    id: "says-forbidden",
    name: "The text says that the request is forbidden, and no more",
    match: [
      says(
        "forbidden|(?:access|permission) (?:is )?denied|not allowed|request (?:was )?blocked|attention required|just a moment|禁止",
      ),
      status(400, 403, 500, "none"),
      unless("invalid|param|field"),
    ],
    reference: OPENAI_ERRORS,
  },
];
