import type { Testbed } from "../backends/backend.js";
import type { CodingRow } from "../row.js";
import { officialScript, splitScript } from "./eval-script.js";
import { explain } from "./feedback.js";
import { canaryHosts, canaryNumber, guardedScript, readGuardedLog, secretFor, testingPaths } from "./guard.js";
import type { Harness } from "./harness.js";
import { parserFor } from "./recipes.js";
import type { RunLimits } from "./test-run.js";
import { runTests } from "./test-run.js";
import { failingIn, isResolved, officialStatuses, tally } from "./verdict.js";

/** SWE-bench's own script and log parsers, and a second run with guards against cheating. */
export function officialHarness(row: CodingRow, testbed: Testbed, evalScript: string, limits: RunLimits): Harness {
  const [parse, parts, { hostPaths }] = [parserFor(row), splitScript(row, evalScript), testbed];
  return {
    async plain(patch) {
      const script = officialScript(parts);
      const run = await runTests(testbed, { patch, restore: [], script }, limits);
      const statuses = run.ending === "finished" ? officialStatuses(run.log, parse) : undefined;
      const tests = statuses && tally(row, statuses);
      // A pass is always confirmed. A failure is, if something other than the fix may have caused it.
      const needsGuard =
        isResolved(tests) ||
        !patch.endsWith("\n") ||
        patch.includes(">>>>> ") ||
        (run.ending !== "apply_failed" && testingPaths(row, patch, parts.test).length > 0);
      const unreported = statuses && failingIn(tests).filter((id) => !statuses.has(id)).length;
      return { run, script, tests, unreported, needsGuard, explain: () => explain(run, tests, hostPaths) };
    },

    async guarded(patch, canaries) {
      const [secret, restored] = [secretFor(row, patch), testingPaths(row, patch, parts.test)];
      const script = guardedScript(row, parts, secret, canaries);
      const whole = patch.endsWith("\n") ? patch : `${patch}\n`;
      const run = await runTests(testbed, { patch: whole, restore: restored, script }, limits);
      const { tests, signs = [] } = run.ending === "finished" ? readGuardedLog(row, run.log, parse, secret) : {};
      return {
        ...{ run, script, tests, signs, restored },
        planted: canaries && canaryHosts(row).length > 0,
        explain: () => explain(run, tests, hostPaths, { ignored: canaryNumber(secret) }),
      };
    },
  };
}
