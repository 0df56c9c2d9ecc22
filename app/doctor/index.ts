import { z } from "zod";
import { CODING_AGENTS, isCodingAgent } from "../../agents/coding/presets.js";
import type { SandboxChoice } from "../../agents/external/inside.js";
import { unique } from "../../core/lists.js";
import type { OnProgress } from "../../core/progress.js";
import { noticesTo } from "../../core/progress.js";
import type { Task, TaskContext } from "../../core/task.js";
import { suggest } from "../../core/text.js";
import { validate } from "../../core/validate.js";
import { cellsOf, type Grid, loadGrid, variantOf } from "../../resolve/grid.js";
import { modelSpecs, SIM } from "../../resolve/models.js";
import { SetupOptions } from "../../resolve/options.js";
import { datasetSpec } from "../../resolve/spec.js";
import { openTask } from "../../resolve/task.js";
import { adviceFor, chooseSandbox } from "../../sandbox/choose.js";
import { startShell } from "../../sandbox/shell.js";
import { tasks } from "../../tasks/registry.js";
import { attempt, type Check, type Report } from "./check.js";
import { checkData } from "./data.js";
import { checkModels } from "./models.js";

export type { Check };

const { grid, model, taskEndpoints, reflectionModel, reflectionEndpoint, sandbox, task } = SetupOptions.shape;
const Options = z.strictObject({
  grid,
  model,
  taskEndpoints,
  reflectionModel,
  reflectionEndpoint,
  sandbox,
  task,
  dataset: z.string().optional(),
  topology: z.string().optional(),
});
export type DoctorOptions = z.input<typeof Options> & { onCheck?(check: Check): void; onProgress?: OnProgress };

export interface DoctorResult {
  ok: boolean;
  checks: Check[];
  /** Rows that cannot run here, for `--exclude`. */
  exclude: string[];
}

/** Tries what a job would need. It costs each endpoint a few short requests. */
export async function doctor({ onCheck, onProgress, ...given }: DoctorOptions = {}): Promise<DoctorResult> {
  const options = validate(Options, given, "doctor");
  const notice = noticesTo(onProgress);
  const checks: Check[] = [];
  const report: Report = (check) => {
    checks.push(check);
    onCheck?.(check);
  };
  const grid = loadGrid(options.grid);
  report({ status: "ok", subject: "grid", text: `${grid.path} is valid.` });
  checkModelNames(grid, report);

  const context = { sandbox: options.sandbox, untrusted: options.model !== SIM, notice };
  const [opened, exclude] = [[] as Task[], [] as string[]];
  for (const dataset of options.dataset ? [options.dataset] : ownDatasets(grid)) {
    const subject = `data ${dataset}`;
    const task = await attempt(subject, report, () =>
      openTask({ grid, dataset: datasetSpec(grid, dataset, options.task) }, context),
    );
    if (!task) continue;
    opened.push(task);
    exclude.push(...(await checkData(subject, task, report, notice).finally(() => task.close?.())));
  }
  // With no task to go by, assume one that needs everything.
  const anyTask = (test: (task: Task) => unknown): boolean => !opened.length || opened.some(test);
  await checkSandbox(context, context.untrusted && anyTask((task) => task.sandboxed), report);
  await checkAgents(grid, options, context, report);
  const needsTools = anyTask((task) => task.tools.length || !task.identity.metric);
  await checkModels({ grid, options, tasks: opened, needsTools, report, notice });
  return { ok: checks.every((check) => check.status !== "failed"), checks, exclude };
}

async function checkAgents(
  grid: Grid,
  options: z.output<typeof Options>,
  context: SandboxChoice,
  report: Report,
): Promise<void> {
  const cells = cellsOf(grid);
  const named = options.topology
    ? [options.topology]
    : unique([...Object.keys(grid.topologies), ...cells.map((cell) => cell.topology)]);
  for (const name of named) {
    const { base, ...variant } = variantOf(grid, "topologies", name);
    const subject = `agent ${name}`;
    if (!isCodingAgent(base)) {
      if (options.topology)
        report({ status: "note", subject, text: `it is none of ${CODING_AGENTS.join(", ")}, so it is not tried.` });
      continue;
    }
    const models = options.model
      ? [options.model]
      : unique(cells.flatMap((cell) => (cell.topology === name ? cell.model : [])));
    const { checkCodingAgent } = await import("./agents.js");
    await attempt(subject, report, () => {
      const specs = models.map((model) => modelSpecs(grid, { ...options, model }, () => undefined));
      return checkCodingAgent(name, { ...variant, base }, { ...context, models: specs }, report);
    });
  }
}

/** Built-in tasks are checked only when asked for, since they download their data. */
function ownDatasets(grid: Grid): string[] {
  const named = unique([...Object.keys(grid.datasets), ...cellsOf(grid).map((cell) => cell.dataset)]);
  return named.filter((name) => !Object.hasOwn(tasks, variantOf(grid, "datasets", name).base ?? name));
}

/** A name that the grid does not list is taken as a server's model ID, so a slip in one passes unseen. */
function checkModelNames(grid: Grid, report: Report): void {
  const known = [...Object.keys(grid.models), SIM];
  const { reflection_model, embedding_model } = grid.protocol;
  for (const name of unique([...cellsOf(grid).map((cell) => cell.model), reflection_model, embedding_model])) {
    if (!name || known.includes(name) || /^(local|claude-code|codex):/.test(name)) continue;
    report({ status: "warning", subject: "grid", text: `"${name}" is not under models.`, fix: suggest(name, known) });
  }
}

async function checkSandbox(
  { sandbox: choice, notice }: Omit<TaskContext, "dir">,
  needed: boolean,
  report: Report,
): Promise<void> {
  const soften: Report = (check) => {
    report(
      needed || choice
        ? check
        : { ...check, status: "note", text: `none works, and none is needed yet. ${check.text}` },
    );
  };
  await attempt("sandbox", soften, async () => {
    const sandbox = await chooseSandbox({ sandbox: choice, untrusted: true, notice });
    const shell = await startShell(sandbox, { cwd: "/tmp", mounts: [] });
    await shell.run("true").finally(() => shell.close());
    if (sandbox.name !== "none")
      return report({ status: "ok", subject: "sandbox", text: `${sandbox.name} runs commands.` });
    const fix = `${adviceFor(process.platform)} Then leave out --sandbox none.`;
    report({ status: "warning", subject: "sandbox", text: "a model's code would run unprotected.", fix });
  });
}
