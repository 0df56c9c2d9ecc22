import { existsSync, readFileSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import type { Story } from "../analysis/story.js";
import type { AuditFile } from "../core/audit.js";
import { cellId } from "../core/job.js";
import { at } from "../core/lists.js";
import type { OnProgress } from "../core/progress.js";
import { noticesTo, withoutRepeats } from "../core/progress.js";
import { validate } from "../core/validate.js";
import { isLocked } from "../protocol/folder-lock.js";
import { OtherWork } from "../protocol/work-kinds.js";
import { jobDir } from "../resolve/cell.js";
import { cellsOf, loadGrid } from "../resolve/grid.js";
import { SIM } from "../resolve/models.js";
import type { Hooks } from "../resolve/options.js";
import { assetPath } from "../system/assets.js";
import { audit } from "./audit/index.js";
import { type OptimizeOptions, optimize } from "./optimize.js";
import { report } from "./report.js";
import { show } from "./show.js";

const Options = z.strictObject({
  /** The folder of the study's jobs and its report. */
  out: z.string().min(1).default(join("runs", "demo")),
});
export type DemoOptions = z.input<typeof Options> & Hooks;

export interface DemoResult {
  audit: AuditFile;
  auditPage: string;
  stories: Story[];
  /** The path of the report's `index.html`. */
  page: string;
}

/** Rehearses a small study on swe-mini with the simulated model, and writes its report. */
export async function demo({ onProgress, signal, ...given }: DemoOptions = {}): Promise<DemoResult> {
  const { out } = validate(Options, given, "demo");
  const grid = assetPath("examples/study/grid.yaml");
  const cells = cellsOf(loadGrid(grid));
  const roots = cells.map((cell) => jobDir(cell, out));
  const shared = {
    grid,
    model: SIM,
    reflectionModel: SIM,
    embeddingModel: SIM,
    concurrency: 2 * Math.min(availableParallelism(), 4),
    evaluationCache: join(out, ".evaluation-cache"),
  };
  const sayOnce = withoutRepeats(noticesTo(onProgress));
  const onceEach: OnProgress = (event) => (event.type === "notice" ? sayOnce(event.text) : onProgress?.(event));
  for (const [index, cell] of cells.entries()) {
    onProgress?.({ type: "notice", text: `Job ${index + 1} of ${cells.length}: ${cellId(cell)} (simulated)` });
    await rehearse({ ...cell, ...shared, out: at(roots, index), onProgress: onceEach, signal });
  }
  onProgress?.({ type: "notice", text: "An audit of a small example (simulated)" });
  const example = { grid: assetPath("examples/audit/grid.yaml"), dataset: "tally", topology: "agent" };
  const audited = await audit({
    ...example,
    model: SIM,
    outDir: join(out, "audit"),
    concurrency: shared.concurrency,
    onProgress: onceEach,
    signal,
  });
  if (audited.status !== "completed") throw new Error("The demo is no dry run");
  const { page } = await report({ roots, out: join(out, "report"), transcripts: "all" });
  return {
    page,
    audit: audited.audit,
    auditPage: audited.page,
    stories: await Promise.all(roots.map(async (job) => (await show({ job })).story)),
  };
}

/** Continues an earlier rehearsal. One that another release began no longer fits, and cost nothing, so it is redone. */
async function rehearse(options: OptimizeOptions & { out: string }): Promise<void> {
  const { out } = options;
  try {
    await optimize(options);
  } catch (error) {
    if (!(error instanceof OtherWork) || isLocked(out) || !isRehearsal(out)) throw error;
    rmSync(out, { recursive: true });
    await optimize(options);
  }
}

/** Read loosely, since any release may have written it. */
function isRehearsal(dir: string): boolean {
  const path = join(dir, "job.json");
  return existsSync(path) && /"simulated":\s*true/.test(readFileSync(path, "utf8"));
}
