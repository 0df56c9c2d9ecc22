import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { SIDE_FOLDERS } from "../../core/comparison.js";
import type { Notice } from "../../core/progress.js";
import { isClaimed } from "../../system/lock.js";
import type { StatisticsSettings } from "../aggregate.js";
import { figuresOf } from "../figures.js";
import type { FoundJob } from "../jobs.js";
import { findWork } from "../jobs.js";
import { jobLinesOf, type Overview, overviewOf } from "../overview.js";
import { JobRecord } from "../record.js";
import { standingOf } from "../standing.js";
import { storyOf } from "../story.js";
import type { Transcript } from "../transcript.js";
import { transcriptOf } from "../transcript.js";
import type { FoundWork, WorkLine } from "../works.js";
import { comparisonRecordOf, workLineOf } from "../works.js";
import type { ComparisonPage } from "./data.js";
import { activityOf, comparisonPageOf, type JobPage, jobPageOf, LONGEST_MESSAGE, pagesOf } from "./data.js";

/** One round of a page's requests shares one search of the roots. */
const FRESH_MS = 1000;
const PACE_MS = 5000;
const LATEST_ROLLOUTS = 20;
const KEPT_RECORDS = 4;

export interface LiveSettings extends StatisticsSettings {
  roots: readonly string[];
  includeConfidential: boolean;
  notice: Notice;
  /** Makes a notice safe to show on the page. */
  publish(text: string): string;
}

