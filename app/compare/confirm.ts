// `--confirm`: the comparison that a job ends with.

import type { Candidate } from "../../core/candidate.js";
import type { JobFile } from "../../core/job.js";
import type { Notice } from "../../core/progress.js";
import type { PreparedJob } from "../../resolve/job.js";
import type { ConfirmOptions } from "../../resolve/options.js";
import { DEFAULT_MARGIN } from "../../resolve/options.js";
import type { ExecutionSpec } from "../../resolve/spec.js";
import { confirmationDir, WorkFolder } from "../../system/work-folder.js";
import { type Plan, sumOfPlans } from "../plan.js";
import type { Comparing } from "./looks.js";
import { planComparison } from "./plan.js";
import { sidesOfJob } from "./sides.js";

export function confirming(job: PreparedJob, deployed: Candidate, { margin, maxRows }: ConfirmOptions): Comparing {
  const sides = sidesOfJob(job.dir, job.file, deployed, job.setup);
  return {
    sides,
    seed: job.file.cell.seed,
    dir: confirmationDir(job.dir),
    margin: marginOf(margin, job.file),
    maxRows,
  };
}

/** A search for cost is held to the margin that it searched under. */
export function marginOf(asked: number | undefined, job?: JobFile): number {
  const objective = job?.settings.objective;
  return asked ?? (objective?.kind === "cost" ? objective.margin : DEFAULT_MARGIN);
}

/** A job's plan with the most that its confirmation can add. */
export function withConfirmation(
  plan: Plan,
  { job, execution, options }: { job: PreparedJob; execution: ExecutionSpec; options: ConfirmOptions },
  notice: Notice,
): Plan {
  if (!options.confirm) return plan;
  // Until validation has chosen, any texts other than the baseline's stand in.
  const deployed = new WorkFolder(job.dir).read("selection")?.deployed ?? { ...job.file.seed, id: "not chosen yet" };
  const { expected: _expected, ...largest } = planComparison(confirming(job, deployed, options), execution, notice);
  const { test_rows, smallest_gain_pp, likely_gain_pp } = plan;
  return { ...sumOfPlans([plan, largest]), test_rows, smallest_gain_pp, likely_gain_pp };
}
