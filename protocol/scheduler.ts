import { setMaxListeners } from "node:events";
import { isDiskFull, Paused, pausedIfFull } from "../core/errors.js";
import type { Execution } from "./work.js";

/** Starts one work's paid calls under the shared limits. After any failure nothing new starts, and what is running finishes. */
export class Scheduler {
  readonly #running = new Map<string, Promise<void>>();
  readonly #halt = new AbortController();
  readonly #stop = (): void => this.#halt.abort(new Paused("Stopped on request."));
  /** Its reason is the first failure, even if whoever was told of that carried on. */
  readonly halted = this.#halt.signal;

  constructor(private readonly execution: Execution) {
    const { signal } = execution;
    setMaxListeners(0, this.halted, ...(signal ? [signal] : []));
    if (signal?.aborted) this.#stop();
    signal?.addEventListener("abort", this.#stop);
  }

  /** Callers that want the same key at the same time share one call of `work`. */
  once(key: string, work: () => Promise<unknown>): Promise<void> {
    const running =
      this.#running.get(key) ??
      work()
        .then(
          () => undefined,
          (error: unknown) => this.#fail(error),
        )
        .finally(() => this.#running.delete(key));
    this.#running.set(key, running);
    return running;
  }

  /** A search is a long chain of small steps, so it is `urgent`. Evaluations are wide, and fill the gaps. */
  dispatch<T>(work: () => Promise<T>, { urgent = false, sandboxes = 0 } = {}): Promise<T> {
    const guarded = async (): Promise<T> => {
      this.halted.throwIfAborted();
      return work().catch((error: unknown) => this.#fail(error));
    };
    const inSlot = (): Promise<T> => this.execution.slots.use(guarded, { urgent });
    const limit = sandboxes ? this.execution.sandboxes : undefined;
    return limit ? limit.use(inSlot, { wanted: sandboxes, urgent }) : inSlot();
  }

  /** Waits for what is running, so that nothing paid for is lost. */
  async close(): Promise<void> {
    this.#halt.abort(new Paused("The work has ended."));
    this.execution.signal?.removeEventListener("abort", this.#stop);
    while (this.#running.size) await Promise.allSettled(this.#running.values());
  }

  #fail(error: unknown): never {
    // The other jobs of a grid write to the same disk, and would pay for replies that they cannot keep.
    if (isDiskFull(error)) this.execution.caps.close(pausedIfFull(error));
    this.#halt.abort(error);
    throw this.halted.reason;
  }
}
