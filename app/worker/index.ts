import { once } from "node:events";
import { join, sep } from "node:path";
import { z } from "zod";
import { InputError } from "../../core/errors.js";
import { noticesTo, withoutRepeats } from "../../core/progress.js";
import { validate } from "../../core/validate.js";
import { differences } from "../../protocol/identity.js";
import type { SetupSource } from "../../protocol/queue/worker.js";
import { byServer, type Setup, setupIdentity } from "../../protocol/setup.js";
import { loadGrid } from "../../resolve/grid.js";
import { type Hooks, QueueUrl, SetupOptions } from "../../resolve/options.js";
import { SetupPool } from "../../resolve/setup-pool.js";
import { setupSpec } from "../../resolve/spec.js";
import { Order, VERSION } from "./orders.js";

const Options = z.strictObject({
  queue: QueueUrl,
  concurrency: z.int().positive().default(8),
  // Each of these replaces the coordinator's.
  ...SetupOptions.pick({ grid: true, taskEndpoints: true, reflectionEndpoint: true, sandbox: true, task: true }).shape,
});
export type WorkerOptions = z.input<typeof Options> & Hooks;

/** Runs rollouts for any coordinator on a queue, until `signal` aborts. Returns how many it finished. */
export async function worker({ onProgress, signal, ...given }: WorkerOptions): Promise<{ rollouts: number }> {
  const { queue, concurrency, grid: gridFile, ...own } = validate(Options, given, "worker");
  const ownGrid = gridFile ? loadGrid(gridFile) : undefined;
  const notice = noticesTo(onProgress);
  const pool = new SetupPool(notice);
  // Each rollout brings its order, and would repeat what is said of it.
  const sayOnce = withoutRepeats(notice);
  const setups: SetupSource = async (sent, work) => {
    const { grid, options, identity, session } = readOrder(sent);
    const merged: SetupOptions = {
      ...options,
      taskEndpoints: own.taskEndpoints ?? options.taskEndpoints,
      reflectionEndpoint: own.reflectionEndpoint ?? options.reflectionEndpoint,
      sandbox: own.sandbox,
      task: { ...options.task, ...own.task },
    };
    const checked = async (opened: Setup): Promise<void> => {
      const setup = identity.served_at ? byServer(opened) : opened;
      const found = differences(identity, setupIdentity(setup));
      if (found) throw new InputError(`The set-up on the worker is not the coordinator's:\n${found}`);
      await work(setup);
    };
    await pool.use(setupSpec(ownGrid ?? grid, merged, sayOnce), checked, session);
  };

  const [{ Link }, { QueueWorker }] = await Promise.all([
    import("../../protocol/queue/wire.js"),
    import("../../protocol/queue/worker.js"),
  ]);
  const link = await Link.open(queue, notice);
  const running = new QueueWorker(link, setups, notice);
  try {
    await running.start(concurrency);
    notice(`${running.name} is ready for ${concurrency} rollouts at once.`);
    if (!signal?.aborted) await once(signal ?? new AbortController().signal, "abort");
  } finally {
    await running.close();
    link.close();
    await pool.close();
  }
  return { rollouts: running.finished };
}

/** Checks an order, and moves its paths from the coordinator's folder to this one. */
function readOrder(sent: unknown): Order {
  const { version } = (sent ?? {}) as { version?: unknown };
  if (version !== VERSION) {
    throw new InputError(`The coordinator has promptgrid ${version}, and the worker ${VERSION}. Install the same one.`);
  }
  const order = validate(Order, sent, "the coordinator's order");
  const moved = <T>(value: T): T | string =>
    typeof value === "string" && `${value}${sep}`.startsWith(`${order.cwd}${sep}`)
      ? join(process.cwd(), value.slice(order.cwd.length))
      : value;
  const { dataset, topology, task } = order.options;
  const settings = Object.fromEntries(Object.entries(task).map(([name, value]) => [name, moved(value)]));
  return {
    ...order,
    grid: { ...order.grid, dir: moved(order.grid.dir) },
    options: { ...order.options, dataset: moved(dataset), topology: moved(topology), task: settings },
  };
}
