import { MINUTE_MS } from "../common/time.ts";
import { durationsIn, NUMBER } from "./durations.ts";
import type { ErrorContent } from "./error-content.ts";
import { type Reset, type ResetContext, resetAfter, resetAtMoment, resetInField } from "./reset.ts";
import { CHINA, LOCAL } from "./time-zones.ts";

type Said = Pick<ErrorContent, "message" | "fields">;

const FIELD_NAME = `(?:${[
  "(?:next_?)?retry[_-]?(?:after|delay|in|at)|backoff(?=_?(?:ms|sec))",
  "(?:seconds|time)_?(?:to|until)_?(?:reset|retry)|(?:blocked|limited|locked)_?until|clears_?(?:in|at)",
  "(?:(?:quota|next|limit|rate_?limit|window|usage)_?)?resets?(?:_?(?:at|in|after|delay|time|date|timestamp))?",
  "cooldown(?:_?(?:until|time))?|wait(?:_?time)?(?=_?(?:ms|sec))|(?:next_?)?available_?(?:at|in)|estimated_time",
].join("|")})(?:[_-]?(?:ms|s|secs?|seconds|utc))?`;
const RESET_FIELD = new RegExp(`^${FIELD_NAME}$`, "i");
/** A field of JSON that was cut short or printed by Python, or a header that the message quotes. */
const FIELD_IN_PROSE = new RegExp(
  String.raw`(?<![\w-])(${FIELD_NAME})[\\"']{0,8} ?[:=] ?[\\"']{0,8}([^\\"'}\n]{1,48})`,
  "gi",
);

const CLEARS = String.raw`\b(?:again|(?:re)?try(?:ing)?|refill\w*|clears|(?:limit|ban|block|suspension) (?:expires|ends)|(?<!connection |stream |socket )reset(?:s|ting)?|refresh\w*|renew\w*|replenish\w*|resum\w+|restored|recovers?|available|allowed|regain access|unlock\w*|lift(?:s|ed)|(?:come |check |be )?back|cool(?:ing)?[ -]?down|(?:next|new) (?:window|period|cycle) (?:starts|begins|opens))`;
const ROUGHLY =
  "(?:about |approximately |approx\\. |around |roughly |at least |up to |less than |under |another |~ ?)?(?:\\d+(?: ?[-–] ?| to ))?";
const CLEARS_ZH = "(?:[再重]试|尝试|重置|恢复|刷新|解[除锁封]|可用|继续)";

/** Such as "your request" in "retry your request in 5 s". A day is no filler: it belongs to the time. */
const FILLER = String.raw`(?: (?!tomorrow|\w+day\b)[a-z]{1,12}){0,3}?`;

/** A duration is a wait if one of these comes just before it, or one of the next just after it. */
const BEFORE_A_WAIT = new RegExp(
  `(?:${[
    `${CLEARS}${FILLER} (?:in|after|within):? `,
    "(?:you can|next)(?: [a-z]{1,12}){1,4} in |(?:wait|back off)(?: for)? |(?:time remaining|retry delay):? |resets ",
    "cool(?:ing)?[ -]?down(?: period| time)?(?: for| of|:)? |(?:blocked|locked|limited|suspended|paused) for (?:the next )?",
    // pi's HTTP layer says this when a header asks for longer than it is willing to wait.
    "server requested ",
    "(?:等待|稍等|还[需剩有]|剩余时间|冷却(?:时间)?)[:：约 ]{0,3}",
  ].join("|")})${ROUGHLY}$`,
  "i",
);
const AFTER_A_WAIT = new RegExp(
  String.raw`^ ?(?:later|remaining|(?:left )?(?:until|before|till) (?:\w+ ){0,3}(?:reset|retry|trying)|[之以]?后.{0,6}${CLEARS_ZH}|内恢复)`,
  "i",
);
/** pi writes a reset as "~3 min", to the nearest minute. A request sent before the true moment would be wasted. */
const MAX_ROUNDED_OFF_MS = MINUTE_MS / 2;
/** How far from a time its cue, or its own end, can be. */
const REACH = 80;
/** "Retry after 30" counts seconds, as the header of that name does. */
const BARE_SECONDS = new RegExp(String.raw`retry after:? (${NUMBER})(?=[.,)]?(?:$|\s*[^\w\s:./-])|\. )`, "i");

