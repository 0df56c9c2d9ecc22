import { join } from "node:path";
import { z } from "zod";
import type { Candidate } from "../../core/candidate.js";
import { InputError } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import { admitRows } from "../../core/gate.js";
import { at, groupBy, sortedBy, unique } from "../../core/lists.js";
import type { Plan } from "../../core/plan.js";
import { describePower } from "../../core/power.js";
import type { Notice } from "../../core/progress.js";
import { noticesTo } from "../../core/progress.js";
import { Rollout } from "../../core/rollout.js";
import { hasSplits } from "../../core/task.js";
import { trialsByRow } from "../../core/trials.js";
import { validate } from "../../core/validate.js";
import { isFinishedEarlier } from "../../protocol/basis.js";
import { evaluatePairs } from "../../protocol/pairs.js";
import { preflight } from "../../protocol/preflight.js";
import { Runner } from "../../protocol/runner.js";
import type { Setup } from "../../protocol/setup.js";
import { setupIdentity } from "../../protocol/setup.js";
import type { WorkSpec } from "../../protocol/work-kinds.js";
import { loadGrid } from "../../resolve/grid.js";
import { ExecutionOptions, type Hooks, type PlanHook, Repeats, SetupOptions } from "../../resolve/options.js";
import { jobsNearby, rowsSeenFor } from "../../resolve/searched.js";
import { withSetup } from "../../resolve/setup.js";
import { executionSpec, isBenchmark, setupSpec } from "../../resolve/spec.js";
import { writeJson } from "../../system/files.js";
import { WorkFolder } from "../../system/work-folder.js";
import { loadCandidate, searchedBy } from "../candidate-source.js";
import { planFirst, withWork } from "../execution.js";
import { planEvaluations } from "../plan.js";
import { readLines } from "./lines.js";
import type { Layout } from "./outputs.js";
import { idField, writeOutputs } from "./outputs.js";
import { chooseRows, RowChoice } from "./rows.js";
import { compare, describeRollouts, type RunSummary } from "./summary.js";

const Options = z.strictObject({
  ...SetupOptions.shape,
  ...ExecutionOptions.shape,
  ...RowChoice.shape,
  seed: z.int().default(0),
  /** A job's folder, one that `export` wrote, or a file with the one role's prompt. Its texts are run in place of the baseline's. */
  candidate: z.string().optional(),
  /** Runs the baseline texts too, with the same request seeds, and compares the two. */
  paired: z.boolean().default(false),
  repeats: Repeats,
  outDir: z.string().optional(),
  /** A JSON Lines file that also gets the predictions, or for a task without any, the results. */
  out: z.string().optional(),
  /** Writes a SWE task's patches, and runs no tests. */
  skipEval: z.boolean().default(false),
  /** Deletes the earlier work in `outDir`. */
  fresh: z.boolean().default(false),
});
type Options = z.output<typeof Options>;
export type RunOptions = z.input<typeof Options> & Hooks & PlanHook;

export interface RunResult {
  outDir: string;
  /** Present on a dry run, which has no summary and no rollouts. */
  plan?: Plan;
  summary?: RunSummary;
  /** For a task that has the rows for a search, whose it is. */
  tunable?: "own" | "benchmark";
  rollouts: Rollout[];
  /** The baseline's rollouts, in a paired run. */
  baseline?: Rollout[];
}

