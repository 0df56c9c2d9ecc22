import { existsSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../core/errors.js";
import type { Notice } from "../core/progress.js";
import { isShipped, loadGrid } from "../resolve/grid.js";
import { modelSpecs, SIM } from "../resolve/models.js";
import { kindOfTask } from "../resolve/task.js";
import { findAgent } from "./audit/agent.js";
import { CASES_FILE } from "./audit/index.js";

interface Named {
  dataset?: string;
  topology?: string;
  model?: string;
  grid?: string;
}

/** The task, the agent and the model of a command that names no task. */
export function folderDefaults(given: Named, notice: Notice): Named {
  const grid = loadGrid(given.grid);
  const listed = isShipped(grid) ? [] : Object.keys(grid.datasets);
  const found = listed.length
    ? listed
    : ["task.yaml", CASES_FILE, join("mined", "task.yaml")].filter((path) => existsSync(path));
  const [dataset, other] = given.dataset ? [given.dataset] : found;
  if (!dataset)
    throw new InputError(
      [
        "There is no task in this folder. Pass --dataset, or make one:",
        "  promptgrid audit --model sim  # from your AGENTS.md and skills",
        "  promptgrid init               # from a file of examples, or a sample",
        "  promptgrid mine               # from this repository's history",
      ].join("\n"),
    );
  if (other) throw new InputError(`This folder has several tasks. Pass --dataset with one of: ${found.join(", ")}`);

  const hasModel = given.model ?? (!isShipped(grid) && Object.keys(grid.models).length > 0);
  if (!hasModel) notice("No model is named, so the simulated one rehearses this. For a real one, pass --model.");
  const model = hasModel ? given.model : SIM;
  const isCases = !given.topology && existsSync(dataset) && kindOfTask(dataset) === "cases";
  return {
    dataset,
    model,
    topology: isCases ? findAgent(".", modelSpecs(grid, { model }, () => {}).task, notice) : undefined,
  };
}
