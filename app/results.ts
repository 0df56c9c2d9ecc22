import { z } from "zod";
import { type FoundJob, findJobs } from "../analysis/jobs.js";
import { REPLICATES } from "../analysis/statistics.js";
import { CheckFailed } from "../core/errors.js";
import type { Notice } from "../core/progress.js";

/** Folders with jobs anywhere below them. */
export const Roots = z.array(z.string()).min(1).default(["runs"]);

export const StatisticsOptions = z.object({
  /** Bootstrap replicates. */
  bootstrap: z.int().min(100).max(1_000_000).default(REPLICATES),
  /** Which tests Holm's correction takes together. */
  family: z.enum(["task", "method", "none"]).default("task"),
  includeNonconformant: z.boolean().default(false),
});

export interface NoticeHook {
  /** Hears of each file that is skipped, and of anything else that is left out. */
  onNotice?: Notice;
}

export function requireJobs(roots: readonly string[], notice: Notice): FoundJob[] {
  let skipped = false;
  const jobs = findJobs(roots, (text) => {
    skipped = true;
    notice(text);
  });
  return requireSome(jobs, roots, skipped);
}

export function requireSome(jobs: FoundJob[], roots: readonly string[], skipped: boolean): FoundJob[] {
  if (jobs.length) return jobs;
  const where = roots.map((root) => `"${root}"`).join(", ");
  if (skipped) throw new CheckFailed(`No job under ${where} could be read. Mend the files that were skipped.`);
  throw new CheckFailed(`There are no jobs under ${where}. To make some for free, run: promptgrid demo`);
}