/** Scores fixed texts on some rows. Running it again continues. */
export async function run({ onProgress, signal, onPlan, ...given }: RunOptions): Promise<RunResult> {
  const options = checked(validate(Options, given, "run"));
  const [grid, notice] = [loadGrid(options.grid), noticesTo(onProgress)];
  const [spec, execution] = [setupSpec(grid, options, notice), executionSpec(grid, options)];
  return withSetup(spec, notice, async (setup) => {
    const { seed: baseline } = setup.topology;
    const candidate = options.candidate ? loadCandidate(options.candidate, setup.topology, notice) : baseline;
    const [rows, layout] = [rowsToRun(setup, candidate, options, notice), layoutOf(options, setup, candidate)];
    const [{ dir }, { seed, fresh, paired }] = [layout, options];
    const repeats = options.repeats ?? setup.task.repeats;
    const candidates = paired && candidate.id !== baseline.id ? [candidate, baseline] : [candidate];
    if (paired)
      notice(candidates.length > 1 ? describePower(rows.length) : "The candidate's texts are the baseline's.");
    const identity = { ...setupIdentity(setup), candidate: candidate.id, seed, simulated: setup.simulated };
    const work: WorkSpec = { kind: "run", dir, identity, fresh };
    const isOld = await isFinishedEarlier(work, setup, notice);
    if (options.out) readLines(options.out, idField(layout));
    const plan = await planFirst(execution, { onPlan }, () =>
      planEvaluations({ setup, candidates, dir }, { phase: "test", rows, seed, repeats }, execution, fresh),
    );
    if (plan) return { outDir: dir, rollouts: [], plan };
    const resultOf = ([rollouts = [], before = rollouts]: Rollout[][]): RunResult => {
      const ran = new Set(rollouts.map(({ row }) => row));
      const summary: RunSummary = {
        ...describeRollouts(setup.task, rollouts),
        excluded: rows.filter((row) => !ran.has(row)),
        ...layout.outputs?.summary(
          rollouts.filter(({ repeat }) => !repeat),
          layout.copy ?? join(dir, "predictions.jsonl"),
        ),
        ...(paired && rollouts.length > 0 && { paired: compare(setup.task, before, rollouts) }),
        simulated: setup.simulated,
      };
      const tunable = !hasSplits(setup.task) || options.skipEval ? undefined : isBenchmark(spec) ? "benchmark" : "own";
      return { outDir: dir, summary, tunable, rollouts, ...(paired && { baseline: before }) };
    };
    const stored = (isOld ? storedRollouts(dir, candidates) : []).map((side) =>
      rows.flatMap((row) => side.get(row) ?? []),
    );
    if (isOld && stored.every(({ length }) => length === rows.length * (repeats ?? 1))) return resultOf(stored);

    return withWork(work, execution, { onProgress, signal }, async (opened) => {
      const runner = await Runner.open(opened, setup);
      const included = rows.filter((row) => !runner.excluded.has(row));
      const had = storedRollouts(dir, candidates);
      await preflight(runner, { early: included.filter((row) => had.some((side) => !side.has(row))), late: [] });
      const sides = candidates.map((one) => ({ runner, candidate: one }));
      const ran = await evaluatePairs(sides, { phase: "test", rows: included, seed, repeats }).catch(
        (error: unknown) => {
          writeSides(setup, storedRollouts(dir, candidates), included, layout);
          throw error;
        },
      );
      writeSides(setup, storedRollouts(dir, candidates, ran), included, layout);
      const result = resultOf(ran);
      result.summary?.cautions?.unshift(...(opened.cautions ?? []));
      await opened.flush();
      writeJson(join(dir, "summary.json"), { schema: "promptgrid/run-summary@1", ...result.summary });
      return result;
    });
  });
}

function layoutOf(options: Options, { task, names, simulated }: Setup, candidate: Candidate): Layout {
  const { dataset, topology, model } = names;
  const leaf = [String(options.seed), options.candidate && candidate.id.slice(0, 8), options.skipEval && "ungraded"];
  const dir =
    options.outDir ?? join("runs", "run", ...[dataset, topology, model].map(fileName), leaf.filter(Boolean).join("-"));
  return {
    journalDir: dir,
    dir,
    copy: options.out,
    outputs: task.outputs,
    predictor: `promptgrid-${topology}-${model}`,
    simulated,
  };
}

