import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { KeptReply } from "../core/chat.js";
import { Paused } from "../core/errors.js";
import { fileName } from "../core/file-name.js";
import type { Attempt } from "../core/rollout.js";
import { LineFile } from "../system/line-file.js";
import type { WorkFolder } from "../system/work-folder.js";
import type { Ledger } from "./ledger.js";
import type { Spending } from "./paid-requests.js";

/** Where a rollout keeps its paid work as it goes. */
export interface Recorder {
  readonly spending: Spending;
  /** What was paid for earlier: an attempt that needs only grading, or the replies of an episode that was cut short. */
  readonly saved: { attempt?: Attempt; replies: KeptReply[] };
  keep(reply: KeptReply): Promise<void> | void;
  save(attempt: Attempt): Promise<void>;
}

/** Keeps an episode's replies in `replies/<key>.jsonl` until it ends, and then its attempt. */
export class FolderRecorder implements Recorder {
  readonly saved: Recorder["saved"];
  readonly #path: string;
  #file: LineFile | undefined;

  constructor(
    readonly spending: Ledger,
    private readonly key: string,
    private readonly folder = spending.folder,
  ) {
    this.saved = { attempt: folder.readAttempt(key), replies: [] };
    this.#path = join(folder.dir, "replies", `${fileName(key)}.jsonl`);
    if (existsSync(this.#path)) this.#open();
    if (this.saved.attempt) this.#dropReplies();
  }

  keep(kept: KeptReply): void {
    this.#open().append({ schema: "promptgrid/reply@1", ...kept });
    this.saved.replies.push(kept);
  }

  async save(attempt: Attempt): Promise<void> {
    const conflict = this.spending.conflictWith(attempt.conditions);
    if (conflict) {
      this.#dropReplies();
      throw new Paused(
        `${conflict}. Scores from before and after cannot be compared, so this rollout does not count.\n` +
          "Go back to the server or the cache that the work began with, or begin again in another folder.",
      );
    }
    this.spending.holdTo(attempt.conditions);
    await this.folder.writeAttempt(this.key, attempt);
    this.saved.attempt = attempt;
    this.#dropReplies();
  }

  /** Copies what another job has paid for of the same rollout. */
  async adopt(folder: WorkFolder): Promise<void> {
    if (this.saved.attempt) return;
    const earlier = new FolderRecorder(this.spending, this.key, folder);
    earlier.close();
    const { attempt } = earlier.saved;
    if (attempt) return this.spending.conflictWith(attempt.conditions) ? undefined : this.save(attempt);
    const known = new Set(this.saved.replies.map(({ request }) => request));
    for (const kept of earlier.saved.replies) if (!known.has(kept.request)) this.keep(kept);
  }

  close(): void {
    this.#file?.close();
    this.#file = undefined;
  }

  #dropReplies(): void {
    this.close();
    rmSync(this.#path, { force: true });
    this.saved.replies = [];
  }

  #open(): LineFile {
    this.#file ??= new LineFile(this.#path, (value) => {
      const { data } = KeptReply.safeParse(value);
      if (data) this.saved.replies.push(data);
    });
    return this.#file;
  }
}
