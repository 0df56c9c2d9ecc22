import { InputError } from "../core/errors.js";
import type { Notice } from "../core/progress.js";
import type { Task } from "../core/task.js";
import type { Setup } from "../protocol/setup.js";
import { namesOf } from "./cell.js";
import { SIM, speakingTo } from "./models.js";
import { openModels } from "./open-models.js";
import type { SetupSpec } from "./spec.js";
import { openTask } from "./task.js";
import { abilitiesOf, openTopology } from "./topology.js";

export type OpenSetup = Setup & { spec: SetupSpec; close(): Promise<void> };

/** Opens the task, team and models. No model is called. A `shared` task is used as it is, and is not closed. */
export async function openSetup(spec: SetupSpec, notice: Notice, shared?: Task): Promise<OpenSetup> {
  const { task: model, reflection } = spec.models;
  const context = { sandbox: spec.sandbox, untrusted: model.name !== SIM, notice };
  const opened: { close?(): Promise<void> }[] = [];
  const keep = <T extends { close?(): Promise<void> }>(part: T): T => {
    opened.unshift(part);
    return part;
  };
  const close = async (): Promise<void> => {
    for (const part of opened.splice(0)) await part.close?.();
  };
  try {
    const task = shared ?? keep(await openTask(spec, context));
    const topology = keep(await openTopology(spec, task, context));
    await task.checks?.requireAble(abilitiesOf(task, topology));
    const { models } = keep(await openModels(speakingTo(topology, spec), task, notice));
    const { steps = task.limits.steps, tokens = task.limits.tokens, cost: maxRolloutCost } = spec.limits;
    if (maxRolloutCost && !models.task.settings.price) {
      throw new InputError(
        `A rollout's dollar limit needs the price of ${model.name}. Give it one in ${spec.grid.path}.`,
      );
    }
    const [rows, limits] = [new Map(task.rows.map((row) => [row.id, row])), { steps, tokens }];
    const simulated = model.name === SIM || reflection.name === SIM;
    const names = namesOf(spec, task, topology);
    const unversioned = [spec.dataset, spec.topology].find(
      ({ definition }) => definition && !definition.version,
    )?.given;
    return { spec, task, rows, topology, models, names, limits, maxRolloutCost, unversioned, simulated, close };
  } catch (error) {
    await close();
    throw error;
  }
}

export async function withSetup<T>(
  spec: SetupSpec,
  notice: Notice,
  work: (setup: OpenSetup) => Promise<T>,
): Promise<T> {
  const setup = await openSetup(spec, notice);
  try {
    return await work(setup);
  } finally {
    await setup.close();
  }
}
