import { fileName } from "../../core/file-name.js";
import { hash } from "../../core/hash.js";
import { at, unique } from "../../core/lists.js";
import type { StatisticsSettings } from "../aggregate.js";
import type { Chart } from "../charts/chart.js";
import { chartFiles } from "../charts/files.js";
import { jobCharts } from "../charts/job.js";
import { methodsOf, panelsOf } from "../charts/overview.js";
import type { Found, FoundJob } from "../jobs.js";
import { jobLinesOf, type Overview, overviewOf } from "../overview.js";
import { JobRecord, type ReadOptions } from "../record.js";
import type { TestRow } from "../rows.js";
import type { Standing } from "../standing.js";
import { type Story, storyOf } from "../story.js";
import { flippedRows } from "../story-words.js";
import type { Transcript } from "../transcript.js";
import { transcriptOf } from "../transcript.js";
import type { ComparisonRecord } from "../works.js";
import { comparisonRecordOf, workLineOf } from "../works.js";
import type { ComparisonPage } from "./data.js";
import { activityOf, comparisonPageOf, type JobPage, jobPageOf, LONGEST_MESSAGE, pagesOf } from "./data.js";
import { ReportFolder } from "./folder.js";
import { pageWith } from "./html.js";

export interface ReportSettings extends StatisticsSettings, ReadOptions {
  out: string;
  transcripts: "flipped" | "all" | "none";
  /** Whether each job's own charts are written as files too. */
  jobCharts: boolean;
  /** The files that were skipped so far, in words that are safe to publish. */
  skipped(): string[];
  tellProgress(text: string): void;
}

/** Job pages go inside `index.html` until it holds this much, so that a small report is useful as one file. */
const INLINE_CHARACTERS = 1_000_000;
const PROGRESS_MS = 5000;

export async function writeReport(
  { jobs, others }: Found,
  settings: ReportSettings,
): Promise<{ page: string; charts: number }> {
  const folder = new ReportFolder(settings.out);
  const pages = pagesOf(jobs);
  const overview = overviewOf(pages, settings);
  const names = new Set<string>();
  const draw = async (chart: Chart, ...about: string[]): Promise<void> => {
    const { title, subject, label, kind } = chart;
    const wanted = fileName([...about, ...(label === "conformant" ? [] : [label]), kind].join("."));
    // Some file systems take two names that differ in case for one.
    const name = names.has(wanted.toLowerCase()) ? `${wanted}.${names.size}` : wanted;
    names.add(name.toLowerCase());
    folder.writeChart(name, { title, subject, label }, await chartFiles(chart));
  };
  const { configurations, controls } = overview;
  for (const { charts, dataset, model } of panelsOf(configurations, controls, methodsOf(configurations))) {
    for (const chart of charts) await draw(chart, dataset, model);
  }

  const lines = jobLinesOf(configurations, pages, settings.bootstrap);
  const standings = new Map<FoundJob, Standing | null>();
  let told = performance.now();
  const figures = new Map(lines.map((line) => [line.jobs[0]?.page, line]));
  const inline = new Map<string, string>();
  let room = INLINE_CHARACTERS;
  const keep = (page: string, data: JobPage | ComparisonPage): void => {
    const json = JSON.stringify(data);
    room -= json.length;
    if (room > 0) inline.set(page, json);
    else folder.writeData(page, json);
  };
  const works = others.map((work) => workLineOf(work, settings.notice));
  for (const [index, line] of works.entries()) {
    for (const [variant, { page }] of line.contests.entries()) {
      const { story, transcript } = comparisonRecordOf(at(others, index), line, variant, settings);
      keep(page, comparisonPageOf(story, writeTranscripts(story, transcript, folder, settings)));
    }
  }
  for (const [job, page] of pages) {
    const record = new JobRecord(job, settings);
    const story = storyOf(record, figures.get(page) ?? null);
    standings.set(job, story.standing);
    if (performance.now() - told > PROGRESS_MS) {
      settings.tellProgress(
        `Writing job ${standings.size} of ${pages.size}. \`promptgrid view\` shows the same without copying.`,
      );
      told = performance.now();
    }
    const rollouts = new Map(record.withheld ? [] : record.all("rollout").map((rollout) => [rollout.key, rollout]));
    const transcript = (key: string, longest: number): Transcript | undefined => {
      const rollout = rollouts.get(key);
      return rollout && transcriptOf(record, rollout, longest);
    };
    keep(page, jobPageOf(story, writeTranscripts(story, transcript, folder, settings)));
    const { dataset, model, method, topology, seed } = job.cell;
    for (const chart of settings.jobCharts ? Object.values(jobCharts(story)) : []) {
      await draw(chart, dataset, model, method, topology, String(seed));
    }
  }
  inline.set("overview", JSON.stringify({ ...overview, skipped: settings.skipped() } satisfies Overview));
  inline.set("seeds", JSON.stringify(lines));
  inline.set("activity", JSON.stringify(activityOf(pages, (job) => standings.get(job) ?? null, works)));
  folder.finish(pageWith(inline));
  return { page: folder.page, charts: names.size };
}

function writeTranscripts(
  story: Pick<Story, "rows">,
  transcriptFor: ComparisonRecord["transcript"],
  folder: ReportFolder,
  settings: ReportSettings,
): Record<string, string> {
  const keys = rowsToShow(story, settings.transcripts).flatMap(({ baseline, deployed }) => [
    baseline.rollout ?? "",
    deployed.rollout ?? "",
  ]);
  const written = unique(keys).flatMap((key) => {
    const transcript = transcriptFor(key, LONGEST_MESSAGE);
    if (!transcript) return [];
    // Named by content: jobs that shared a rollout share its file, and jobs that each paid for it do not.
    const name = `rollout-${hash(transcript)}`;
    if (!folder.hasData(name)) folder.writeData(name, JSON.stringify(transcript));
    return [[key, name]];
  });
  return Object.fromEntries(written);
}

/** Where nothing flipped, the first row shows what the agents did. */
function rowsToShow(story: Pick<Story, "rows">, which: ReportSettings["transcripts"]): TestRow[] {
  const flipped = flippedRows(story);
  return { all: story.rows, flipped: flipped.length ? flipped : story.rows.slice(0, 1), none: [] }[which];
}
