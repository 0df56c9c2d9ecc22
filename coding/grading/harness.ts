import { z } from "zod";
import type { TestRun } from "./test-run.js";
import type { TestsStatus } from "./verdict.js";

const TestIds = z.object({ success: z.array(z.string()), failure: z.array(z.string()) });

const Tests = z.object({ FAIL_TO_PASS: TestIds, PASS_TO_PASS: TestIds }).optional();

/** All that is known about one patch. `resolved` is the score. */
export const Verdict = z.object({
  schema: z.literal("promptgrid/verdict@1"),
  resolved: z.boolean(),
  tests: Tests,
  feedback: z.string(),
  /** Why `resolved` differs from the official verdict. */
  difference: z.string().optional(),
  timed_out: z.boolean(),
  official: z.object({
    ending: z.string(),
    tests: Tests,
    script: z.string(),
    apply_log: z.string(),
    log: z.string(),
  }),
  guarded_log: z.string().optional(),
  /** The test kit, for a row that no official harness grades. */
  kit: z.string().optional(),
  guards: z.array(z.string()).optional(),
  /** How many listed tests the log says nothing of. */
  unreported: z.int().optional(),
});

export type Verdict = z.infer<typeof Verdict>;

export const GUARDS = { restored: "tests and their settings restored", canary: "failing test planted" };

/** One run of a row's tests, and what was read from it. */
export interface Reading {
  run: TestRun;
  script: string;
  /** Missing where no result could be read. */
  tests: TestsStatus | undefined;
  unreported?: number;
  /** The outcome in words. */
  explain(): string;
}

export interface GuardedReading extends Reading {
  /** The patch's changes to tests and their set-up, which were undone. */
  restored: string[];
  /** Whether a test that must fail stood guard. */
  planted: boolean;
  /** Signs that the results are forged. */
  signs: string[];
}

/** How one row's tests are run and read. */
export interface Harness {
  /** The test kit, where no official harness grades the row. */
  kit?: string;
  /** The official run, which nothing guards, and whether a guarded one must follow it. */
  plain?(patch: string): Promise<Reading & { needsGuard: boolean }>;
  guarded(patch: string, canaries: boolean): Promise<GuardedReading>;
}
