import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { Finish, Message, RawReply, Usage } from "../core/chat.js";
import { fileName } from "../core/file-name.js";
import type { Attempt } from "../core/rollout.js";
import type { JobFolder } from "../system/job-folder.js";
import { LineFile } from "../system/line-file.js";
import type { Spending } from "./paid-requests.js";

/** A reply that an unfinished episode has paid for. `request` names the request that it answered. */
export const KeptReply = z.object({
  request: z.string(),
  reply: z.object({ message: Message, finish: Finish, usage: Usage, raw: RawReply.optional() }),
});
export type KeptReply = z.infer<typeof KeptReply>;

const Fields = z.record(z.string(), z.unknown());

/** Release 0.1.0 kept the server's own form as `echoes`, by each call's ID. */
const StoredReply = KeptReply.extend({
  echoes: z.record(z.string(), z.object({ message: Fields, call: Fields })).optional(),
}).transform(({ request, reply, echoes }): KeptReply => {
  if (!echoes) return { request, reply };
  const ids = (reply.message.calls ?? []).map(({ id }) => id);
  const items = [Object.values(echoes)[0]?.message ?? {}, ...ids.map((id) => echoes[id]?.call ?? {})];
  return { request, reply: { ...reply, message: { ...reply.message, native: { api: "chat", items, ids } } } };
});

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
    private readonly folder: JobFolder,
    private readonly key: string,
    readonly spending: Spending,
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
    await this.folder.writeAttempt(this.key, attempt);
    this.saved.attempt = attempt;
    this.#dropReplies();
  }

  /** Copies what another job has paid for of the same rollout. */
  async adopt(folder: JobFolder): Promise<void> {
    if (this.saved.attempt) return;
    const earlier = new FolderRecorder(folder, this.key, this.spending);
    earlier.close();
    if (earlier.saved.attempt) return this.save(earlier.saved.attempt);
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
      const { data } = StoredReply.safeParse(value);
      if (data) this.saved.replies.push(data);
    });
    return this.#file;
  }
}
