import { randomUUID } from "node:crypto";
import { z } from "zod";
import { InputError } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import type { Notice } from "../../core/progress.js";
import type { Executor } from "../../protocol/rollout.js";
import { rowOf, type Setup, setupIdentity } from "../../protocol/setup.js";
import { GridFile } from "../../resolve/grid.js";
import { SetupOptions } from "../../resolve/options.js";
import type { OpenSetup } from "../../resolve/setup.js";
import { readAsset } from "../../system/assets.js";

export const VERSION: string = JSON.parse(readAsset("package.json")).version;

/** How a worker builds a setup, and what it must come to. It holds the names of key variables, never their values. */
export const Order = z.object({
  version: z.string(),
  /** New with each start of a coordinator. */
  session: z.string(),
  /** The coordinator's folder. Paths under it mean the same paths under the worker's. */
  cwd: z.string(),
  grid: GridFile.extend({ path: z.string(), dir: z.string() }),
  options: SetupOptions.extend({ dataset: z.string(), topology: z.string() }),
  identity: z.record(z.string(), z.unknown()),
});
export type Order = z.infer<typeof Order>;

function orderOf(setup: OpenSetup, session: string): Order {
  const { grid, asked, dataset, topology, models } = setup.spec;
  const inCode = [dataset, topology].find(({ definition }) => definition);
  if (inCode) {
    throw new InputError(
      `Workers cannot be sent ${inCode.given}, which was passed in code. Make it a module, and pass its path.`,
    );
  }
  const names = {
    dataset: dataset.given,
    topology: topology.given,
    model: models.task.name,
    reflectionModel: models.reflection.name,
  };
  // Each worker decides for itself whether code may run unprotected on its machine.
  const options = { ...asked, ...names, sandbox: undefined };
  return {
    version: VERSION,
    session,
    cwd: process.cwd(),
    grid: { ...grid, studies: {} },
    options,
    identity: setupIdentity(setup),
  };
}

export interface OpenQueue {
  executorFor(setup: OpenSetup): Executor;
  close(): Promise<void>;
}

/** The coordinator's end of a queue. */
export async function openQueue(url: string, notice: Notice): Promise<OpenQueue> {
  const { Coordinator } = await import("../../protocol/queue/coordinator.js");
  const coordinator = await Coordinator.open(url, notice);
  const session = randomUUID();
  const refusalsBySetup = new WeakMap<Setup, Map<string, string>>();
  return {
    close: () => coordinator.close(),
    executorFor(setup) {
      const order = orderOf(setup, session);
      const refusals = refusalsBySetup.get(setup) ?? new Map<string, string>();
      refusalsBySetup.set(setup, refusals);
      return (request, recorder, halt) =>
        coordinator.execute({ order, row_hash: hash(rowOf(setup, request.row)), request, recorder, halt, refusals });
    },
  };
}
