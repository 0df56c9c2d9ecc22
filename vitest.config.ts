import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** Tests that need servers, a browser, agent programs, toolchains or images. */
const SYSTEM = "tests/**/*.system.test.ts";

export default defineConfig(({ mode }) => ({
  test: {
    setupFiles: ["tests/support/setup.ts"],
    globalSetup: ["tests/support/teardown.ts"],
    ...(mode === "system" ? { include: [SYSTEM] } : { include: ["tests/**/*.test.ts"], exclude: [SYSTEM] }),
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Many tests wait for a child. A share such as "150%" would be cut down to the number of cores.
    maxWorkers: Math.ceil(1.5 * availableParallelism()),
  },
}));
