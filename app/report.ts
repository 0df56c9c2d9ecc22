import { join, resolve } from "node:path";
import { z } from "zod";
import { findWork, publicName } from "../analysis/jobs.js";
import { validate } from "../core/validate.js";
import { type NoticeHook, Roots, requireSome, StatisticsOptions } from "./results.js";

const Options = z.strictObject({
  ...StatisticsOptions.shape,
  roots: Roots,
  /** The report's folder. */
  out: z.string().min(1).default(join("runs", "report")),
  /** The test rows whose transcripts are copied into the report. */
  transcripts: z.enum(["flipped", "all", "none"]).default("flipped"),
  /** Writes each job's own charts as files, however many jobs there are. */
  jobCharts: z.boolean().optional(),
  includeConfidential: z.boolean().default(false),
});
export type ReportOptions = z.input<typeof Options> & NoticeHook;

export interface ReportResult {
  /** The path of `index.html`. */
  page: string;
  jobs: number;
  charts: number;
}

/** Each chart takes about a tenth of a second to draw, which a whole grid's jobs would turn into minutes. */
const MOST_JOBS_DRAWN = 30;

/** Writes a report that works offline, and its charts as files. */
export async function report({ onNotice, ...given }: ReportOptions = {}): Promise<ReportResult> {
  const options = validate(Options, given, "report");
  const skipped: string[] = [];
  const notice = (text: string): void => {
    onNotice?.(text);
    skipped.push(withoutRoots(text, options.roots));
  };
  const found = findWork(options.roots, notice);
  const { jobs } = found;
  if (!found.others.some(({ kind }) => kind === "comparison")) requireSome(jobs, options.roots, skipped.length > 0);
  const jobCharts = options.jobCharts ?? jobs.length <= MOST_JOBS_DRAWN;
  if (!jobCharts && options.jobCharts === undefined) {
    onNotice?.(
      `With over ${MOST_JOBS_DRAWN} jobs, their own charts are only in the page. --job-charts writes them as files.`,
    );
  }
  const { writeReport } = await import("../analysis/page/write.js");
  return {
    ...(await writeReport(found, {
      ...options,
      jobCharts,
      notice,
      skipped: () => skipped,
      tellProgress: (text) => onNotice?.(text),
    })),
    jobs: jobs.length,
  };
}

/** A report is passed around, so it names no place on this machine above its roots. */
export function withoutRoots(text: string, roots: readonly string[]): string {
  return roots.reduce((rest, root) => rest.replaceAll(resolve(root), publicName(root)), text);
}
