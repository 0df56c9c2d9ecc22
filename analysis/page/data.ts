// What the page loads, whether `report` wrote it or `view` serves it.

import { hash } from "../../core/hash.js";
import type { Rollout } from "../../core/rollout.js";
import type { FoundJob } from "../jobs.js";
import type { Activity } from "../overview.js";
import type { TestRow } from "../rows.js";
import type { Standing } from "../standing.js";
import type { Story } from "../story.js";
import type { Label } from "../words.js";
import type { ComparisonStory, WorkLine } from "../works.js";

export const LONGEST_MESSAGE = 30_000;

/** What a page needs to show two sides' rows, with the name of the data for each transcript that can be loaded. */
export interface RowsPage {
  title: string;
  label: Label;
  sides: [string, string];
  rows: TestRow[];
  transcripts: Record<string, string>;
}

export type ComparisonPage = ComparisonStory & RowsPage;

export function comparisonPageOf(story: ComparisonStory, transcripts: RowsPage["transcripts"]): ComparisonPage {
  return { ...story, sides: ["A", "B"], transcripts };
}

export function jobPageOf(story: Story, transcripts: RowsPage["transcripts"]): JobPage {
  return {
    ...story,
    title: `${story.cell.method} · ${story.cell.topology}`,
    sides: ["Baseline", "Deployed"],
    transcripts,
  };
}

export interface JobPage extends Story, RowsPage {
  /** In `view`, the latest rollouts of a job that is not finished. */
  latest?: Pick<Rollout, "key" | "phase" | "row" | "candidate" | "score">[];
}

/** A page is named after its job's folder, so that a link to it outlives the report. */
export function pagesOf(jobs: readonly FoundJob[]): Map<FoundJob, string> {
  const repeats = new Map<string, number>();
  return new Map(
    jobs.map((job) => {
      const repeat = repeats.get(job.name) ?? 0;
      repeats.set(job.name, repeat + 1);
      return [job, `job-${hash(job.name, repeat)}`];
    }),
  );
}

export function activityOf(
  pages: ReadonlyMap<FoundJob, string>,
  standingOf: (job: FoundJob) => Standing | null,
  others: WorkLine[],
): Activity {
  const unfinished = [...pages].filter(([job]) => !job.result);
  return {
    written_at: new Date().toISOString(),
    others,
    unfinished: unfinished.map(([job, page]) => ({
      page,
      cell: job.cell,
      label: job.label,
      standing: standingOf(job),
    })),
  };
}
