import { existsSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { sumUpComparison } from "../../analysis/comparison-words.js";
import { InputError, messageOf, Paused } from "../../core/errors.js";
import type { Cell } from "../../core/job.js";
import { groupBy, unique } from "../../core/lists.js";
import type { Plan } from "../../core/plan.js";
import { describePower } from "../../core/power.js";
import type { Notice, OnProgress, ProgressEvent } from "../../core/progress.js";
import { noticesTo, withoutRepeats } from "../../core/progress.js";
import { validate } from "../../core/validate.js";
import { FolderBusy } from "../../protocol/folder-lock.js";
import { runJob, workOfJob } from "../../protocol/job.js";
import type { Execution } from "../../protocol/work.js";
import { countSpending } from "../../protocol/work.js";
import { inspectFolder, OtherWork } from "../../protocol/work-kinds.js";
import { type Grid, loadGrid } from "../../resolve/grid.js";
import { type PreparedJob, prepareJob } from "../../resolve/job.js";
import { SIM } from "../../resolve/models.js";
import type { Hooks } from "../../resolve/options.js";
import { JobOptions, type PlanHook } from "../../resolve/options.js";
import { taskEndpointsSource } from "../../resolve/routes.js";
import { SetupPool } from "../../resolve/setup-pool.js";
import type { ExecutionSpec } from "../../resolve/spec.js";
import { executionSpec, jobSpec } from "../../resolve/spec.js";
import { confirmationDir } from "../../system/work-folder.js";
import { confirming, withConfirmation } from "../compare/confirm.js";
import { runComparison } from "../compare/looks.js";
import { planFirst, withExecution } from "../execution.js";
import { planJob, sumOfPlans } from "../plan.js";
import { type GridJob, GridOptions, type GridSelection, type JobStatus, selectJobs, statusOf } from "./jobs.js";

export type RunGridOptions = GridSelection &
  Hooks &
  PlanHook & {
    /** Told each job's state at the start and whenever it changes, and its progress while it runs. */
    onJob?(job: JobStatus, progress?: Extract<ProgressEvent, { type: "progress" }>): void;
  };

export interface GridResult {
  jobs: JobStatus[];
  /** After a dry run: the sum over the jobs that can run. */
  plan?: Plan;
}

/** Runs the missing jobs of a grid's studies, under common limits and caps. A job that fails does not stop the rest. */
export async function runGrid({
  onProgress,
  signal,
  onJob,
  onPlan,
  ...given
}: RunGridOptions = {}): Promise<GridResult> {
  const options = validate(GridOptions, given, "grid");
  const grid = loadGrid(options.grid);
  const jobs = selectJobs(grid, options).map(statusOf);
  requireClearFlags(options, jobs);
  for (const job of jobs) onJob?.(job);
  const study = new Study(grid, options, { onProgress, signal, onJob });
  try {
    const plan = await planFirst(study.execution, { onPlan }, () => study.plan(jobs));
    if (plan) return { jobs, plan };
    const evaluationCache = options.evaluationCache ?? join(options.out, ".evaluation-cache");
    await withExecution({ ...study.execution, evaluationCache }, { onProgress, signal }, (shared) =>
      study.run(jobs, shared),
    );
    return { jobs };
  } finally {
    await study.setups.close();
  }
}

class Study {
  readonly setups: SetupPool;
  readonly execution: ExecutionSpec;
  readonly #sayOnce: Notice;

  constructor(
    private readonly grid: Grid,
    private readonly options: GridOptions,
    private readonly hooks: Pick<RunGridOptions, "onProgress" | "signal" | "onJob">,
  ) {
    this.#sayOnce = withoutRepeats(noticesTo(hooks.onProgress));
    this.setups = new SetupPool(this.#sayOnce);
    this.execution = executionSpec(grid, options);
  }

  async run(jobs: JobStatus[], shared: Execution): Promise<void> {
    const { caps } = shared;
    if (caps.capped)
      for (const { out } of jobs) for (const dir of [out, confirmationDir(out)]) countSpending(caps, dir);
    await pLimit(this.options.jobs ?? this.execution.concurrency).map(bySetup(jobs), async (job) => {
      if (this.hooks.signal?.aborted || caps.closed) return;
      await this.#open(job, async (prepared) => {
        const isDue = job.state !== "completed" || this.options.confirm;
        if (isDue) this.#update(job, { state: "running" });
        const onProgress: OnProgress = (event) => {
          if (event.type === "progress") this.hooks.onJob?.(job, event);
          else this.hooks.onProgress?.({ type: "notice", text: `${job.cell_id}: ${event.text}` });
        };
        const execution = { ...shared, onProgress };
        // A finished job is opened too, since its scorer or its prices may have changed.
        const { result, selection } = await runJob(prepared, job.out, execution);
        if (!isDue) return;
        for (const text of result?.cautions ?? []) onProgress({ type: "notice", text });
        if (this.options.confirm && selection) {
          const found = await runComparison(confirming(prepared, selection.deployed, this.options), execution);
          onProgress({
            type: "notice",
            text: `confirmation: ${found.verdict}. ${sumUpComparison(found, "The deployed candidate")}`,
          });
        }
        this.#update(job, { state: "completed", delta_pp: result?.test.delta_pp, simulated: result?.simulated });
      });
    });
  }

  async plan(jobs: JobStatus[]): Promise<Plan> {
    const plans: Plan[] = [];
    const seedsRun = new Set<string>();
    for (const job of bySetup(jobs)) {
      if (this.hooks.signal?.aborted) throw new Paused("Stopped on request.");
      await this.#open(job, async (prepared) => {
        if (job.state === "completed" && !this.options.confirm) return void inspectFolder(workOfJob(prepared, job.out));
        const pairing = `${setupName(job.cell)} ${job.cell.seed}`;
        const { execution, options } = this;
        const plan = planJob(prepared, execution, { root: options.out, seedShared: seedsRun.has(pairing) });
        plans.push(withConfirmation(plan, { job: prepared, execution, options }, this.#sayOnce));
        seedsRun.add(pairing);
      });
    }
    return sumOfPlans(plans);
  }

  /** A finished job stays so where its task cannot be opened. */
  async #open(job: JobStatus, work: (prepared: PreparedJob) => Promise<void>): Promise<void> {
    const isCompleted = job.state === "completed";
    if (isCompleted && !existsSync(join(job.out, "job.json"))) return;
    const isDue = !isCompleted || this.options.confirm;
    const { studies: _studies, index: _index, jobs: _jobs, ...common } = this.options;
    const options = JobOptions.parse({ ...common, ...job.cell, out: job.out });
    try {
      const spec = jobSpec(this.grid, options, this.#sayOnce);
      await this.setups.use(spec, async (setup) => {
        const prepared = await prepareJob(spec, setup);
        const { splits, warnings } = prepared.file;
        if (isDue)
          for (const text of [describePower(splits.test.length), ...warnings])
            this.#sayOnce(`${job.cell.dataset}: ${text}`);
        await work(prepared);
      });
    } catch (error) {
      const state = error instanceof FolderBusy ? "running" : error instanceof Paused ? "paused" : "failed";
      if (isDue || error instanceof OtherWork) this.#update(job, { state, reason: messageOf(error) });
    }
  }

  #update(job: JobStatus, change: Pick<JobStatus, "state" | "reason" | "delta_pp" | "simulated">): void {
    Object.assign(job, { phase: undefined, reason: undefined, delta_pp: undefined, simulated: undefined }, change);
    this.hooks.onJob?.(job);
  }
}