/** For each side, each row's latest trials. The folder may hold other rows than this command asks for. */
function storedRollouts(dir: string, sides: readonly Candidate[], latest: Rollout[][] = []): Map<string, Rollout[]>[] {
  const stored = [...new WorkFolder(dir).entries({ spends: false })].flatMap((entry) =>
    entry.type === "rollout" ? Rollout.parse(entry) : [],
  );
  const fresh = new Set(latest.flat().map(({ row }) => row));
  const all = [...stored.filter(({ row }) => !fresh.has(row)), ...latest.flat()];
  return sides.map(({ id }) => {
    const trials = groupBy(
      all.filter(({ candidate }) => candidate === id),
      ({ row, repeat = 0 }) => [row, repeat],
    ).map((same) => at(same, -1));
    return new Map(trialsByRow(sortedBy(trials, ({ repeat = 0 }) => -repeat)).map((own) => [at(own, 0).row, own]));
  });
}

function writeSides({ task }: Setup, sides: Map<string, Rollout[]>[], asked: string[], layout: Layout): void {
  const order = new Map(task.rows.map((row, index) => [row.id, index]));
  for (const [index, side] of sides.entries()) {
    const rollouts = sortedBy([...side], ([row]) => -(order.get(row) ?? -1)).map(([, trials]) => trials);
    writeOutputs(
      rollouts,
      new Set(asked),
      index ? { ...layout, dir: join(layout.dir, "baseline"), copy: undefined } : layout,
    );
  }
}

function checked(options: Options): Options {
  const skipEval = options.skipEval || options.task.eval === "none";
  if (options.paired && !options.candidate)
    throw new InputError("--paired compares two sets of texts. Add --candidate.");
  if (options.paired && skipEval) throw new InputError("--paired compares scores, so the tests must run.");
  return skipEval ? { ...options, skipEval, task: { ...options.task, skip_eval: true } } : options;
}

function rowsToRun(setup: Setup, texts: Candidate, options: Options, notice: Notice): string[] {
  const [{ task }, { split, only, limit, offset, candidate, paired }] = [setup, options];
  const firstTry = (split ?? only ?? limit ?? candidate) ? undefined : task.outputs?.firstTry;
  const asked = chooseRows(task, { split, only, offset: 0 });
  const seen = unique([
    ...(candidate ? searchedBy(candidate, task) : []),
    ...rowsSeenFor(texts, setup, jobsNearby(setup)),
  ]);
  // Rows that are asked for by name may be looked at. They never give a verdict.
  const isNamed = !paired && (only || split === "train" || split === "validation");
  const admitted = new Set(isNamed ? asked : admitRows(task, { asked, seen, keepsCopies: true, seed: 0 }).flat());
  const flaws = unique(task.rows.flatMap((row) => task.flawOf?.(row) ?? []));
  if (!admitted.size && !flaws.length)
    throw new InputError("The search that wrote these texts saw every one of these rows. Give rows that it has not.");
  const why = [...flaws, ...(seen.length ? ["the search that wrote these texts saw them"] : [])].join(", or ");
  if (!admitted.size) throw new InputError(`None of these rows can count: ${why}. Name rows with --only to run them.`);
  if (admitted.size < asked.length)
    notice(
      `${asked.length - admitted.size} of these ${asked.length} rows cannot count: ${why || "the task is balanced"}.`,
    );
  const rows = chooseRows(task, { split, only, offset, limit: firstTry ?? limit }, admitted);
  const tuned = rows.filter((row) => seen.includes(row)).length;
  if (tuned) notice(`The job was tuned on ${tuned} of these ${rows.length} rows, so its score here is flattered.`);
  if (firstTry) notice(`Running ${rows.length} of the test rows. Pass --split test for all of them, or --limit N.`);
  if (!only && split !== "all") for (const warning of task.warnings ?? []) notice(warning);
  // Found later, this could be mended only by a change of identity, at the cost of the work done.
  const due = new Set(rows.filter((row) => !options.exclude?.includes(row)));
  const lacking = task.preparation?.lacks?.(task.rows.filter(({ id }) => due.has(id)));
  if (lacking) throw new InputError(lacking);
  return rows;
}
