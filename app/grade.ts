import { join } from "node:path";
import pLimit from "p-limit";
import { z } from "zod";
import { hasReport, type VerdictFields, verdictFields, writeEvalLogs } from "../coding/grading/report.js";
import { countResolutions } from "../coding/outputs.js";
import { readPredictions } from "../coding/predictions.js";
import type { CodingRow } from "../coding/row.js";
import { type CodingTask, isCodingTask } from "../coding/task.js";
import { InputError, isPause, Paused, PromptgridError, reworded } from "../core/errors.js";
import { fileName } from "../core/file-name.js";
import { settleAll, unique } from "../core/lists.js";
import type { Resolutions } from "../core/outputs.js";
import { noticesTo } from "../core/progress.js";
import { validate } from "../core/validate.js";
import { describeFailures, excludeFlag, type RowFailure } from "../protocol/row-checks.js";
import type { WorkSpec } from "../protocol/work-kinds.js";
import { loadGrid } from "../resolve/grid.js";
import { ExecutionOptions, type Hooks, SetupOptions } from "../resolve/options.js";
import { datasetSpec } from "../resolve/spec.js";
import { openTask } from "../resolve/task.js";
import { writeJson } from "../system/files.js";
import { withWork } from "./execution.js";
import { mergeLines } from "./run/lines.js";
import { chooseRows, RowChoice, requireRow } from "./run/rows.js";

const Options = z.strictObject({
  dataset: z.string(),
  ...SetupOptions.pick({ grid: true, sandbox: true, task: true }).shape,
  ...ExecutionOptions.pick({ concurrency: true, exclude: true }).shape,
  ...RowChoice.shape,
  /** A file in any shape that the official harness reads, or `gold`. */
  predictions: z.string(),
  outDir: z.string().optional(),
  /** Deletes the earlier results in `outDir`. */
  fresh: z.boolean().default(false),
});
export type GradeOptions = z.input<typeof Options> & Hooks;

/** A line of `results.jsonl`. `error` is the official harness's word for a patch that did not apply, or timed out. */
export type GradedRow = VerdictFields & {
  schema: "promptgrid/grade-result@1";
  instance_id: string;
  status: "completed" | "empty_patch" | "error";
  feedback: string;
};

export interface GradeSummary extends Resolutions {
  /** The rows asked about. One without a prediction counts as unresolved. */
  rows: number;
  submitted: number;
  empty_patches: number;
  errors: number;
}

export interface GradeResult {
  outDir: string;
  summary: GradeSummary;
  results: GradedRow[];
}

/** Grades SWE-bench predictions. Verdicts are cached, so running it again costs only what is new. */
export async function grade({ onProgress, signal, ...given }: GradeOptions): Promise<GradeResult> {
  const options = validate(Options, given, "grade");
  const grid = loadGrid(options.grid);
  const notice = noticesTo(onProgress);
  const context = { sandbox: options.sandbox, untrusted: options.predictions !== "gold", notice };
  const task = await openTask({ grid, dataset: datasetSpec(grid, options.dataset, options.task) }, context);
  try {
    if (!isCodingTask(task))
      throw new InputError(`grade takes patches, and ${task.name} has none. Use \`run\` to score it.`);
    const { patches, models } = await readPatches(task, options.predictions);
    const known = new Set(task.rows.map((row) => row.id));
    for (const id of options.exclude ?? []) requireRow(task, known, id, "--exclude");
    const asked = new Set(
      chooseRows(task, { split: "all", ...options }).filter((id) => !options.exclude?.includes(id)),
    );
    const rows = task.rows.filter(({ id }) => asked.has(id) && patches.has(id));
    if (!rows.length) throw new InputError(`${options.predictions} has no prediction for any of the chosen rows.`);

    if (task.preparation?.isSlow) for (const text of (await task.preparation?.needs?.(rows)) ?? []) notice(text);
    const outDir = options.outDir ?? join("runs", "grade", fileName(options.dataset), fileName(models.join("+")));
    const concurrency = options.concurrency ?? grid.protocol.concurrency;
    const identity = { task: { name: task.name, ...task.identity }, models };
    const work: WorkSpec = { kind: "grade", dir: outDir, identity, fresh: options.fresh };
    return await withWork(work, { concurrency }, { onProgress, signal }, async () => {
      const results = await gradeRows({ task, rows, patches, outDir, concurrency }, { onProgress, signal });
      const count = (status: GradedRow["status"]): number =>
        results.filter((result) => result.status === status).length;
      const counts = {
        rows: asked.size,
        submitted: rows.length,
        empty_patches: count("empty_patch"),
        errors: count("error"),
      };
      const summary = { ...counts, ...countResolutions(results) };
      writeJson(join(outDir, "summary.json"), { schema: "promptgrid/grade-summary@1", ...summary });
      return { outDir, summary, results };
    });
  } finally {
    await task.close?.();
  }
}

