import { hash } from "../core/hash.js";
import type { Notice } from "../core/progress.js";
import { type OpenSetup, openSetup } from "./setup.js";
import type { SetupSpec } from "./spec.js";

const IDLE_SETUPS = 4;

/** Opens each setup once for all who need it at the time, and keeps the last few that were used. */
export class SetupPool {
  readonly #setups = new Map<string, { opening: Promise<OpenSetup>; users: number }>();

  constructor(private readonly notice: Notice) {}

  /** Users with another `session` get another setup, because its files may have changed in between. */
  async use<T>(spec: SetupSpec, work: (setup: OpenSetup) => Promise<T>, session = ""): Promise<T> {
    const key = hash(spec.dataset, spec.topology, spec.models, spec.limits, spec.sandbox, session);
    const entry = this.#setups.get(key) ?? { opening: openSetup(spec, this.notice), users: 0 };
    this.#setups.delete(key);
    this.#setups.set(key, entry);
    entry.users++;
    try {
      const setup = await entry.opening.catch((error: unknown) => {
        if (this.#setups.get(key) === entry) this.#setups.delete(key);
        throw error;
      });
      return await work({ ...setup, spec });
    } finally {
      entry.users--;
      await this.close(IDLE_SETUPS);
    }
  }

  /** Closes the setups that nobody is using, but for the latest `keep`. */
  async close(keep = 0): Promise<void> {
    const idle = [...this.#setups].filter(([, { users }]) => users === 0);
    const closing = idle.slice(0, Math.max(0, idle.length - keep));
    for (const [key] of closing) this.#setups.delete(key);
    await Promise.allSettled(closing.map(async ([, { opening }]) => (await opening).close()));
  }
}
