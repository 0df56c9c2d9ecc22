import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { z } from "zod";
import { parseOrNothing } from "../core/json.js";
import { Attempt, Rollout } from "../core/rollout.js";
import { saveWhole, writeWhole } from "../system/files.js";
import { makeFolder } from "../system/folder.js";
import { tryLock } from "../system/lock.js";
import { readStored, WorkFolder } from "../system/work-folder.js";

const Evaluation = z.object({
  schema: z.literal("promptgrid/evaluation@3"),
  rollout: Rollout,
  attempt: Attempt,
});
export type Evaluation = Omit<z.infer<typeof Evaluation>, "schema">;

/** The job that has begun a rollout, as a path from the cache. */
const Begun = z.object({ schema: z.literal("promptgrid/begun@1"), job: z.string() });

/** Validate and test rollouts that jobs share. A job copies what it takes, so the cache can be deleted at any time. */
export class EvaluationCache {
  constructor(private readonly dir: string) {}

  has(key: string): boolean {
    return existsSync(this.#path(key));
  }

  get(key: string): Evaluation | undefined {
    return readStored(this.#path(key), Evaluation);
  }

  async put(evaluation: Evaluation): Promise<void> {
    const text = JSON.stringify({ schema: "promptgrid/evaluation@3", ...evaluation });
    await saveWhole(this.#path(evaluation.rollout.key), text);
    rmSync(this.#path(evaluation.rollout.key, "begun"), { force: true });
  }

  /** Does `work`, unless another job, in any process, is at work on this rollout. Returns whether it did. */
  async ifUnclaimed(key: string, work: () => Promise<void>): Promise<boolean> {
    // By this tag, backups pass over the folder, and so does the identity of an agent that lies beside it.
    const tag = join(this.dir, "CACHEDIR.TAG");
    if (!existsSync(tag)) writeWhole(tag, "Signature: 8a477f597d28d172789f06886806bc55\n");
    const claim = tryLock(join(this.dir, "claims", key.slice(0, 1)), key);
    if (!claim) return false;
    await work().finally(claim.release);
    return true;
  }

  /** Notes that `job` has begun a rollout that it has claimed. If another left it unfinished, `adopt` is told first. */
  async takeOver(key: string, job: WorkFolder, adopt: (earlier: WorkFolder) => Promise<void>): Promise<void> {
    const path = this.#path(key, "begun");
    const earlier = existsSync(path)
      ? Begun.safeParse(parseOrNothing(readFileSync(path, "utf8"))).data?.job
      : undefined;
    const own = relative(this.dir, job.dir);
    if (earlier === own) return;
    if (earlier !== undefined) await adopt(new WorkFolder(resolve(this.dir, earlier)));
    makeFolder(dirname(path));
    writeFileSync(path, JSON.stringify({ schema: "promptgrid/begun@1", job: own }));
  }

  #path(key: string, extension = "3.json"): string {
    return join(this.dir, key.slice(0, 2), `${key}.${extension}`);
  }
}