async function readPatches(
  task: CodingTask,
  source: string,
): Promise<{ patches: Map<string, string>; models: string[] }> {
  if (source === "gold") return { patches: new Map(task.rows.map((row) => [row.id, row.patch])), models: ["gold"] };
  const predictions = [...(await readPredictions(source)).values()];
  const known = new Set(task.rows.map((row) => row.id));
  for (const { instance_id, place } of predictions) requireRow(task, known, instance_id, place);
  return {
    patches: new Map(predictions.map(({ instance_id, model_patch }) => [instance_id, model_patch ?? ""])),
    models: unique(predictions.map(({ model_name_or_path }) => model_name_or_path || "unnamed")).sort(),
  };
}

interface Batch {
  task: CodingTask;
  rows: CodingRow[];
  patches: Map<string, string>;
  outDir: string;
  concurrency: number;
}

async function gradeRow({ task, patches, outDir }: Batch, row: CodingRow): Promise<GradedRow> {
  const patch = patches.get(row.id) ?? "";
  const verdict = patch.trim() ? await task.grader.gradeIfReadable(row, patch) : undefined;
  writeEvalLogs(outDir, row.id, patch, verdict);
  return {
    schema: "promptgrid/grade-result@1",
    instance_id: row.id,
    ...verdictFields(verdict, task.backend.name),
    status: verdict ? (hasReport(verdict) ? "completed" : "error") : "empty_patch",
    feedback: verdict?.feedback ?? "Not resolved: the patch is empty.",
  };
}

/** A row that cannot be run here is never a verdict. The others are graded and kept, and then it is reported. */
async function gradeRows(batch: Batch, { onProgress, signal }: Hooks): Promise<GradedRow[]> {
  const { task, rows, patches, outDir } = batch;
  const inTurn = pLimit(batch.concurrency);
  const finished = new Map<string, GradedRow>();
  const results = (): GradedRow[] => rows.flatMap(({ id }) => finished.get(id) ?? []);
  const failures: RowFailure[] = [];
  const step = async (row: CodingRow): Promise<void> => {
    if (signal?.aborted) throw new Paused("Stopped on request.");
    const result = await gradeRow(batch, row).catch((error: unknown) => {
      if (!(error instanceof PromptgridError) || isPause(error)) throw error;
      failures.push({ id: row.id, error });
    });
    if (!result) return;
    finished.set(row.id, result);
    const counts = { done: finished.size, total: rows.length, replayed: 0 };
    onProgress?.({ type: "progress", phase: "test", ...counts, best: null, tokens: 0, cost: null });
  };
  task.preparation?.expect?.(rows.filter(({ id }) => patches.get(id)?.trim()));
  try {
    await settleAll(rows.map((row) => inTurn(step, row)));
    const [first] = failures;
    if (!first) return results();
    const fix = `Rows that were not graded: ${failures.length}. If they can never run, pass ${excludeFlag(failures.map(({ id }) => id))}`;
    throw reworded(first.error, [...describeFailures(failures), fix].join("\n"));
  } finally {
    mergeLines(join(outDir, "results.jsonl"), "instance_id", results());
  }
}
