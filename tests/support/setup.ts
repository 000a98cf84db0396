import * as fc from "fast-check";

// A zone with summer time, so that no test passes only because the machine is on UTC.
process.env.TZ = "Europe/Berlin";
fc.configureGlobal({ seed: 20_261_226, numRuns: 200 });
