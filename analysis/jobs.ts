import { readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { InputError, messageOf } from "../core/errors.js";
import type { Cell, JobFile, ResultFile } from "../core/job.js";
import type { Notice } from "../core/progress.js";
import { readWork } from "../system/migrations.js";
import { readConfirmation, WorkFolder } from "../system/work-folder.js";
import { type Confirmation, confirmationOf } from "./comparison-words.js";
import type { Label } from "./words.js";
import type { FoundWork } from "./works.js";

/** A job's folder, finished or not. */
export interface FoundJob {
  /** The path to read it from. */
  dir: string;
  /** That path in a form that is safe to publish. */
  name: string;
  cell: Cell;
  label: Label;
  result?: ResultFile;
  confirmation?: Confirmation;
  /** Its confirmation and its ablation, if they have begun. */
  parts: FoundWork[];
}

export type FinishedJob = FoundJob & { result: ResultFile };

export function isFinished(job: FoundJob): job is FinishedJob {
  return job.result !== undefined;
}

export function findJobs(roots: readonly string[], notice: Notice): FoundJob[] {
  return findWork(roots, notice).jobs;
}

export interface Found {
  jobs: FoundJob[];
  /** All other work, with the jobs' own parts. */
  others: FoundWork[];
}

/** All work under the roots, once each and in a fixed order. What cannot be read is named and skipped. */
export function findWork(
  roots: readonly string[],
  notice: Notice,
  mayEnter = (_realPath: string): boolean => true,
): Found {
  const found: Found = { jobs: [], others: [] };
  const seen = new Set<string>();
  const visit = (dir: string, name: string): void => {
    const real = realpathSync(dir);
    if (seen.has(real) || !mayEnter(real)) return;
    seen.add(real);
    const entries = readdirSync(dir, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    const marked = entries.some((entry) => entry.name === "result.json" || entry.name === "job.json");
    const job = marked ? unlessBroken(notice, () => readJob(dir, name)) : undefined;
    const compared =
      job && entries.some((entry) => entry.name === "comparison") && unlessBroken(notice, () => readConfirmation(dir));
    if (job) {
      if (compared) job.confirmation = confirmationOf(compared);
      for (const kind of ["comparison", "ablation"] as const)
        if (entries.some((entry) => entry.name === kind))
          job.parts.push({ dir: join(dir, kind), name: `${name}/${kind}`, kind, job });
      found.jobs.push(job);
      found.others.push(...job.parts);
      return;
    }
    const kind = marked ? undefined : unlessBroken(notice, () => readWork(dir))?.kind;
    if (kind && kind !== "grade") found.others.push({ dir, name, kind });
    for (const entry of entries) {
      const path = join(dir, entry.name);
      if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
      unlessBroken(notice, () => {
        const isFolder = entry.isDirectory() || (entry.isSymbolicLink() && statSync(path).isDirectory());
        if (isFolder) visit(path, `${name}/${entry.name}`);
      });
    }
  };
  for (const root of roots.map(folderOf)) visit(root, publicName(root));
  return found;
}

/** A folder's path from the current one, or else its bare name. Neither tells where things are on this machine. */
export function publicName(dir: string): string {
  const inside = relative(".", dir);
  return inside && !inside.startsWith("..") && !isAbsolute(inside) ? inside : basename(resolve(dir));
}

/** Reads a stored file. If it is torn, foreign or unreadable, says so and gives nothing. */
export function unlessBroken<T>(notice: Notice, read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof InputError) && !(error instanceof Error && "syscall" in error)) throw error;
    notice(`skipped: ${messageOf(error).split("\n")[0]}`);
    return undefined;
  }
}

/** Whether a job's rows must stay unseen. One whose identity cannot be read is given the benefit of the doubt. */
export function isConfidential(file: JobFile | undefined): boolean {
  return file?.confidential ?? true;
}

function folderOf(root: string): string {
  const stats = statSync(root, { throwIfNoEntry: false });
  if (stats?.isDirectory()) return root;
  if (stats && ["result.json", "job.json"].includes(basename(root))) return dirname(root);
  throw new InputError(`There is no folder ${root}. Give a job's folder, or one with jobs below it, such as runs.`);
}

function readJob(dir: string, name: string): FoundJob | undefined {
  const folder = new WorkFolder(dir);
  const result = folder.read("result");
  if (result) {
    const fault = faultIn(result.test);
    if (fault) throw new InputError(`${join(dir, "result.json")}: ${fault}`);
    return {
      dir,
      name,
      cell: result.cell,
      label: labelOf(result.simulated, result.protocol_conformant),
      result,
      parts: [],
    };
  }
  const file = folder.read("job");
  return (
    file && {
      dir,
      name,
      cell: file.cell,
      label: labelOf(file.simulated, !file.nonconformance_reasons.length),
      parts: [],
    }
  );
}

function faultIn({ example_ids, baseline_scores, deployed_scores, ...test }: ResultFile["test"]): string | undefined {
  const rows = example_ids.length;
  if (!test.valid_for_aggregation) return "it is marked as not valid for aggregation";
  if (rows === 0) return "it has no test rows";
  if (baseline_scores.length !== rows || deployed_scores.length !== rows) return "it lacks one score per row and side";
  if (new Set(example_ids).size !== rows) return "it lists a test row twice";
  const outside = [...baseline_scores, ...deployed_scores].find((score) => score < 0 || score > 1);
  return outside === undefined ? undefined : `the score ${outside} is not between 0 and 1`;
}

function labelOf(simulated: boolean, conformant: boolean): Label {
  return simulated ? "simulated" : conformant ? "conformant" : "non-conformant";
}
