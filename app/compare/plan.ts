import { join } from "node:path";
import { allowedLooks, lookThatWouldTell } from "../../analysis/sequential.js";
import { at } from "../../core/lists.js";
import { TYPICAL_DISAGREEMENT } from "../../core/power.js";
import type { Notice } from "../../core/progress.js";
import { inspectFolder, SIDE_FOLDERS } from "../../protocol/work-kinds.js";
import type { ExecutionSpec } from "../../resolve/spec.js";
import { type Plan, planEvaluations, sumOfPlans } from "../plan.js";
import { orderOfRows, workOf } from "./folder.js";
import { type Comparing, jobsOf, sameness } from "./looks.js";

/** The gap that the expected cost is for, as a share. */
export const TYPICAL_GAP = 0.1;

/** What a dry run of a comparison reports. The plan itself is the largest case, in which no look settles it. */
export interface ComparisonPlan extends Plan {
  /** If the sides differ by ten points, and a fifth of the rows flip. */
  expected: Plan;
}

export function planComparison(comparing: Comparing, execution: ExecutionSpec, notice: Notice): ComparisonPlan {
  const { dir, sides, seed, maxRows } = comparing;
  inspectFolder(workOf(comparing));
  const rows = orderOfRows(dir, comparing, notice).filter((row) => !execution.exclude?.includes(row));
  const jobs = jobsOf(comparing);
  const most = sameness(comparing) ? 0 : at(allowedLooks(rows.length, maxRows), -1);
  const usual = lookThatWouldTell(TYPICAL_GAP, TYPICAL_DISAGREEMENT, 0, 0) ?? most;
  const planFor = (count: number): Plan =>
    sumOfPlans(
      sides.map(({ setup, candidate }, index) =>
        planEvaluations(
          { setup, candidates: [candidate], dir: join(dir, at(SIDE_FOLDERS, index)), jobs },
          { phase: "test", rows: rows.slice(0, count), seed },
          execution,
        ),
      ),
    );
  return { ...planFor(most), expected: planFor(Math.min(most, usual)) };
}
