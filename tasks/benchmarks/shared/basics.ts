import type { Task } from "../../../core/task.js";
import { assetPath, readAsset } from "../../../system/assets.js";

/** The parts of a task that come from its folder of texts, and the usual limits. */
export function basics(name: string, folder = name): Pick<Task, "name" | "prompt" | "contract" | "teams" | "limits"> {
  return {
    name,
    prompt: readAsset(`tasks/benchmarks/${folder}/prompt.md`),
    contract: readAsset(`tasks/benchmarks/${folder}/contract.md`),
    teams: assetPath(`tasks/benchmarks/${folder}/team.yaml`),
    limits: { steps: 25, tokens: 500_000 },
  };
}
