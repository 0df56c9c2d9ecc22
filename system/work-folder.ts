import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { z } from "zod";
import { AblationFile } from "../core/ablation.js";
import { Candidate } from "../core/candidate.js";
import { ComparisonFile } from "../core/comparison.js";
import { InputError } from "../core/errors.js";
import { fileName } from "../core/file-name.js";
import {
  AttemptFile,
  CandidateFile,
  ChecksFile,
  JobFile,
  OptimizationFile,
  ResultFile,
  SelectionFile,
  StateFile,
} from "../core/job.js";
import { JournalEntry } from "../core/journal.js";
import { isRecord, isTooDeep, parseOrNothing } from "../core/json.js";
import type { Notice } from "../core/progress.js";
import type { Attempt } from "../core/rollout.js";
import { validate } from "../core/validate.js";
import { WorkFile } from "../core/work.js";
import { saveWhole, writeJson, writeWhole } from "./files.js";
import { linesOf } from "./line-file.js";

const FILES = {
  work: WorkFile,
  job: JobFile,
  checks: ChecksFile,
  state: StateFile,
  optimization: OptimizationFile,
  selection: SelectionFile,
  result: ResultFile,
};
type Files = { [Name in keyof typeof FILES]: z.output<(typeof FILES)[Name]> };

/** The layout of a folder of paid work. Reading is safe while that runs. */
export class WorkFolder {
  readonly journalPath: string;
  readonly picturesDir: string;

  constructor(readonly dir: string) {
    this.journalPath = join(dir, "journal.jsonl");
    this.picturesDir = join(dir, "pictures");
  }

  read<Name extends keyof Files>(name: Name): Files[Name] | undefined {
    return readStored(join(this.dir, `${name}.json`), FILES[name]) as Files[Name] | undefined;
  }

  write<Name extends keyof Files>(name: Name, content: Files[Name]): void {
    writeJson(join(this.dir, `${name}.json`), content);
  }

  readCandidate(id: string): Candidate | undefined {
    const stored = readStored(this.#path("candidates", id), CandidateFile);
    return stored && Candidate.parse(stored);
  }

  writeCandidate(candidate: Candidate): void {
    const path = this.#path("candidates", candidate.id);
    if (!existsSync(path)) writeJson(path, { schema: "promptgrid/candidate@1", ...candidate });
  }

  readAttempt(key: string): Attempt | undefined {
    return readStored(this.#path("attempts", key), AttemptFile);
  }

  writeAttempt(key: string, attempt: Attempt): Promise<void> {
    const text = JSON.stringify({ schema: "promptgrid/attempt@1", ...attempt }, null, 2);
    return saveWhole(this.#path("attempts", key), `${text}\n`);
  }

  /**
   * The journal's entries in order. A line that is torn or damaged is skipped, and its work counts as not done.
   * Most lines are spends and holds, so a reader that has their total can save the time.
   */
  *entries({ spends = true, notice }: { spends?: boolean; notice?: Notice } = {}): Generator<JournalEntry> {
    if (!existsSync(this.journalPath)) return;
    let [number, damaged] = [0, 0];
    for (const line of linesOf(this.journalPath)) {
      // Only the last line can be torn, or still being written.
      if (damaged) notice?.(this.describeDamage(damaged));
      [number, damaged] = [number + 1, 0];
      if (!spends && /^\{"type":"(spend|hold)"/.test(line)) continue;
      const entry = this.entryIn(parseOrNothing(line), number);
      if (entry) yield entry;
      else if (line.trim()) damaged = number;
    }
  }

  /** Writes the journal anew, whole or not at all, with each entry as `change` gives it. None may have it open. */
  amend(change: (entry: JournalEntry) => JournalEntry | undefined): void {
    const lines = Array.from(this.entries(), (entry) => JSON.stringify(change(entry))).filter(Boolean);
    if (lines.length) writeWhole(this.journalPath, `${lines.join("\n")}\n`);
  }

  /** Gives nothing for a damaged line. A journal of another version is refused, since none of it could be trusted. */
  entryIn(value: unknown, line: number): JournalEntry | undefined {
    const isHeader = isRecord(value) && value.type === "journal" && /^promptgrid\/journal@\d+$/.test(`${value.schema}`);
    if (isHeader) return validate(JournalEntry, value, `${this.journalPath}, line ${line}`);
    return isTooDeep(value) ? undefined : JournalEntry.safeParse(value).data;
  }

  describeDamage(line: number): string {
    return `${this.journalPath}, line ${line} is damaged, and is skipped. Any work that it recorded counts as not done.`;
  }

  #path(folder: string, name: string): string {
    return join(this.dir, folder, `${fileName(name)}.json`);
  }
}

export function ablationPath(jobDir: string): string {
  return join(jobDir, "ablation.json");
}

export function readAblation(jobDir: string): AblationFile | undefined {
  return readStored(ablationPath(jobDir), AblationFile);
}

/** Where a job keeps the comparison of its baseline with what it deployed. */
export function confirmationDir(jobDir: string): string {
  return join(jobDir, "comparison");
}

export function comparisonPath(dir: string): string {
  return join(dir, "comparison.json");
}

export function readConfirmation(jobDir: string): ComparisonFile | undefined {
  return readStored(comparisonPath(confirmationDir(jobDir)), ComparisonFile);
}

/** Reads a versioned JSON file that promptgrid wrote, if it is there. */
export function readStored<S extends z.ZodType>(path: string, schema: S): z.output<S> | undefined {
  if (!existsSync(path)) return undefined;
  const value = parseOrNothing(readFileSync(path, "utf8").replace(/^\ufeff/, ""));
  if (value === undefined) throw new InputError(`${path} is not valid JSON. Restore it, or move it away.`);
  return validate(schema, value, path);
}
