import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { CheckFailed, InputError, messageOf } from "../../core/errors.js";
import { type Cell, cellId } from "../../core/job.js";
import { unique } from "../../core/lists.js";
import type { Phase } from "../../core/rollout.js";
import { suggest } from "../../core/text.js";
import { validate } from "../../core/validate.js";
import { isLocked } from "../../protocol/folder-lock.js";
import { jobDir } from "../../resolve/cell.js";
import { isFile } from "../../resolve/choice.js";
import { cellsOf, distinct, type Grid, loadGrid, plainTopology, SECTIONS } from "../../resolve/grid.js";
import { SIM } from "../../resolve/models.js";
import { ConfirmOptions, ExecutionOptions, SetupOptions } from "../../resolve/options.js";
import { confirmationDir, WorkFolder } from "../../system/work-folder.js";

const names = z.array(z.string()).optional();

export const GridOptions = z.strictObject({
  ...SetupOptions.pick({ grid: true, sandbox: true, task: true }).shape,
  ...SetupOptions.pick({ taskEndpoints: true, reflectionEndpoint: true, embeddingEndpoint: true }).shape,
  ...ExecutionOptions.shape,
  ...ConfirmOptions.shape,
  /** The default is all of them. */
  studies: names,
  /** Each filter keeps the jobs that have one of its values. */
  method: names,
  dataset: names,
  topology: names,
  /** `sim` is no filter: it stands in for every model, to rehearse the jobs. */
  model: names,
  seed: z.array(z.int()).optional(),
  /** Keeps one job: this line of the list, counted from 0. */
  index: z.int().min(0).optional(),
  /** The folder that holds the jobs' folders. */
  out: z.string().default("runs"),
  /** Jobs open at once. The default is `concurrency`, which keeps every slot busy. */
  jobs: z.int().positive().optional(),
});
export type GridOptions = z.output<typeof GridOptions>;
export type GridSelection = z.input<typeof GridOptions>;

export interface GridJob {
  cell: Cell;
  cell_id: string;
  out: string;
}

export interface JobStatus extends GridJob {
  state: "completed" | "running" | "paused" | "failed" | "missing";
  /** The phase that an unfinished job's files had reached. */
  phase?: Phase | "confirm";
  /** Why this command could not finish it. */
  reason?: string;
  delta_pp?: number;
  /** Whether that gain is simulated. A simulated reflection model is enough. */
  simulated?: boolean;
}

/** The jobs that a selection names, in the grid's order. */
export function listGrid(given: GridSelection = {}): GridJob[] {
  const options = validate(GridOptions, given, "grid");
  return selectJobs(loadGrid(options.grid), options);
}

/** How far each job is, by its files alone. */
export function gridStatus(given: GridSelection = {}): JobStatus[] {
  return listGrid(given).map(statusOf);
}

export function selectJobs(grid: Grid, options: GridOptions): GridJob[] {
  const known = Object.keys(grid.studies);
  if (!known.length) throw new CheckFailed(`${grid.path} has no studies. Add one under \`studies\`.`);
  const unknown = options.studies?.find((study) => !known.includes(study));
  if (unknown !== undefined) throw new InputError(`${grid.path} has no study "${unknown}". ${suggest(unknown, known)}`);

  let cells = cellsOf(grid, options.studies?.length ? options.studies : known);
  requireNames(grid, cells);
  const filters = {
    ...options,
    topology: options.topology?.map((name) => plainTopology(grid, name)),
    model: options.model?.filter((name) => name !== SIM),
  };
  for (const part of ["method", "dataset", "topology", "model", "seed"] as const) {
    const [wanted = [], present] = [filters[part]?.map(String), unique(cells.map((cell) => String(cell[part])))];
    const absent = wanted.find((value) => !present.includes(value));
    if (absent !== undefined)
      throw new CheckFailed(`No job here has the ${part} "${absent}". ${suggest(absent, present)}`);
    if (wanted.length) cells = cells.filter((cell) => wanted.includes(String(cell[part])));
  }
  if (options.model?.includes(SIM)) cells = distinct(cells.map((cell) => ({ ...cell, model: SIM })));
  if (options.index !== undefined) {
    if (options.index >= cells.length) {
      throw new InputError(`--index ${options.index} is past the last job. Give 0 to ${cells.length - 1}.`);
    }
    cells = cells.slice(options.index, options.index + 1);
  }
  return cells.map((cell) => ({ cell, cell_id: cellId(cell), out: jobDir(cell, options.out) }));
}

export function statusOf(job: GridJob): JobStatus {
  const has = (name: string): boolean => existsSync(join(job.out, `${name}.json`));
  try {
    const result = new WorkFolder(job.out).read("result");
    const confirmation = confirmationDir(job.out);
    if (result && existsSync(join(confirmation, "state.json")))
      return { ...job, state: isLocked(confirmation) ? "running" : "paused", phase: "confirm" };
    if (result) return { ...job, state: "completed", delta_pp: result.test.delta_pp, simulated: result.simulated };
  } catch (error) {
    return { ...job, state: "failed", reason: messageOf(error) };
  }
  if (!has("job")) return { ...job, state: "missing" };
  const phase = has("selection") ? "test" : has("optimization") ? "validate" : "optimize";
  return { ...job, state: isLocked(job.out) ? "running" : "paused", phase };
}

/** A job's folder must be known without opening anything, so a study refers to files through names. */
function requireNames(grid: Grid, cells: readonly Cell[]): void {
  for (const cell of cells) {
    for (const part of ["method", "dataset", "topology"] as const) {
      const value = cell[part];
      if (!isFile(grid, part, value)) continue;
      throw new InputError(
        `${grid.path}: a study lists the file ${value}. Name it first, as in \`${SECTIONS[part]}: { mine: ${value} }\`, ` +
          "and list that name.",
      );
    }
  }
}
