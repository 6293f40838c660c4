import { defineConfig } from "vitest/config";

// These timeouts only detect a hang; `make bench` measures speed.
const timeouts = {
  testTimeout: 180_000,
  hookTimeout: 300_000,
  expect: { poll: { timeout: 120_000 } },
};
const slowPattern = "tests/**/*.slow.test.ts";
const soakPattern = "tests/**/*.soak.test.ts";

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      {
        test: {
          ...timeouts,
          name: "quick",
          include: ["tests/**/*.test.ts"],
          exclude: [slowPattern, soakPattern],
        },
      },
      { test: { ...timeouts, name: "slow", include: [slowPattern] } },
      { test: { ...timeouts, name: "soak", include: [soakPattern] } },
    ],
  },
});
