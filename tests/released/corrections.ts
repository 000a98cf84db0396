// Results of the released build that were wrong, and so may differ. `at` is the place in an answer, and `holds` tells
// the corrected value from any other change.

export const CORRECTIONS = [
  {
    why: "A rescue that went marker, 503, native counted for the summary, but not for the rule that began it.",
    at: /reports?[ /]rules(\/body)?\/rows\/\d+\/recoveries$/,
    holds: (was, now) => was === 0 && now === 1,
  },
  {
    why: "A stream cut with a network code was credited to a rule on wording. The code is stronger evidence, and decides alike.",
    at: /^recording\/attempts\/\d+\/attributes\/retrace\.rule\.id$/,
    holds: (was, now) => was === "stream-cut" && now === "connection-broken",
  },
  {
    why: "On a new store, an outage was taken for the usual rate, and so was no incident.",
    at: /reports?[ /]incidents(\/body)?\/(rows\/length|total)$/,
    holds: (was, now) => now > was,
  },
  {
    why: "The old command worked only in a folder that it did not name, and was given for sessions that could not be resumed.",
    at: /\/resume_command$/,
    holds: (_was, now) => now === null || now.startsWith("pi-retrace resume "),
  },
  {
    why: "A task that is still waiting has not ended on its last error.",
    at: /reports?[ /]endings(\/body)?\/rows\/length$/,
    holds: (was, now) => now === was - 1,
  },
  {
    why: "A task that was killed in a wait that is long over was still said to wait.",
    at: /^routes\/\/api\/tasks\/body\/rows\/\d+\/waiting_until$/,
    holds: (_was, now) => now === null,
  },
  {
    why: "Its `columns` were never documented: the route gives `total` and `rows`.",
    at: /^routes\/\/api\/waiting\/body\/columns\/length$/,
    holds: (_was, now) => now === undefined,
  },
  {
    why: "These shipped rules changed no decision. A stored id leads to the rule that took each one over.",
    at: /^commands\/rules list\/(proxy-error-page|wrapped-bad-request|network-timeout|broad-code-overloaded)$/,
    holds: (_was, now) => now === undefined,
  },
  {
    why: "The last task's time blocked was 0, unless its first error began in its first millisecond.",
    at: /^commands\/check\/totals\/blocked_ms$/,
    holds: (was, now) => was === 0 && now > 0,
  },
  {
    why: "With recovery on, a call that a lower `retry.maxRetries` would have ended is carried on, and so is not lost.",
    at: /reports?[ /]budget(\/body)?\/rows\/\d+\/(retries_saved|saved_ms|recoveries_lost|tasks_lost)$/,
    holds: (was, now) => now < was,
  },
];