/** The report's data, read from the jobs' own files when it is asked for. It writes nothing. */
export class LiveReport {
  readonly #memory = new Map<string, { stamp: string; value: unknown }>();
  readonly #records = new Map<string, { stamp: string; value: unknown }>();
  #found = {
    at: Number.NEGATIVE_INFINITY,
    pages: new Map<FoundJob, string>(),
    others: [] as FoundWork[],
    skipped: [] as string[],
  };

  constructor(private readonly settings: LiveSettings) {}

  /** Work may not have made its folder yet. */
  get #roots(): string[] {
    return this.settings.roots.filter((root) => existsSync(root));
  }

  /** The piece of data with this name, if there is one. A name never becomes a path. */
  get(name: string): unknown {
    const { pages, others, skipped } = this.#jobs();
    if (name === "activity")
      return activityOf(
        pages,
        (job) => this.#standing(job),
        others.map((work) => this.#line(work)),
      );
    if (name === "overview" || name === "seeds") {
      const stamp = JSON.stringify(
        [...pages].map(([job, page]) => [page, job.result && stampOf(job.dir, "result.json"), job.confirmation]),
      );
      const overview = remembered(this.#memory, "overview", stamp, () => overviewOf(pages, this.settings));
      if (name === "overview") return { ...overview, skipped } satisfies Overview;
      return remembered(this.#memory, name, stamp, () =>
        jobLinesOf(overview.configurations, pages, this.settings.bootstrap),
      );
    }
    const [page, key] = name.split("/");
    if (page?.startsWith("comparison-")) return this.#comparison(others, page, key);
    const job = [...pages].find(([, one]) => one === page)?.[0];
    if (!job || !page || this.#leadsOut(job.dir, true)) return undefined;
    const record = this.#record(job);
    if (key === undefined) return this.#page(record, page);
    const rollout = record.all("rollout").find((one) => one.key === key);
    return rollout && transcriptOf(record, rollout, LONGEST_MESSAGE);
  }

  #comparison(
    others: readonly FoundWork[],
    page: string,
    key: string | undefined,
  ): ComparisonPage | Transcript | undefined {
    const variantIn = (work: FoundWork): number => this.#line(work).contests.findIndex((one) => one.page === page);
    const work = others.find((one) => variantIn(one) >= 0);
    if (!work || this.#leadsOut(work.dir, true)) return undefined;
    const { story, transcript } = comparisonRecordOf(work, this.#line(work), variantIn(work), this.settings);
    if (key !== undefined) return transcript(key, LONGEST_MESSAGE);
    const keys = story.withheld
      ? []
      : story.rows.flatMap(({ baseline, deployed }) => [baseline.rollout, deployed.rollout]);
    return comparisonPageOf(story, Object.fromEntries(keys.map((one) => [one, `${page}/${one}`])));
  }

  #line(work: FoundWork): WorkLine {
    return remembered(this.#memory, work.dir, stampOfWork(work), () => workLineOf(work, this.settings.notice));
  }

  #jobs(): { pages: Map<FoundJob, string>; others: FoundWork[]; skipped: string[] } {
    if (performance.now() - this.#found.at < FRESH_MS) return this.#found;
    const { notice, publish } = this.settings;
    const skipped: string[] = [];
    const tell = (text: string): void => {
      notice(text);
      skipped.push(publish(text));
    };
    const { jobs, others } = findWork(this.#roots, tell, (path) => this.#isInside(path));
    const staysIn = ({ dir, name }: FoundJob | FoundWork): boolean => {
      const leadsOut = !this.#isInside(realpathSync(dir)) || this.#leadsOut(dir, false);
      if (leadsOut) tell(`skipped: ${name} holds a link that leads out of the folders that are served`);
      return !leadsOut;
    };
    this.#found = {
      at: performance.now(),
      pages: pagesOf(jobs.filter(staysIn)),
      others: others.filter(staysIn),
      skipped,
    };
    return this.#found;
  }

  #isInside(realPath: string): boolean {
    return this.#roots.some((root) => `${realPath}${sep}`.startsWith(join(realpathSync(root), sep)));
  }

  #leadsOut(dir: string, recursive: boolean): boolean {
    return readdirSync(dir, { withFileTypes: true }).some((entry) => {
      const path = join(dir, entry.name);
      if (entry.isSymbolicLink())
        return !statSync(path, { throwIfNoEntry: false }) || !this.#isInside(realpathSync(path));
      return (
        entry.isDirectory() &&
        (recursive || ["comparison", "ablation", ...SIDE_FOLDERS].includes(entry.name)) &&
        !entry.name.startsWith(".") &&
        this.#leadsOut(path, recursive)
      );
    });
  }

  #stamp({ dir, result, confirmation, parts }: FoundJob): string {
    const files = ["journal.jsonl", "state.json", "optimization.json", "selection.json", "ablation.json"];
    return JSON.stringify([
      files.map((file) => stampOf(dir, file)),
      // The time that is left grows while a server hangs.
      !result && isClaimed(dir, "lock") && Math.floor(Date.now() / PACE_MS),
      parts.map(stampOfWork),
      Boolean(result),
      confirmation,
    ]);
  }

  #standing(job: FoundJob): ReturnType<typeof standingOf> {
    return remembered(this.#memory, job.dir, this.#stamp(job), () => standingOf(new JobRecord(job, this.settings)));
  }

  /** A journal can be large, so only those of the last few pages are kept. */
  #record(job: FoundJob): JobRecord {
    const record = remembered(this.#records, job.dir, this.#stamp(job), () => new JobRecord(job, this.settings));
    for (const dir of [...this.#records.keys()].slice(0, -KEPT_RECORDS)) this.#records.delete(dir);
    return record;
  }

  #page(record: JobRecord, page: string): JobPage {
    const { result } = record.job;
    const story = storyOf(record, result ? figuresOf([result], this.settings.bootstrap) : null);
    const rollouts = record.withheld ? [] : record.all("rollout");
    const latest = result ? [] : rollouts.slice(-LATEST_ROLLOUTS).reverse();
    const readable = [...rollouts.filter(({ phase }) => phase === "test"), ...latest];
    return {
      ...jobPageOf(story, Object.fromEntries(readable.map(({ key }) => [key, `${page}/${key}`]))),
      standing: this.#standing(record.job),
      latest: latest.map(({ key, phase, row, candidate, score }) => ({ key, phase, row, candidate, score })),
    };
  }
}

function stampOfWork({ dir }: FoundWork): string {
  const files = [
    "state.json",
    "compare.json",
    "comparison.json",
    ...[".", ...SIDE_FOLDERS].map((part) => join(part, "journal.jsonl")),
  ];
  return `${files.map((file) => stampOf(dir, file))} ${isClaimed(dir, "lock")}`;
}

function stampOf(dir: string, file: string): string {
  const stats = statSync(join(dir, file), { throwIfNoEntry: false });
  return `${stats?.size} ${stats?.mtimeMs}`;
}

function remembered<T>(
  memory: Map<string, { stamp: string; value: unknown }>,
  name: string,
  stamp: string,
  make: () => T,
): T {
  const known = memory.get(name);
  if (known?.stamp === stamp) return known.value as T;
  const value = make();
  memory.set(name, { stamp, value });
  return value;
}
