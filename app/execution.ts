import type { Plan } from "../core/plan.js";
import { noticesTo } from "../core/progress.js";
import { EvaluationCache } from "../protocol/evaluation-cache.js";
import { Slots } from "../protocol/slots.js";
import { SpendingCaps } from "../protocol/spending-caps.js";
import type { Execution } from "../protocol/work.js";
import { Work } from "../protocol/work.js";
import type { WorkSpec } from "../protocol/work-kinds.js";
import type { Hooks, PlanHook } from "../resolve/options.js";
import type { ExecutionSpec } from "../resolve/spec.js";
import { openQueue } from "./worker/orders.js";

/** Gives `body` the limits, caps, cache and queue that all the work of one command shares. */
export async function withExecution<T>(
  spec: Pick<ExecutionSpec, "concurrency"> & Partial<ExecutionSpec>,
  { signal, onProgress }: Hooks,
  body: (execution: Execution) => Promise<T>,
): Promise<T> {
  if (spec.dryRun) throw new Error("A dry run must not reach paid work");
  const { concurrency, maxSandboxes, evaluationCache, exclude, trustScores } = spec;
  const queue = spec.queue ? await openQueue(spec.queue, noticesTo(onProgress)) : undefined;
  try {
    return await body({
      slots: new Slots(concurrency),
      sandboxes: maxSandboxes ? new Slots(maxSandboxes) : undefined,
      caps: new SpendingCaps(spec),
      evaluationCache: evaluationCache ? new EvaluationCache(evaluationCache) : undefined,
      executorFor: queue?.executorFor,
      ...{ exclude, trustScores, signal, onProgress },
    });
  } finally {
    await queue?.close();
  }
}

/** For a command that does one piece of work. */
export function withWork<T>(
  work: WorkSpec,
  spec: Parameters<typeof withExecution>[0],
  hooks: Hooks,
  body: (work: Work) => Promise<T>,
): Promise<T> {
  return withExecution(spec, hooks, (execution) => Work.open(work, execution, body));
}

/** The bill comes first. Gives the plan if that is all that was asked for. */
export async function planFirst<P extends Plan>(
  spec: ExecutionSpec,
  { onPlan }: PlanHook,
  makePlan: () => P | Promise<P>,
): Promise<P | undefined> {
  if (spec.dryRun) return makePlan();
  await onPlan?.(await makePlan(), !spec.yes && spec.maxCost === undefined && spec.maxTokens === undefined);
  return undefined;
}
