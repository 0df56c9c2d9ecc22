import { resolve } from "node:path";
import { canonical } from "../core/hash.js";
import type { Cell } from "../core/job.js";
import type { Task } from "../core/task.js";
import type { Choice } from "./choice.js";
import type { Grid } from "./grid.js";
import { SECTIONS, seedsInGrid, USUAL_BUDGET, variantOf } from "./grid.js";
import { SIM } from "./models.js";
import type { JobSpec } from "./spec.js";
import { declaredBy } from "./spec.js";

/** How a job departs from its grid. A setting that repeats the grid's own value is no departure, wherever it came from. */
export function departuresOf(spec: JobSpec, cell: Cell, task: Pick<Task, "limits">, embeds: boolean): string[] {
  const { grid, models, limits } = spec;
  const {
    budget = USUAL_BUDGET,
    reflection_model,
    embedding_model,
    max_steps,
    max_agent_tokens,
    max_rollout_cost,
  } = grid.protocol;
  const changed = changedSettings(spec);
  const usualReflection = (Object.hasOwn(grid.models, models.task.name) && reflection_model) || models.task.name;
  const usualEmbedding = models.task.name === SIM ? SIM : embedding_model;
  const { steps, tokens } = task.limits;
  const reasons = [
    ...(seedsInGrid(grid, cell).includes(cell.seed) ? [] : ["the cell is outside the grid"]),
    ...[spec.method, spec.dataset, spec.topology].map((choice) => borrowedName(grid, choice, cell)),
    (spec.budget ?? budget) !== budget && "the budget differs from the grid's",
    cell.method === spec.method.given &&
      spec.method.settings.margin !== variantOf(grid, "methods", cell.method).settings.margin &&
      "the margin differs from the grid's",
    changed.includes("splits") && "the splits differ from the grid's",
    models.reflection.name !== usualReflection && "the reflection model differs from the grid's",
    embeds && models.embedding?.name !== usualEmbedding && "the embedding model differs from the grid's",
    ((limits.steps ?? steps) !== (max_steps ?? steps) ||
      (limits.tokens ?? tokens) !== (max_agent_tokens ?? tokens) ||
      limits.cost !== max_rollout_cost) &&
      "the agent's limits differ from the grid's",
    ...changed.map((name) => name !== "splits" && `the task setting ${name} differs from the grid's`),
  ];
  return reasons.filter((reason) => typeof reason === "string");
}

/** The settings that are part of what is measured, and are not the grid's. */
function changedSettings({ grid, dataset }: JobSpec): string[] {
  const declared = declaredBy(dataset);
  const { settings: usual } = variantOf(grid, "datasets", dataset.given);
  const meaning = (name: string, value: unknown): string =>
    canonical(declared[name]?.schema.safeParse(value).data ?? value);
  return Object.entries(dataset.settings)
    .filter(
      ([name, value]) =>
        value !== undefined &&
        declared[name]?.role !== "location" &&
        meaning(name, value) !== meaning(name, usual[name]),
    )
    .map(([name]) => name)
    .sort();
}

/** A file or a definition may bear the name of something in the grid without being it. */
function borrowedName(grid: Grid, { kind, origin, given, name }: Choice, cell: Cell): string | false {
  if (origin === "code") return name !== given && `the ${kind} is defined in code, and is not the usual ${given}`;
  if (origin === "name" || !seedsInGrid(grid, cell).includes(cell.seed)) return false;
  const { base = "", settings, dir } = variantOf(grid, SECTIONS[kind], cell[kind]);
  const isSame = resolve(dir, base) === resolve(given) && !Object.keys(settings).length;
  return !isSame && `the ${kind} is a file, and not the grid's ${cell[kind]}`;
}