function setupName({ dataset, topology, model }: Cell): string {
  return JSON.stringify([dataset, topology, model]);
}

/** Jobs that use one setup come together, so that few are open at once. */
function bySetup<T extends GridJob>(jobs: readonly T[]): T[] {
  return groupBy(jobs, ({ cell }) => setupName(cell)).flat();
}

/** Some servers answer to any model name, so one model's endpoints given to another would file wrong results. */
function requireClearFlags({ task, exclude, taskEndpoints }: GridOptions, jobs: readonly GridJob[]): void {
  const valuesOf = (part: "dataset" | "model"): string[] => unique(jobs.map(({ cell }) => cell[part]));
  const endpoints = taskEndpointsSource({ taskEndpoints });
  const models = valuesOf("model").filter((name) => name !== SIM);
  if (endpoints && models.length > 1) {
    throw new InputError(
      `${endpoints} can serve one model, and these jobs use ${models.join(", ")}. ` +
        "Choose one with --model, or list each model's endpoints in the grid.",
    );
  }
  const flag = exclude ? "exclude" : Object.keys(task)[0]?.replaceAll("_", "-");
  if (flag && valuesOf("dataset").length > 1) {
    const other = exclude ? "" : ", or give each its settings under `datasets` in the grid";
    throw new InputError(
      `--${flag} is for one dataset, and these jobs use several. Choose one with --dataset${other}.`,
    );
  }
}
