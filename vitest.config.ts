import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** Tests that need servers, a browser, agent programs, toolchains or images. */
const SYSTEM = "tests/**/*.system.test.ts";

/** Loading the source once for each worker saves a fifth of the time. No test may reach the package index. */
const QUICK = { isolate: false, env: { PIP_NO_INDEX: "1" } };

export default defineConfig(({ mode }) => ({
  test: {
    setupFiles: ["tests/support/setup.ts"],
    globalSetup: ["tests/support/teardown.ts"],
    ...(mode === "system" ? { include: [SYSTEM] } : { include: ["tests/**/*.test.ts"], exclude: [SYSTEM], ...QUICK }),
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Many tests wait for a child. A share such as "150%" would be cut down to the number of cores.
    maxWorkers: Math.ceil(1.5 * availableParallelism()),
  },
}));
