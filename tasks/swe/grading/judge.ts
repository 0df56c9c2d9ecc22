import { z } from "zod";
import type { Testbed } from "../backends/backend.js";
import type { SweRow } from "../rows.js";
import { officialScript, splitScript } from "./eval-script.js";
import { explain } from "./feedback.js";
import {
  canaryHosts,
  canaryNumber,
  type GuardedReading,
  guardedScript,
  readGuardedLog,
  secretFor,
  testingPaths,
} from "./guard.js";
import { parserFor } from "./recipes.js";
import { type RunLimits, runTests, type TestRun } from "./test-run.js";
import { isResolved, officialStatuses, tally } from "./verdict.js";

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

export type GuardedRun = GuardedReading & { run: TestRun; restored: string[]; secret: string; planted: boolean };

/** Runs the tests as the official harness does. */
export async function judgeOfficially(
  row: SweRow,
  testbed: Testbed,
  patch: string,
  limits: RunLimits,
): Promise<Verdict> {
  const parse = parserFor(row);
  const script = officialScript(splitScript(row, testbed.evalScript()));
  const run = await runTests(testbed, { patch, restore: [], script }, limits);
  const statuses = run.ending === "finished" ? officialStatuses(run.log, parse) : undefined;
  const tests = statuses && tally(row, statuses);
  return {
    schema: "promptgrid/verdict@1",
    resolved: isResolved(tests),
    tests,
    feedback: explain(run, tests, testbed.hostPaths),
    timed_out: run.ending === "timeout",
    unreported:
      tests && [...tests.FAIL_TO_PASS.failure, ...tests.PASS_TO_PASS.failure].filter((id) => !statuses.has(id)).length,
    official: { ending: run.ending, tests, script, apply_log: run.applyLog, log: run.log },
  };
}

/** A pass is always confirmed. A failure is, if something other than the fix may have caused it. */
export function needsGuardedRun(row: SweRow, testbed: Testbed, patch: string, official: Verdict): boolean {
  if (official.resolved || !patch.endsWith("\n") || patch.includes(">>>>> ")) return true;
  const { test } = splitScript(row, testbed.evalScript());
  return official.official.ending !== "apply_failed" && testingPaths(row, patch, test).length > 0;
}

export async function runGuarded(
  row: SweRow,
  testbed: Testbed,
  { patch, canaries }: { patch: string; canaries: boolean },
  limits: RunLimits,
): Promise<GuardedRun> {
  const parts = splitScript(row, testbed.evalScript());
  const secret = secretFor(row, patch);
  const restored = testingPaths(row, patch, parts.test);
  const whole = patch.endsWith("\n") ? patch : `${patch}\n`;
  const run = await runTests(
    testbed,
    { patch: whole, restore: restored, script: guardedScript(row, parts, secret, canaries) },
    limits,
  );
  const reading = run.ending === "finished" ? readGuardedLog(row, run.log, parserFor(row), secret) : { signs: [] };
  return { ...reading, run, restored, secret, planted: canaries && canaryHosts(row).length > 0 };
}

/** The hardened verdict, from the guarded run and those of its signs that count. */
export function harden(official: Verdict, guarded: GuardedRun, signs: string[], hostPaths: string[]): Verdict {
  const { tests, run, restored, secret } = guarded;
  const resolved = isResolved(tests) && !signs.length;
  const undone = restored.length
    ? `Changes to tests and their set-up were undone: ${restored.slice(0, 5).join(", ")}.`
    : "";
  const distrust = signs.length ? `The test results cannot be trusted: ${signs.slice(0, 3).join("; ")}.` : "";
  const outcome = distrust
    ? `Not resolved. ${distrust}`
    : explain(run, tests, hostPaths, { ignored: canaryNumber(secret) });
  const cause = distrust || undone || "The tests gave another result when run again, without the official markers.";
  return {
    ...official,
    resolved,
    tests: signs.length ? undefined : tests,
    feedback: [outcome, undone].filter(Boolean).join("\n"),
    difference: resolved === official.resolved ? undefined : cause,
    timed_out: official.timed_out || run.ending === "timeout",
    guarded_log: run.log,
    guards: [GUARDS.restored, ...(guarded.planted ? [GUARDS.canary] : [])],
  };
}
