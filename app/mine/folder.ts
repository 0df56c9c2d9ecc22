// What `mine` stores. Rows are only ever added, so that people may edit or remove them.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { validate } from "../../core/validate.js";
import { readRecords } from "../../data/records.js";
import { writeJson, writeWhole } from "../../system/files.js";
import { readYaml } from "../../system/input.js";
import { LineFile } from "../../system/line-file.js";
import { SplitLists } from "../../tasks/custom/task-file.js";
import { RepoTaskFile } from "../../tasks/repo/task-file.js";
import { dealByDate } from "../../tasks/swe/splits.js";

/** A line of `instances.jsonl`, as far as `mine` reads it again. */
const MinedRow = z.looseObject({
  instance_id: z.string(),
  created_at: z.string(),
  patch: z.string(),
  problem_statement: z.string(),
  commit_message: z.string(),
  problem_statement_source: z.string(),
  new_names: z.array(z.string()),
  unspecified: z.array(z.string()),
  gives_fix: z.array(z.string()).optional(),
});
export type MinedRow = z.infer<typeof MinedRow>;

/** A line of `mined.jsonl`: a commit that has been tried, under the commands that `settings` is a hash of. */
const Tried = z.object({
  commit: z.string(),
  settings: z.string(),
  dropped: z.string().optional(),
  detail: z.string().optional(),
});
type Tried = z.infer<typeof Tried>;

export class MineFolder {
  readonly taskFile: string;
  readonly rows: MinedRow[] = [];
  readonly tried = new Map<string, Tried>();
  readonly #log: LineFile;

  private constructor(readonly dir: string) {
    this.taskFile = join(dir, "task.yaml");
    this.#log = new LineFile(join(dir, "mined.jsonl"), (line) => {
      const { data } = Tried.safeParse(line);
      if (data) this.tried.set(data.commit, data);
    });
  }

  static async open(dir: string): Promise<MineFolder> {
    const folder = new MineFolder(dir);
    if (existsSync(folder.#data))
      for await (const { cells, place } of readRecords(folder.#data))
        folder.rows.push(validate(MinedRow, cells, place));
    return folder;
  }

  get task(): RepoTaskFile | undefined {
    return existsSync(this.taskFile) ? readYaml(this.taskFile, RepoTaskFile) : undefined;
  }

  record(tried: Tried): void {
    this.tried.set(tried.commit, tried);
    this.#log.append({ schema: "promptgrid/mined@1", ...tried });
  }

  saveRows(): void {
    this.rows.sort(
      (a, b) => Date.parse(b.created_at) - Date.parse(a.created_at) || (a.instance_id < b.instance_id ? -1 : 1),
    );
    writeWhole(this.#data, this.rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  }

  /** A row never leaves its split. A new one joins the split whose dates it falls among, once it is `fair`. */
  saveSplits(fair: ReadonlySet<string>): z.infer<typeof SplitLists> {
    const path = join(this.dir, "splits.json");
    const dated = this.rows.map(({ instance_id: id, created_at }) => ({ id, time: Date.parse(created_at) }));
    const stored = existsSync(path) ? readYaml(path, SplitLists) : undefined;
    const isWhole = stored && Object.values(stored).every((ids) => ids.length);
    const splits = isWhole
      ? { train: [], validation: [], test: [] as string[] }
      : dealByDate(dated.filter(({ id }) => fair.has(id)));
    if (isWhole) {
      const start = (ids: string[]): number =>
        Math.min(...dated.filter(({ id }) => ids.includes(id)).map(({ time }) => time));
      const [test, validation] = [start(stored.test), start(stored.validation)];
      for (const { id, time } of dated) {
        const own = (["train", "validation", "test"] as const).find((name) => stored[name].includes(id));
        if (own || fair.has(id))
          (splits[own ?? (time >= test ? "test" : time >= validation ? "validation" : "train")] as string[]).push(id);
      }
    }
    writeJson(path, { schema: "promptgrid/splits@1", ...splits });
    return splits;
  }

  close(): void {
    this.#log.close();
  }

  get #data(): string {
    return join(this.dir, "instances.jsonl");
  }
}
