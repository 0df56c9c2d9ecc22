import { InputError } from "../core/errors.js";
import { hash } from "../core/hash.js";
import { isRecord } from "../core/json.js";
import type { Limits, Row, Task } from "../core/task.js";
import { suggest } from "../core/text.js";
import type { Topology } from "../core/topology.js";
import type { Model } from "../models/client.js";
import { modelIdentity, storedDialect } from "../models/settings.js";

/** The live parts that rollouts need. A worker builds its own from the same options. */
export interface Setup {
  task: Task;
  rows: ReadonlyMap<string, Row>;
  topology: Topology;
  limits: Limits;
  /** Dollars after which a team must stop. What it has by then is graded. */
  maxRolloutCost?: number;
  /** Whether an agent that stops by mistake is reminded. */
  reminders?: boolean;
  /** `reflection` also judges, for tasks that are scored by a model. */
  models: { task: Model; reflection: Model; embedding?: Model };
  /** Whether a simulator stands in for a model. The protocol only carries the label. */
  simulated: boolean;
}

/** Everything besides the candidate, the row and the seed that can change a rollout. */
export function setupIdentity({
  task,
  topology,
  limits,
  maxRolloutCost,
  reminders,
  models,
}: Setup): Record<string, unknown> {
  return {
    task: taskIdentity(task),
    topology: topology.identity ?? {},
    limits,
    ...(reminders && { reminders }),
    ...(maxRolloutCost && { rollout_cost: { limit: maxRolloutCost, price: models.task.settings.price } }),
    model: modelIdentity(models.task.settings, ["search", "evaluation"]),
    ...(task.judged && { judge: modelIdentity(models.reflection.settings, ["evaluation"]) }),
  };
}

function taskIdentity({ name, contract, identity }: Task): Record<string, unknown> {
  return { name, contract: hash(contract), ...identity };
}

/** The setup with the agent loop, metrics and APIs of the work that has this stored identity. Work keeps what it began with. */
export function withLoopOf(setup: Setup, stored: unknown): Setup {
  if (!isRecord(stored)) return setup;
  const { former } = setup.topology;
  const topology = former && hash(former.identity) === hash(stored.topology) ? former : setup.topology;
  const isStored = (one: Task | undefined): boolean =>
    one !== undefined && hash(taskIdentity(one)) === hash(stored.task);
  const task = isStored(setup.task) ? setup.task : ([setup.task.former?.()].find(isStored) ?? setup.task);
  const models = {
    ...setup.models,
    task: speakingAs(setup.models.task, stored.model),
    reflection: speakingAs(setup.models.reflection, stored.reflection ?? stored.judge),
  };
  return { ...setup, task, topology, models, reminders: setup.reminders && Boolean(stored.reminders) };
}

function speakingAs(model: Model, identity: unknown): Model {
  const dialect = storedDialect(model.settings, identity);
  return (dialect && model.speaking?.(dialect)) ?? model;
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
