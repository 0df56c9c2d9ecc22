import type { z } from "zod";
import type { ComparisonFile } from "../core/comparison.js";
import { cellId, type ResultFile, type SelectionFile } from "../core/job.js";
import type { Plan } from "../core/plan.js";
import { describePower } from "../core/power.js";
import { noticesTo, withoutRepeats } from "../core/progress.js";
import { validate } from "../core/validate.js";
import { runJob } from "../protocol/job.js";
import { countSpending } from "../protocol/work.js";
import { loadGrid } from "../resolve/grid.js";
import { prepareJob } from "../resolve/job.js";
import type { Hooks } from "../resolve/options.js";
import { JobOptions, type PlanHook } from "../resolve/options.js";
import { withSetup } from "../resolve/setup.js";
import { executionSpec, jobSpec } from "../resolve/spec.js";
import { confirmationDir } from "../system/work-folder.js";
import { pruning } from "./audit/pruning.js";
import { confirming, withConfirmation } from "./compare/confirm.js";
import { runComparison } from "./compare/looks.js";
import { planFirst, withExecution } from "./execution.js";
import { planJob } from "./plan.js";

export type OptimizeOptions = z.input<typeof JobOptions> & Hooks & PlanHook;

export interface OptimizeResult {
  /** `optimized` or `validated` when `phase` stopped the job early, and `planned` after a dry run. */
  status: "completed" | "validated" | "optimized" | "planned";
  cellId: string;
  out: string;
  simulated: boolean;
  selection?: SelectionFile;
  result?: ResultFile;
  /** With `confirm`. */
  comparison?: ComparisonFile;
  plan?: Plan;
}

/** Runs one job, or continues it. */
export async function optimize({ onProgress, signal, onPlan, ...given }: OptimizeOptions): Promise<OptimizeResult> {
  const options = validate(JobOptions, given, "optimize");
  const [grid, notice] = [loadGrid(options.grid), withoutRepeats(noticesTo(onProgress))];
  const [spec, execution] = [jobSpec(grid, options, notice), executionSpec(grid, options)];
  return withSetup(spec, notice, async (setup) => {
    const job = await prepareJob(
      options.objective === "cost" && setup.task.instructions ? pruning(spec, setup, options, notice) : spec,
      setup,
    );
    const { cell, splits, warnings, simulated } = job.file;
    for (const text of [describePower(splits.test.length), ...warnings]) notice(text);
    const about = { cellId: cellId(cell), out: job.dir, simulated };
    const plan = await planFirst(execution, { onPlan }, () =>
      withConfirmation(planJob(job, execution, { only: options.phase }), { job, execution, options }, notice),
    );
    if (plan) return { status: "planned", ...about, plan };
    const state = await withExecution(execution, { onProgress, signal }, async (shared) => {
      if (options.confirm) countSpending(shared.caps, confirmationDir(job.dir));
      const ran = await runJob(job, job.dir, shared, options.phase);
      if (!options.confirm || !ran.result || !ran.selection) return ran;
      countSpending(shared.caps, job.dir);
      return { ...ran, comparison: await runComparison(confirming(job, ran.selection.deployed, options), shared) };
    });
    const status = state.result ? "completed" : state.selection ? "validated" : "optimized";
    return { status, ...about, ...state };
  });
}
