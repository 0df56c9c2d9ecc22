import type { Candidate } from "../core/candidate.js";
import { InputError } from "../core/errors.js";
import type { JobFile, ResultFile, SelectionFile } from "../core/job.js";
import { jobIdentity } from "../core/job.js";
import type { Lab, SearchResult } from "../core/lab.js";
import { noticesTo } from "../core/progress.js";
import type { Phase } from "../core/rollout.js";
import { WorkFolder } from "../system/work-folder.js";
import { isFinishedEarlier, updateBasis } from "./basis.js";
import { Inheritance } from "./inheritance.js";
import { requireBound } from "./paid-requests.js";
import { optimizePhase, testPhase, validatePhase, withSpending } from "./phases.js";
import { type DueRows, preflight } from "./preflight.js";
import { Runner } from "./runner.js";
import type { Setup } from "./setup.js";
import type { Execution } from "./work.js";
import { Work } from "./work.js";
import type { WorkSpec } from "./work-kinds.js";

/** A cell, ready to run. */
export interface Job {
  file: JobFile;
  setup: Setup;
  /** The folder of a smaller job that is otherwise the same. */
  from?: string;
  search(lab: Lab): Promise<SearchResult>;
  editable(candidate: Candidate): string[];
}

export interface JobState {
  selection?: SelectionFile;
  result?: ResultFile;
}

export function workOfJob({ file }: Job, dir: string): WorkSpec {
  return { kind: "job", dir, identity: jobIdentity(file) };
}

/** Runs one phase of a job, or all that are missing. Finished work is never done again. */
export async function runJob(job: Job, dir: string, execution: Execution, only?: Phase): Promise<JobState> {
  const [spec, folder, { setup }] = [workOfJob(job, dir), new WorkFolder(dir), job];
  const stored = (): JobState => ({ selection: folder.read("selection"), result: folder.read("result") });
  if (await isFinishedEarlier(spec, setup, noticesTo(execution.onProgress))) return stored();
  requireBound(execution.caps, setup.models.reflection, "reflection");
  return Work.open(spec, execution, async (work) => {
    const finished = folder.read("result");
    if (finished) {
      const late = execution.exclude?.find((row) => !finished.excluded_ids?.includes(row));
      if (late) work.notice(`The job had finished, so ${late} is not excluded.`);
      if (await updateBasis(work, setup))
        folder.write("result", withSpending(finished, work.ledger().journal, job.file.seed));
      return stored();
    }
    const sealed = folder.read("job");
    const ready = { ...job, file: sealed ?? job.file };
    const inherited = job.from === undefined ? undefined : new Inheritance([job.from], { withSearch: true });
    const runner = await Runner.open(work, setup, { inherited });
    // A job shows in reports only once its rows have passed.
    await preflight(runner, dueRows(ready.file, folder));
    if (!sealed) folder.write("job", job.file);

    const due = (phase: Phase): boolean => !only || only === phase;
    const missing = (phase: Phase): never => {
      throw new InputError(`The ${only} phase needs the ${phase} phase first. Run the command without --phase.`);
    };
    work.isFinished = due("test");
    const optimization =
      folder.read("optimization") ?? (due("optimize") ? await optimizePhase(ready, runner) : missing("optimize"));
    if (only === "optimize") return {};
    const selection =
      folder.read("selection") ??
      (due("validate") ? await validatePhase(ready, runner, optimization) : missing("validate"));
    return { selection, result: due("test") ? await testPhase(ready, runner, optimization, selection) : undefined };
  });
}

/** Validation rows come last, so that where not every image fits on the disk, theirs are the ones kept. */
function dueRows({ splits, settings }: JobFile, folder: WorkFolder): DueRows {
  const searches = !folder.read("optimization") && (settings.method as { base?: string }).base !== "identity";

  return {
    early: searches ? splits.train : [],
    late: [...splits.test, ...(folder.read("selection") ? [] : splits.validation)],
  };
}
