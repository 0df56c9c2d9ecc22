// `--confirm`: the comparison that a job ends with.

import type { Candidate } from "../../core/candidate.js";
import type { JobFile } from "../../core/job.js";
import type { Plan } from "../../core/plan.js";
import type { Notice } from "../../core/progress.js";
import type { Task } from "../../core/task.js";
import type { PreparedJob } from "../../resolve/job.js";
import type { ConfirmOptions } from "../../resolve/options.js";
import { COMPARISON_MARGIN } from "../../resolve/options.js";
import type { ExecutionSpec } from "../../resolve/spec.js";
import { confirmationDir, WorkFolder } from "../../system/work-folder.js";
import { between } from "../bill.js";
import { sumOfPlans } from "../plan.js";
import type { Comparing, Question } from "./folder.js";
import { planComparison } from "./plan.js";
import { sidesOfJob } from "./sides.js";

export function confirming(job: PreparedJob, deployed: Candidate, options: ConfirmOptions): Comparing {
  const sides = sidesOfJob(job.dir, job.file, deployed, job.setup);
  return {
    sides,
    seed: job.file.cell.seed,
    dir: confirmationDir(job.dir),
    ...termsOf(options, job.setup.task, job.file),
  };
}

/** A search for cost is held to the margin that it searched under, and asks for no gain. */
export function termsOf(
  { margin, maxRows, repeats, failOn }: Omit<ConfirmOptions, "confirm"> & { failOn?: string },
  task: Task,
  job?: JobFile,
): Omit<Comparing, keyof Question | "dir"> {
  const objective = job?.settings.objective;
  return {
    margin: margin ?? (objective?.kind === "cost" ? objective.margin : COMPARISON_MARGIN),
    maxRows,
    repeats: repeats ?? job?.settings.repeats ?? task.repeats ?? 1,
    asksOnlyIfWorse: failOn === "worse" || objective?.kind === "cost",
  };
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
  const both = sumOfPlans([plan, largest]);
  // Where the baseline is kept, there is nothing to confirm.
  return {
    ...both,
    bill: between({ low: plan.bill, typical: both.bill, high: both.bill }),
    test_rows,
    smallest_gain_pp,
    likely_gain_pp,
  };
}
