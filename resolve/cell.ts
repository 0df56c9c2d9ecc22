// The names under which results are filed.

import { join } from "node:path";
import { fileName } from "../core/file-name.js";
import type { Cell } from "../core/job.js";
import type { Task } from "../core/task.js";
import type { Topology } from "../core/topology.js";
import type { Setup } from "../protocol/setup.js";
import { plainTopology } from "./grid.js";
import type { ModelSpec } from "./models.js";
import type { SetupSpec } from "./spec.js";

/** A task file and a reshaped team know their own names, so those come from what was opened. */
export function namesOf(
  { grid, dataset, topology, models }: SetupSpec,
  task: Task,
  { seed }: Topology,
): Setup["names"] {
  const nameOf = ({ name }: ModelSpec): string => name.replace(/^local:.*\/(?=[^/]+\.gguf$)/, "local:");
  return {
    dataset: dataset.origin === "file" ? task.name : dataset.name,
    topology: plainTopology(grid, Object.keys(topology.shape).length ? seed.team.name : topology.name),
    model: nameOf(models.task),
    reflection: nameOf(models.reflection),
  };
}

export function jobDir(cell: Cell, root = "runs"): string {
  return join(root, ...[cell.method, cell.dataset, cell.topology, cell.model].map(fileName), String(cell.seed));
}