const BEFORE_A_MOMENT = new RegExp(
  [
    String.raw`${CLEARS}${FILLER} (?:at|on|after|by|from)\b:? `,
    String.raw`\b(?:resets?(?: time| date)?(?: is|:)?|again|until|till) `,
    "(?:cycle|period|window) (?:ends|starts|begins) (?:on|at) ",
    "(?:重置|恢复|刷新|解封)(?:时间|日期)?[:：为是于 ]{1,3}",
    `(?:[在于至到请]|每[日天]) ?(?=.{2,40}${CLEARS_ZH})`,
    String.raw`[，,] ?(?=\d{4}[-/年].{4,24}后.{0,6}${CLEARS_ZH})`,
    // Claude's subscriptions: "usage limit reached|1767225600".
    String.raw`limit reached\|`,
  ].join("|"),
  "gi",
);
const EPOCH = /^\d{10}(?:\d{3})?\b/;

/** Zhipu's sentence has no zone. Its times are China's, wherever the user is. */
const ZHIPU_WORDING = /your limit will reset at \d{4}-|usage limit reached for|限额将在/i;
const ZHIPU_PROVIDER = /^z[.-]?ai\b|zhipu|bigmodel/i;

function resetContext(message: string, provider: string | null, nowMs: number): ResetContext {
  const isZhipu = ZHIPU_WORDING.test(message);
  return {
    nowMs,
    zone: isZhipu || /\p{Script=Han}/u.test(message) ? CHINA : LOCAL,
    zoneKnown: isZhipu && ZHIPU_PROVIDER.test(provider ?? ""),
  };
}

function* inFields({ message, fields }: Said, context: ResetContext): Generator<Reset | undefined> {
  const inProse = Array.from(message.matchAll(FIELD_IN_PROSE), ([, name = "", rest = ""]) => {
    // A number or a duration ends at a comma or a full stop, where a date may go on.
    const [value = rest] = /^[\w.]*\w(?=\.?\s*(?:$|[,;)])|\. )(?<=\d[a-z]{0,2})/.exec(rest) ?? [];
    return [name, value] as const;
  });
  for (const [name, value] of [...fields.filter(([key]) => RESET_FIELD.test(key)), ...inProse]) {
    const reset = resetInField(name, value.trim(), context);
    // Some bodies always carry the field, and put 0 in it where they have nothing to say.
    if (reset?.atMs !== context.nowMs) yield reset;
  }
}

function* inSentences(message: string, context: ResetContext): Generator<Reset | undefined> {
  const { nowMs } = context;
  for (const { 0: cue, index } of message.matchAll(BEFORE_A_MOMENT)) {
    const rest = message.slice(index + cue.length, index + cue.length + REACH);
    const [epoch] = EPOCH.exec(rest) ?? [];
    yield epoch ? resetInField("reset", epoch, context) : resetAtMoment(rest, context, cue);
  }
  for (const { ms, unitMs, start, end } of durationsIn(message)) {
    const [before = ""] = BEFORE_A_WAIT.exec(message.slice(Math.max(0, start - REACH), start)) ?? [];
    const [after = ""] = AFTER_A_WAIT.exec(message.slice(end, end + REACH)) ?? [];
    const written = message.slice(start, end);
    // "00:30:00 后重试" and "8 时后重试" name a time of day, which the loop above has read.
    if (!before && (!after || /:|时$/.test(written.replace("小时", "")))) continue;
    const roundedOffMs = before.endsWith("~") && unitMs === MINUTE_MS ? MAX_ROUNDED_OFF_MS : 0;
    const reset = resetAfter(ms + roundedOffMs, nowMs, before + written + after);
    yield reset && { ...reset, precisionMs: unitMs };
  }
  const [quote, seconds] = BARE_SECONDS.exec(message) ?? [];
  if (quote) yield resetAfter(Number(seconds) * 1000, nowMs, quote);
}

/** The reset that an error's body names, in a field of its JSON or in a sentence of its message. */
export function resetInText(said: Said, provider: string | null, nowMs: number): Reset | undefined {
  const context = resetContext(said.message, provider, nowMs);
  const resets = [...inFields(said, context), ...inSentences(said.message, context)].filter(
    (reset) => reset && reset.atMs >= context.nowMs,
  );
  return resets.find((reset) => reset?.zoneKnown) ?? resets[0];
}
