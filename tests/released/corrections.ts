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
];
