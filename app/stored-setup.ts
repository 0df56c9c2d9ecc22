// Opens again what a stored job ran on.

import { join } from "node:path";
import { z } from "zod";
import { InputError } from "../core/errors.js";
import type { JobFile } from "../core/job.js";
import type { Notice } from "../core/progress.js";
import { validate } from "../core/validate.js";
import { ENGINE } from "../core/work.js";
import { differences } from "../protocol/identity.js";
import { type Setup, setupIdentity } from "../protocol/setup.js";
import type { TaskDefinition, TopologyDefinition } from "../resolve/define.js";
import type { Grid } from "../resolve/grid.js";
import { rowsIdentity } from "../resolve/job.js";
import { nameOr, SetupOptions } from "../resolve/options.js";
import type { OpenSetup } from "../resolve/setup.js";
import { openSetup } from "../resolve/setup.js";
import { setupSpec } from "../resolve/spec.js";
import { acrossEngines } from "../system/migrations.js";

/** The defaults are the job's. A job stores no paths, so a part that was given as a file must be given again. */
export const StoredSetupOptions = SetupOptions.extend({
  dataset: nameOr<TaskDefinition>().optional(),
  topology: nameOr<TopologyDefinition>().optional(),
});

/** The limits that a job was run under. */
const StoredLimits = z.object({
  limits: z.object({ steps: z.number(), tokens: z.number() }).optional(),
  rollout_cost: z.object({ limit: z.number() }).optional(),
});

const ADVICE = "Pass the --dataset, --agent, --model and other flags that the job was run with.";

export async function withStoredSetup<T>(
  { dir, job, grid, asked }: { dir: string; job: JobFile; grid: Grid; asked: z.output<typeof StoredSetupOptions> },
  notice: Notice,
  work: (setup: OpenSetup) => Promise<T>,
): Promise<T> {
  const { limits, rollout_cost } = validate(StoredLimits, job.settings, join(dir, "job.json"));
  const { dataset, topology, model } = job.cell;
  const stored = { dataset, topology, model, maxSteps: limits?.steps, maxAgentTokens: limits?.tokens };
  const given = Object.fromEntries(Object.entries(asked).filter(([, value]) => value !== undefined));
  const options = { ...stored, maxRolloutCost: rollout_cost?.limit, task: asked.task, ...given };
  const open = async (): Promise<OpenSetup> => openSetup(setupSpec(grid, options, notice), notice);
  const opened = await open().catch((error: unknown) => {
    throw error instanceof InputError ? new InputError(`${error.message}\n${ADVICE}`) : error;
  });
  try {
    requireJobSetup(opened, job);
    return await work(opened);
  } finally {
    await opened.close();
  }
}

/** Refuses a task, team or model that is not the job's: its own rollouts are one side of each pair. */
function requireJobSetup(setup: Setup, job: JobFile): void {
  const { components, team } = setup.topology.seed;
  const now = { ...setupIdentity(setup), rows: rowsIdentity(setup, job.splits), seed: components, team };
  const then = Object.fromEntries(Object.keys(now).map((key) => [key, job.settings[key]]));
  const stored = { ...then, seed: job.seed.components, team: job.seed.team };
  const found =
    job.settings.engine === ENGINE ? differences(stored, now) : differences(acrossEngines(stored), acrossEngines(now));
  if (found) throw new InputError(`The job was run on something else:\n${found}\n${ADVICE}`);
}
