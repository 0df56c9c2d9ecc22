import { join } from "node:path";
import { lookThatWouldTell } from "../../analysis/sequential.js";
import type { Look } from "../../core/comparison.js";
import { SIDE_FOLDERS } from "../../core/comparison.js";
import { at } from "../../core/lists.js";
import type { Plan } from "../../core/plan.js";
import { TYPICAL_DISAGREEMENT } from "../../core/power.js";
import type { Notice } from "../../core/progress.js";
import { inspectFolder } from "../../protocol/work-kinds.js";
import type { ExecutionSpec } from "../../resolve/spec.js";
import { between } from "../bill.js";
import { planEvaluations, sumOfPlans } from "../plan.js";
import { sameness } from "./contest.js";
import type { Comparing } from "./folder.js";
import { designOf, groupsToRun, workOf } from "./folder.js";
import { jobsOf, without } from "./looks.js";

/** The gap that the expected cost is for, as a share. */
const TYPICAL_GAP = 0.1;

/** What a dry run of a comparison reports. The plan itself is the largest case, in which no look settles it. */
export interface ComparisonPlan extends Plan {
  /** If the sides differ by ten points, and a fifth of the rows flip. */
  expected: Plan;
}

export function planComparison(comparing: Comparing, execution: ExecutionSpec, notice: Notice): ComparisonPlan {
  const { dir, sides, seed } = comparing;
  inspectFolder(workOf(comparing));
  const groups = without(groupsToRun(comparing, notice), (row) => Boolean(execution.exclude?.includes(row)));
  const { looks } = designOf(comparing, groups);
  const isDue = sides.map((side, index) => index > 0 && !sameness(at(sides, 0), side));
  isDue[0] = isDue.includes(true);
  const planFor = (look: Look | undefined): Plan =>
    sumOfPlans(
      sides.map(({ setup, candidate }, index) =>
        planEvaluations(
          {
            setup,
            candidates: isDue[index] ? [candidate] : [],
            dir: join(dir, at(SIDE_FOLDERS, index)),
            jobs: jobsOf(comparing),
          },
          { phase: "test", rows: isDue[0] ? groups.slice(0, look?.groups).flat() : [], seed, repeats: look?.repeats },
          execution,
        ),
      ),
    );
  const [most, expected] = [
    planFor(looks.at(-1)),
    planFor(lookThatWouldTell(looks, TYPICAL_GAP, TYPICAL_DISAGREEMENT)),
  ];
  return { ...most, bill: between({ low: planFor(looks[0]).bill, typical: most.bill, high: most.bill }), expected };
}
