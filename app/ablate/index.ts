import { join } from "node:path";
import { z } from "zod";
import { pairedGain } from "../../analysis/statistics.js";
import type { AblationFile, Contrast } from "../../core/ablation.js";
import type { Candidate } from "../../core/candidate.js";
import { tokensOf } from "../../core/chat.js";
import { CheckFailed, InputError } from "../../core/errors.js";
import type { JobFile, SelectionFile } from "../../core/job.js";
import { at, mean } from "../../core/lists.js";
import type { Plan } from "../../core/plan.js";
import { smallestGain } from "../../core/power.js";
import { noticesTo } from "../../core/progress.js";
import { type Rollout, scoresOf, usageOfAll } from "../../core/rollout.js";
import { validate } from "../../core/validate.js";
import { isFinishedEarlier } from "../../protocol/basis.js";
import { Inheritance } from "../../protocol/inheritance.js";
import { evaluatePairs } from "../../protocol/pairs.js";
import { Runner } from "../../protocol/runner.js";
import type { WorkSpec } from "../../protocol/work-kinds.js";
import { loadGrid } from "../../resolve/grid.js";
import { ExecutionOptions, type Hooks, type PlanHook } from "../../resolve/options.js";
import { executionSpec } from "../../resolve/spec.js";
import { writeJson } from "../../system/files.js";
import { ablationPath, readAblation, WorkFolder } from "../../system/work-folder.js";
import { readSelectedJob } from "../candidate-source.js";
import { planFirst, withWork } from "../execution.js";
import { planEvaluations } from "../plan.js";
import { StoredSetupOptions, withStoredSetup } from "../stored-setup.js";
import { type Variant, variantsOf } from "./variants.js";

const Options = z.strictObject({
  ...StoredSetupOptions.shape,
  ...ExecutionOptions.shape,
  /** The job's folder. */
  job: z.string(),
});
export type AblateOptions = z.input<typeof Options> & Hooks & PlanHook;

export type AblateResult =
  { status: "completed"; path: string; ablation: AblationFile } | { status: "planned"; plan: Plan };

/** Puts each change of a job's incumbent back in turn, and measures the loss on validation rows. */
export async function ablate({ onProgress, signal, onPlan, ...given }: AblateOptions): Promise<AblateResult> {
  const { job: dir, ...options } = validate(Options, given, "ablate");
  const { job, selection } = readSelectedJob(dir);
  if (selection.incumbent.id === job.seed.id) {
    throw new CheckFailed(`The search in ${dir} returned its baseline, so there is no change to put back.`);
  }
  const [grid, notice] = [loadGrid(options.grid), noticesTo(onProgress)];
  const execution = executionSpec(grid, options);
  return withStoredSetup({ dir, job, grid, asked: options }, notice, async (setup) => {
    const variants = variantsOf(selection.incumbent, setup.topology, new WorkFolder(dir));
    const all = [job.seed, selection.incumbent, ...variants.map(({ candidate }) => candidate)];
    const candidates = [...new Map(all.map((one) => [one.id, one])).values()];
    const evaluating = { phase: "validate", rows: validatedRows(dir, job), seed: job.cell.seed } as const;
    // Its own journal keeps this spending apart from the job's.
    const spec: WorkSpec = { kind: "ablation", dir: join(dir, "ablation"), identity: {} };
    const path = ablationPath(dir);
    const plan = await planFirst(execution, { onPlan }, () =>
      planEvaluations({ setup, candidates, dir: spec.dir, jobs: [dir] }, evaluating, execution),
    );
    if (plan) return { status: "planned", plan };
    const stored = (await isFinishedEarlier(spec, setup, notice)) && readAblation(dir);
    if (stored) return { status: "completed", path, ablation: stored };

    return withWork(spec, execution, { onProgress, signal }, async (work) => {
      const runner = await Runner.open(work, setup, { inherited: new Inheritance([dir]) });
      const rows = evaluating.rows.filter((row) => !runner.excluded.has(row));
      if (!rows.length) throw new InputError(`No validation row of ${dir} is left to ablate on.`);
      const ran = await evaluatePairs(
        candidates.map((candidate) => ({ runner, candidate })),
        { ...evaluating, rows },
      );
      const results = new Map(candidates.map(({ id }, index) => [id, at(ran, index)]));
      const ablation = { ...measure(job, selection, variants, rows, results), usage: work.paid };
      await work.flush();
      writeJson(path, ablation);
      return { status: "completed", path, ablation };
    });
  });
}

/** Those that the job did not leave out. */
function validatedRows(dir: string, { splits }: JobFile): string[] {
  const entries = [...new WorkFolder(dir).entries({ spends: false })];
  const ran = new Set(
    entries.flatMap((entry) => (entry.type === "rollout" && entry.phase === "validate" ? entry.row : [])),
  );
  for (const entry of entries) if (entry.type === "exclusion") ran.delete(entry.row);
  return splits.validation.filter((row) => ran.has(row));
}

function measure(
  { simulated }: JobFile,
  { seed, incumbent, deployed }: SelectionFile,
  variants: readonly Variant[],
  rows: string[],
  results: ReadonlyMap<string, Rollout[]>,
): Omit<AblationFile, "usage"> {
  const summary = ({ id }: Candidate): Pick<Contrast, "candidate" | "scores" | "mean" | "tokens_per_rollout"> => {
    const rollouts = results.get(id) ?? [];
    const scores = scoresOf(rollouts);
    const tokens = tokensOf(usageOfAll(rollouts));
    return {
      candidate: id,
      scores,
      mean: mean(scores),
      tokens_per_rollout: tokens && Math.round(tokens / rows.length),
    };
  };
  const whole = summary(incumbent);
  const contrast = (candidate: Candidate): Contrast => {
    const without = summary(candidate);
    const gain = pairedGain([{ before: without.scores, after: whole.scores }]);
    return { ...without, contribution_pp: gain.delta_pp, confidence_interval_pp: gain.confidence_interval_delta_pp };
  };
  const isDeployed = deployed.id === incumbent.id;
  return {
    schema: "promptgrid/ablation@1",
    simulated,
    deployed: isDeployed,
    example_ids: rows,
    ...whole,
    total: contrast(seed),
    parts: variants.map(({ kind, name, candidate }) => ({ kind, name, ...contrast(candidate) })),
    warnings: warningsOf(variants, rows.length, isDeployed),
  };
}

function warningsOf(variants: readonly Variant[], rows: number, deployed: boolean): string[] {
  const smallest = smallestGain(rows);
  const warnings = [
    !deployed && "Validation kept the baseline. These are the changes of the candidate that it turned down.",
    "These rows helped to choose the candidate, so the figures lean high. Only the test rows measure the gain.",
    smallest === null
      ? `With ${rows} rows, no contribution can be told from chance.`
      : `With ${rows} rows of 0/1 scores, a contribution under ${Number(smallest.toFixed(1))} points cannot be told from chance.`,
    variants.length > 1 &&
      "The parts need not add up: two texts that teach the same thing each show nothing. Intervals are not corrected for their number.",
    variants.some(({ kind }) => kind === "team") &&
      "Putting the team back also drops what its roles learned after it was chosen.",
  ];
  return warnings.filter((warning) => warning !== false);
}
