import type { EntryOf } from "../core/journal.js";
import type { Rollout } from "../core/rollout.js";
import { WorkFolder } from "../system/work-folder.js";
import type { Evaluation } from "./evaluation-cache.js";

/** What other jobs have paid for. Work that asks for the same key copies it. */
export class Inheritance {
  readonly #rollouts = new Map<string, { folder: WorkFolder; rollout: Rollout }>();
  readonly #answers = new Map<string, EntryOf<"reply" | "embedding">>();

  /** A search's keys do not hold its task or model, so they are taken only `withSearch`, from a job known to have the same. */
  constructor(dirs: readonly string[], { withSearch = false } = {}) {
    for (const folder of dirs.map((dir) => new WorkFolder(dir))) {
      for (const entry of folder.entries({ spends: false })) {
        if (entry.type === "rollout" && (withSearch || entry.phase !== "optimize"))
          this.#rollouts.set(entry.key, { folder, rollout: entry });
        if (withSearch && (entry.type === "reply" || entry.type === "embedding")) this.#answers.set(entry.key, entry);
      }
    }
  }

  has(key: string): boolean {
    return this.#rollouts.has(key);
  }

  get(key: string): Evaluation | undefined {
    const { folder, rollout } = this.#rollouts.get(key) ?? {};
    const attempt = folder?.readAttempt(key);
    return rollout && attempt && { rollout, attempt };
  }

  answer(key: string): EntryOf<"reply" | "embedding"> | undefined {
    return this.#answers.get(key);
  }
}
