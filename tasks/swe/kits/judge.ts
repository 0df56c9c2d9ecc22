import { unique } from "../../../core/lists.js";
import { head } from "../../../core/text.js";
import type { Testbed } from "../backends/backend.js";
import { explain, steadyLines } from "../grading/feedback.js";
import { GUARDS, type Verdict } from "../grading/judge.js";
import type { RunLimits } from "../grading/test-run.js";
import { isResolved, tally } from "../grading/verdict.js";
import type { SweRow } from "../rows.js";
import type { KitChoice } from "./kit.js";
import { type KitRun, runKit } from "./run.js";

const MAX_ERRORS = 10;
const COMPILER_ERROR = /^\s*(error(\[\w+\])?:|\S*Error\b|\S+\.go:\d+:\d+:)|: (command )?not found$|No module named/;

/** `control` gives the gold patch's verdict. A canary counts only where it fails beside that patch. */
export async function judgeWithKit(
  row: SweRow,
  testbed: Testbed,
  choice: KitChoice,
  { patch, limits, control }: { patch: string; limits: RunLimits; control?: () => Promise<Verdict> },
): Promise<Verdict> {
  const run = await runKit(row, testbed, choice, patch, limits);
  const { results, restored, canary } = run;
  const statuses = new Map([...(results ?? [])].map(([id, { status }]) => [id, status]));
  // A patch that makes a listed test skip has not kept it passing.
  for (const [id, status] of statuses) if (status === "SKIPPED") statuses.set(id, "FAILED");
  const tests = results && tally(row, statuses);
  const isForged =
    isResolved(tests) && canary !== "failed" && Boolean((await control?.())?.guards?.includes(GUARDS.canary));
  const distrust = `The test results cannot be trusted: a test that must fail was ${canary === "passed" ? "reported as passing" : "not reported as failing"}.`;
  const undone = restored.length
    ? `Changes to tests and their set-up were undone: ${restored.slice(0, 5).join(", ")}.`
    : "";
  const failing = [...(tests?.FAIL_TO_PASS.failure ?? []), ...(tests?.PASS_TO_PASS.failure ?? [])];
  const errors = steadyLines(errorsOf(run, failing), testbed.hostPaths).slice(0, MAX_ERRORS);
  const outcome = isForged ? `Not resolved. ${distrust}` : explain(run, tests, testbed.hostPaths, { errors });
  return {
    schema: "promptgrid/verdict@1",
    resolved: isResolved(tests) && !isForged,
    tests: isForged ? undefined : tests,
    feedback: [outcome, undone].filter(Boolean).join("\n"),
    difference: isForged ? distrust : undefined,
    timed_out: run.ending === "timeout",
    official: { ending: run.ending, tests, script: run.script, apply_log: run.applyLog, log: run.log },
    kit: choice.runner,
    guards: [GUARDS.restored, ...(canary === "failed" || isForged ? [GUARDS.canary] : [])],
    unreported: failing.filter((id) => !statuses.has(id)).length,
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
