import { defineConfig } from "vitest/config";

// Timeouts only end a test that hangs. Speed is measured in tests/bench.
const project = (name, include, more = {}) => ({
  test: { name, include, testTimeout: 120_000, hookTimeout: 900_000, setupFiles: ["tests/support/setup.ts"], ...more },
});

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      project("main", ["tests/{unit,store,cli,pi,collector}/*.test.ts"]),
      project("oldest-pi", ["tests/pi/{recording,cancellation,rules}.test.ts"], {
        globalSetup: "tests/support/oldest-pi.ts",
      }),
      project("install", ["tests/install/*.test.ts"], { testTimeout: 900_000 }),
      project("browser", ["tests/browser/*.test.ts"]),
      project("servers", ["tests/servers/*.test.ts"]),
      project("clickhouse", ["tests/clickhouse/*.test.ts"]),
    ],
  },
});
