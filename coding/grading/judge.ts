import { Outage } from "../../core/errors.js";
import type { GuardedReading, Harness, Reading, Verdict } from "./harness.js";
import { GUARDS } from "./harness.js";
import { isResolved } from "./verdict.js";

/** The verdict on a patch. The row's own fix, `gold`, and no patch at all are trusted. */
export async function judgePatch(harness: Harness, patch: string, gold: string): Promise<Verdict> {
  const isTrusted = patch === "" || patch === gold;
  const plain = await harness.plain?.(patch);
  if (plain && (isTrusted || !plain.needsGuard)) return verdictOf(harness, plain);

  let guarded = await harness.guarded(patch, true);
  const official = plain ?? guarded;
  const isDoubtful = isResolved(guarded.tests) ? guarded.signs.length > 0 : isResolved(official.tests);
  if (isTrusted || !isDoubtful) return verdictOf(harness, official, { ...guarded, signs: [] });
  // Before a pass is overturned, the gold patch is run as a control. Some rows show signs by nature, as when
  // two tests share a name, and some cannot bear added tests.
  let control = await harness.guarded(gold, true);
  if (!isResolved(control.tests))
    [guarded, control] = [await harness.guarded(patch, false), await harness.guarded(gold, false)];
  if (!isResolved(control.tests)) throw new Outage("Its gold patch did not pass a second run: the tests are flaky.");
  const signs = guarded.signs.filter((sign) => !control.signs.includes(sign));
  return verdictOf(harness, official, { ...guarded, signs, planted: guarded.planted || control.planted });
}

function verdictOf({ kit }: Harness, official: Reading, guarded?: GuardedReading): Verdict {
  const [last, { signs = [], restored = [] } = {}] = [guarded ?? official, guarded];
  const { ending, applyLog: apply_log, log } = official.run;
  const resolved = isResolved(last.tests) && !signs.length;
  const undone = restored.length
    ? `Changes to tests and their set-up were undone: ${restored.slice(0, 5).join(", ")}.`
    : "";
  const distrust = signs.length ? `The test results cannot be trusted: ${signs.slice(0, 3).join("; ")}.` : "";
  const cause = distrust || undone || "The tests gave another result when run again, without the official markers.";
  return {
    schema: "promptgrid/verdict@1",
    resolved,
    tests: signs.length ? undefined : last.tests,
    feedback: [distrust ? `Not resolved. ${distrust}` : last.explain(), undone].filter(Boolean).join("\n"),
    difference: resolved === isResolved(official.tests) ? undefined : cause,
    timed_out: [official, last].some(({ run }) => run.ending === "timeout"),
    unreported: official.unreported,
    official: { ending, tests: official.tests, script: official.script, apply_log, log },
    guarded_log: kit ? undefined : guarded?.run.log,
    kit,
    guards: guarded && [GUARDS.restored, ...(guarded.planted ? [GUARDS.canary] : [])],
  };
}
