import { timeLeft } from "./words.ts";

const WORTH_NAMING_MS = 10_000;

export interface Silence {
  /** For how long no part of the reply has come. */
  forMs: number;
  /** The provider is known to have sent something else meanwhile. */
  keepAlives: boolean;
  /** pi's `httpIdleTimeoutMs`, where 0 means never. Each keep-alive starts it again. */
  timeoutMs: number;
  /** When recovery ends a stream of keep-alives, or 0 if it does not. */
  limitMs: number;
}

function describeEnd({ keepAlives, timeoutMs, limitMs }: Silence): string {
  if (timeoutMs === 0) return "pi has no timeout set";
  if (!keepAlives) return `pi times it out at ${timeLeft(timeoutMs)}, unless keep-alives come`;
  return limitMs ? `recovery ends it at ${timeLeft(limitMs)}` : "pi never times that out, but /retries auto does";
}

/** The footer's line, once the silence is worth one. */
export function describeSilence(silence: Silence): string | undefined {
  const { keepAlives, timeoutMs } = silence;
  const seconds = Math.floor(silence.forMs / 1000);
  if (seconds === 0 || seconds * 1000 < Math.min(WORTH_NAMING_MS, timeoutMs / 4 || WORTH_NAMING_MS)) return undefined;
  const what = keepAlives ? "Only keep-alives" : "No output";
  return `${what} from the provider for ${seconds} s; ${describeEnd(silence)} (Esc to cancel)`;
}
