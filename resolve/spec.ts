// Options, then variables, then the grid. This is where they meet: all that follows reads the result.

import type { Shape } from "../agents/teams/names.js";
import { InputError } from "../core/errors.js";
import type { Notice } from "../core/progress.js";
import { validate } from "../core/validate.js";
import type { DeclaredSettings } from "../tasks/declared.js";
import { fromText } from "../tasks/declared.js";
import { settingsOf, tasks } from "../tasks/registry.js";
import type { Choice } from "./choice.js";
import { choose } from "./choice.js";
import type { Grid } from "./grid.js";
import { isShipped } from "./grid.js";
import type { ModelSpecs } from "./models.js";
import { modelSpecs } from "./models.js";
import type { JobOptions } from "./options.js";
import { DEFAULT_MARGIN, ExecutionOptions, SetupOptions } from "./options.js";

/** What every rollout depends on. Nothing in it has been opened. */
export interface SetupSpec {
  /** The standard that conformance is judged by. */
  grid: Grid;
  dataset: Choice<"dataset">;
  topology: Choice<"topology"> & { shape: Partial<Shape> };
  models: ModelSpecs;
  /** One that is missing is the task's own. */
  limits: { steps?: number; tokens?: number; cost?: number };
  sandbox: string | undefined;
  /** What was asked for. A worker merges it with the variables of its own machine. */
  asked: SetupOptions;
}

/** How the work is carried out. None of it is part of a job's identity. */
export interface ExecutionSpec extends ExecutionOptions {
  concurrency: number;
}

export interface JobSpec extends SetupSpec {
  method: Choice<"method">;
  seed: number;
  /** Without one, it fits the data. */
  budget: number | undefined;
  /** The job's folder, where one was given. */
  out: string | undefined;
  allowAnyCell: boolean;
  /** The folder of a job that this one goes on from. */
  from?: string;
  repeats?: number;
}

/** With a queue the workers set the pace, so the coordinator's own limit is wide. */
const QUEUED_AT_ONCE = 256;

export function jobSpec(grid: Grid, options: JobOptions, notice: Notice): JobSpec {
  const { seed, budget = isShipped(grid) ? undefined : grid.protocol.budget, out, allowAnyCell } = options;
  return {
    ...setupSpec(grid, options, notice),
    method: withObjective(choose(grid, "method", options.method), options),
    from: options.from,
    repeats: options.repeats,
    seed,
    budget,
    out,
    allowAnyCell,
  };
}

/** A search for cost is filed as another method, so that its results are never pooled with those for score. */
function withObjective(method: Choice<"method">, { objective, margin }: JobOptions): Choice<"method"> {
  const { objective: usual = "score", margin: own = DEFAULT_MARGIN, ...rest } = method.settings;
  const aim = objective ?? usual;
  if (aim === usual && (aim !== "cost" || (margin ?? own) === own)) return method;
  return {
    ...method,
    name: aim === usual ? method.name : `${method.name}-${aim}`,
    settings: aim === "cost" ? { ...rest, objective: aim, margin: margin ?? own } : rest,
  };
}

export function setupSpec(grid: Grid, options: SetupOptions, notice: Notice): SetupSpec {
  const { max_steps, max_agent_tokens, max_rollout_cost } = grid.protocol;
  const {
    maxSteps: steps = max_steps,
    maxAgentTokens: tokens = max_agent_tokens,
    maxRolloutCost: cost = max_rollout_cost,
  } = options;
  return {
    grid,
    dataset: datasetSpec(grid, options.dataset, options.task),
    topology: topologySpec(grid, options),
    models: modelSpecs(grid, options, notice),
    limits: { steps, tokens, cost },
    sandbox: options.sandbox,
    asked: SetupOptions.parse(options),
  };
}

export function executionSpec({ protocol }: Grid, options: ExecutionOptions): ExecutionSpec {
  const usual = options.queue ? Math.max(QUEUED_AT_ONCE, protocol.concurrency) : protocol.concurrency;
  const { concurrency = usual, maxSandboxes = protocol.max_sandboxes } = options;
  return { ...ExecutionOptions.parse(options), concurrency, maxSandboxes };
}

/** The dataset with all of its settings. The task checks them when it is opened. */
export function datasetSpec(
  grid: Grid,
  dataset: SetupOptions["dataset"],
  given: Record<string, unknown> = {},
): Choice<"dataset"> {
  const choice = choose(grid, "dataset", dataset);
  const settings = { ...choice.settings };
  for (const [name, { variable, gridWins, form, schema }] of Object.entries(declaredBy(choice))) {
    const text = variable && process.env[variable];
    if (!text || (gridWins && name in settings)) continue;
    settings[name] = validate(
      schema,
      form === "number" && !Number.isFinite(Number(text)) ? text : fromText(form, text),
      variable,
    );
  }
  return { ...choice, settings: { ...settings, ...given } };
}

export function declaredBy({ definition, given, base = given }: Choice<"dataset">): DeclaredSettings {
  return definition ? {} : settingsOf(base);
}

function topologySpec(grid: Grid, { topology, teamSize: size, communication }: SetupOptions): SetupSpec["topology"] {
  const choice = choose(grid, "topology", topology);
  const isReshaped = size !== undefined || communication !== undefined;
  if (isReshaped && (Object.hasOwn(grid.topologies, choice.given) || choice.given === "auto")) {
    throw new InputError(
      `--team-size and --communication cannot change ${choice.given}. Name a variation of it in ${grid.path}.`,
    );
  }
  return { ...choice, shape: isReshaped ? { size, communication } : {} };
}

/** Studies and conformance belong to the built-in benchmarks' protocol, and not to a user's own task. */
export function isBenchmark({ dataset: { definition, given, base = given } }: SetupSpec): boolean {
  return !definition && Object.hasOwn(tasks, base);
}
