import type { Candidate } from "../core/candidate.js";
import { InputError } from "../core/errors.js";
import { hash, seedFrom } from "../core/hash.js";
import type { Cell } from "../core/job.js";
import { range } from "../core/lists.js";
import type { Phase } from "../core/rollout.js";
import type { Limits, Row, Task } from "../core/task.js";
import { suggest } from "../core/text.js";
import type { Topology } from "../core/topology.js";
import { ENGINE } from "../core/work.js";
import type { Model } from "../models/client.js";
import { modelIdentity } from "../models/settings.js";
import type { RolloutRequest } from "./rollout.js";

/** The live parts that rollouts need. A worker builds its own from the same options. */
export interface Setup {
  task: Task;
  rows: ReadonlyMap<string, Row>;
  topology: Topology;
  limits: Limits;
  /** Dollars after which a team must stop. What it has by then is graded. */
  maxRolloutCost?: number;
  /** `reflection` also judges, for tasks that are scored by a model. */
  models: { task: Model; reflection: Model; embedding?: Model };
  /** What results call its parts. Two models can be served under one ID, and then only their names differ. */
  names: Omit<Cell, "method" | "seed"> & { reflection: string };
  /** A hash of the model's endpoints, where nothing else tells it from the model that it is compared with. */
  servedAt?: string;
  /** Names a part in code whose identity may not cover all that it does. Its rollouts are not shared. */
  unversioned?: string;
  /** Whether a simulator stands in for a model. The protocol only carries the label. */
  simulated: boolean;
}

/**
 * Everything besides the candidate, the row and the seed that can change a rollout. A price cannot, unless the agent
 * stops at a cost. Nor can the user's own scorer: the rollout's answer is scored again.
 */
export function setupIdentity(setup: Setup): Record<string, unknown> {
  const { task, topology, limits, maxRolloutCost, models, names, servedAt } = setup;
  const { price } = models.task.settings;
  return {
    engine: ENGINE,
    task: { name: task.name, contract: hash(task.contract), ...task.identity },
    topology: topology.identity ?? {},
    limits,
    ...(maxRolloutCost && { rollout_cost: { limit: maxRolloutCost } }),
    ...((maxRolloutCost || topology.stopsAtCost) && { price }),
    model: modelIdentity(models.task.settings, ["search", "evaluation"]),
    model_name: names.model,
    ...(servedAt && { served_at: servedAt }),
    ...(task.judged && {
      judge: modelIdentity(models.reflection.settings, ["evaluation"]),
      judge_name: names.reflection,
    }),
  };
}

/** Requests that evaluate a candidate. Their seeds depend on neither method nor candidate, so any two are paired. */
export function evaluations(
  setup: Setup,
  candidate: Candidate,
  { phase, rows, seed: workSeed, repeats = 1 }: Evaluating,
): RolloutRequest[] {
  const setupId = hash(setupIdentity(setup));
  return rows.flatMap((row) =>
    range(repeats).map((repeat) => {
      const seed = repeat ? seedFrom(workSeed, phase, row, repeat) : seedFrom(workSeed, phase, row);
      return {
        key: hash(setupId, candidate.id, rowOf(setup, row), seed),
        phase,
        candidate,
        row,
        seed,
        ...(repeat && { repeat }),
      };
    }),
  );
}

export interface Evaluating {
  phase: Phase;
  rows: readonly string[];
  seed: number;
  repeats?: number;
}

export function requireRows({ rows }: Setup, excluded: readonly string[]): void {
  const unknown = excluded.find((row) => !rows.has(row));
  if (unknown) throw new InputError(`--exclude: there is no row "${unknown}". ${suggest(unknown, [...rows.keys()])}`);
}

export function rowOf(setup: Setup, id: string): Row {
  const row = setup.rows.get(id);
  if (!row) throw new Error(`${setup.task.name} has no row "${id}"`);
  return row;
}

/** The setup, with its model's endpoints in its identity. */
export function byServer<S extends Setup>(setup: S): S {
  return { ...setup, servedAt: hash(setup.models.task.settings.endpoints.toSorted()) };
}
