import { unique } from "../../core/lists.js";
import { head } from "../../core/text.js";
import type { Testbed } from "../backends/backend.js";
import { explain, steadyLines } from "../grading/feedback.js";
import type { Harness } from "../grading/harness.js";
import type { RunLimits } from "../grading/test-run.js";
import { failingIn, isResolved, tally } from "../grading/verdict.js";
import type { CodingRow } from "../row.js";
import { KITS } from "./index.js";
import type { KitChoice } from "./kit.js";
import { type KitRun, runKit } from "./run.js";

const MAX_ERRORS = 10;
const COMPILER_ERROR = /^\s*(error(\[\w+\])?:|\S*Error\b|\S+\.go:\d+:\d+:)|: (command )?not found$|No module named/;

/** A test runner's own report, from one run that is always guarded. */
export function kitHarness(row: CodingRow, testbed: Testbed, choice: KitChoice, limits: RunLimits): Harness {
  const { hostPaths } = testbed;
  return {
    kit: choice.runner,
    async guarded(patch) {
      const run = await runKit(row, testbed, choice, patch, limits);
      const { results, script, restored, canary } = run;
      // A patch that makes a listed test skip has not kept it passing.
      const statuses = new Map(
        [...(results ?? [])].map(([id, { status }]) => [id, status === "SKIPPED" ? "FAILED" : status]),
      );
      const tests = results && tally(row, statuses);
      const failing = failingIn(tests);
      const isUnguarded = isResolved(tests) && canary !== "failed" && KITS[choice.runner].plant !== undefined;
      return {
        ...{ run, script, tests, restored },
        unreported: failing.filter((id) => !statuses.has(id)).length,
        planted: canary === "failed",
        signs: isUnguarded ? ["a test that must fail was not reported as failing"] : [],
        explain: () =>
          explain(run, tests, hostPaths, {
            errors: steadyLines(errorsOf(run, failing), hostPaths).slice(0, MAX_ERRORS),
          }),
      };
    },
  };
}

/** What the failing tests said or, where they never ran, what kept them from it. */
function errorsOf({ results = new Map(), log }: KitRun, failing: readonly string[]): string[] {
  const firstLines = (message = ""): string[] =>
    head(message, 2000)
      .split("\n")
      .map((line) => line.trim())
      .filter((line) => line && !/^(at |note: run with|thread ')/.test(line))
      .slice(0, 3);
  const own = failing.flatMap((id) => firstLines(results.get(id)?.message));
  if (own.length) return unique(own);
  const others = [...results.values()].filter(({ status }) => status === "FAILED");
  const said = others.flatMap(({ message = "" }) => message.match(/^E {2,}.*/gm) ?? firstLines(message));
  return unique(said.length ? said : log.split("\n").filter((line) => COMPILER_ERROR.test(head(line, 500))));
}
