import { defineConfig } from "vitest/config";

// Tests start real processes, so the limits leave room for a busy machine.
const limits = { testTimeout: 60_000, hookTimeout: 60_000, expect: { poll: { timeout: 20_000, interval: 20 } } };

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      { test: { ...limits, name: "quick", include: ["test/**/*.test.ts"], exclude: ["test/slow/**"] } },
      {
        test: {
          ...limits,
          name: "slow",
          include: ["test/slow/**/*.test.ts"],
          testTimeout: 600_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});
