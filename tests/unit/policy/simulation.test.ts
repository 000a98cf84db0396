import * as fc from "fast-check";
import { test } from "vitest";
import { check } from "../../simulation/check.ts";
import { stories } from "../../simulation/stories.ts";

// `npm run simulate -- '<story as JSON>'` tells a failing story request by request.
test.each([1, 2, 3])("a thousand stories from seed %i keep recovery's eight invariants", async (seed) => {
  await fc.assert(
    fc.property(stories, (story) => void check(story)),
    { seed, numRuns: 1000 },
  );
});
