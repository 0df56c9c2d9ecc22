import { z } from "zod";
import type { ComparisonFile } from "../../core/comparison.js";
import { SIDE_FOLDERS } from "../../core/comparison.js";
import { InputError } from "../../core/errors.js";
import type { JobFile } from "../../core/job.js";
import { at } from "../../core/lists.js";
import { noticesTo, withoutRepeats } from "../../core/progress.js";
import { validate } from "../../core/validate.js";
import type { TopologyDefinition } from "../../resolve/define.js";
import { loadGrid } from "../../resolve/grid.js";
import {
  ConfirmOptions,
  ExecutionOptions,
  type Hooks,
  nameOr,
  type PlanHook,
  SetupOptions,
} from "../../resolve/options.js";
import type { OpenSetup } from "../../resolve/setup.js";
import { withSetup } from "../../resolve/setup.js";
import { executionSpec, setupSpec } from "../../resolve/spec.js";
import { confirmationDir } from "../../system/work-folder.js";
import { loadCandidate, readSelectedJob } from "../candidate-source.js";
import { planFirst, withExecution } from "../execution.js";
import { StoredSetupOptions, withStoredSetup } from "../stored-setup.js";
import { termsOf } from "./confirm.js";
import { defaultFolder, type Question } from "./folder.js";
import { runComparison } from "./looks.js";
import { type ComparisonPlan, planComparison } from "./plan.js";
import { type Opening, openSide, setupsOfSides, sidesOfJob } from "./sides.js";

const Options = z.strictObject({
  ...StoredSetupOptions.shape,
  ...ExecutionOptions.shape,
  ...ConfirmOptions.omit({ confirm: true }).shape,
  /** A prompt file, a job's or an exported folder, `seed`, `none`, `.` or `git:REF`. Without `b`, a job's folder. */
  a: z.string().min(1),
  b: z.string().min(1).optional(),
  /** Further variants, each of which is compared with `a` as `b` is. */
  others: z
    .array(z.string().min(1))
    .max(SIDE_FOLDERS.length - 2)
    .default([]),
  /** With `worse`, it stops as soon as a loss is ruled out. */
  failOn: z.enum(["worse", "not-better"]).optional(),
  modelB: z.string().optional(),
  topologyB: nameOr<TopologyDefinition>().optional(),
  taskEndpointsB: SetupOptions.shape.taskEndpoints,
  /** The default is every row that no search saw. */
  split: z.string().optional(),
  /** Orders the rows, and seeds the requests. The default is the job's, or 0. */
  seed: z.int().optional(),
  outDir: z.string().optional(),
});
export type CompareOptions = z.input<typeof Options> & Hooks & PlanHook;

export type CompareResult =
  | { status: "completed"; outDir: string; comparison: ComparisonFile }
  | { status: "planned"; outDir: string; plan: ComparisonPlan };

/** Runs two sides on the same rows until it is clear how B differs from A. Running it again continues. */
export async function compare({ onProgress, signal, onPlan, ...given }: CompareOptions): Promise<CompareResult> {
  const options = validate(Options, given, "compare");
  const { a, b, modelB: model, topologyB: topology, taskEndpointsB: taskEndpoints, split } = options;
  const [grid, notice] = [loadGrid(options.grid), withoutRepeats(noticesTo(onProgress))];
  const execution = executionSpec(grid, options);
  const opening: Opening = { notice, opened: [] };

  const finish = async (question: Question, job?: JobFile, home?: string): Promise<CompareResult> => {
    const outDir = options.outDir ?? home ?? defaultFolder(question);
    const comparing = { ...question, dir: outDir, ...termsOf(options, at(question.sides, 0).setup.task, job) };
    const plan = await planFirst(execution, { onPlan }, () => planComparison(comparing, execution, notice));
    if (plan) return { status: "planned", outDir, plan };
    const comparison = await withExecution(execution, { onProgress, signal }, (shared) =>
      runComparison(comparing, {
        ...shared,
        onProgress: (event) => (event.type === "notice" ? notice(event.text) : onProgress?.(event)),
      }),
    );

    return { status: "completed", outDir, comparison };
  };

  const ofSides = async (setup: OpenSetup, source: string): Promise<CompareResult> => {
    const [ofA, ofB] = await setupsOfSides(setup, { model, topology, taskEndpoints }, opening);
    const sides = [await openSide(a, ofA, opening)];
    for (const one of [source, ...options.others]) sides.push(await openSide(one, ofB, opening));
    return finish({ sides, seed: options.seed ?? 0, split });
  };
  const ofJob = async (setup: OpenSetup, job: JobFile): Promise<CompareResult> => {
    const [ofA, ofB] = await setupsOfSides(setup, { model, topology, taskEndpoints }, opening);
    const deployed = topology ? loadCandidate(a, ofB.topology, notice) : readSelectedJob(a).selection.deployed;
    const { seed = job.cell.seed } = options;
    // Only the job's own question is kept with the job.
    const isOwn = ofB === ofA && !split && seed === job.cell.seed;
    return finish(
      { sides: sidesOfJob(a, job, deployed, ofA, ofB), seed, split },
      job,
      isOwn ? confirmationDir(a) : undefined,
    );
  };

  try {
    if (b === undefined) {
      const { job } = readSelectedJob(a);
      return await withStoredSetup({ dir: a, job, grid, asked: options }, notice, (setup) => ofJob(setup, job));
    }
    if (!options.dataset) throw new InputError("Two sides need a task to run on. Pass --dataset.");
    const spec = setupSpec(grid, validate(SetupOptions, options, "compare"), notice);
    return await withSetup(spec, notice, (setup) => ofSides(setup, b));
  } finally {
    for (const setup of opening.opened) await setup.close();
  }
}
