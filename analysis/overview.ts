import { type Cell, cellId } from "../core/job.js";
import { at } from "../core/lists.js";
import type { Spent } from "../core/spent.js";
import { spentOn } from "../core/spent.js";
import { aggregateCells, type StatisticsSettings } from "./aggregate.js";
import { type Comparison, compareConfigurations } from "./compare.js";
import type { Confirmation } from "./comparison-words.js";
import { type Configuration, configurationsOf } from "./configurations.js";
import { type Figures, figuresOf } from "./figures.js";
import { type FoundJob, isFinished } from "./jobs.js";
import type { Standing } from "./standing.js";
import type { Label } from "./words.js";
import type { WorkLine } from "./works.js";

/** The method that proposes without feedback. */
const CONTROL = "rewrite";

export interface JobMark {
  /** The name of the job's page. */
  page: string;
  seed: number;
  pooled: boolean;
  delta_pp: number;
  validation_delta_pp: number;
  p_holm: number | null;
  confirmation?: Confirmation;
}

/** A line of the overview: a configuration, or one job when a seed is chosen. */
export interface Line extends Figures {
  cell: Configuration["cell"];
  label: Label;
  incomplete_reasons: string[];
  min_p_holm: number | null;
  jobs: JobMark[];
}

/** What the report's first page holds of finished jobs. */
export interface Overview {
  configurations: Line[];
  /** Each method against the control. */
  controls: Comparison[];
  /** What each finished job paid. */
  paid: Spent[];
  skipped: string[];
  /** What to know of single jobs before their scores or cost are believed. */
  cautions: string[];
}

/** The part of that page which changes while jobs run. */
export interface Activity {
  written_at: string;
  unfinished: { page: string; cell: Cell; label: Label; standing: Standing | null }[];
  others: WorkLine[];
}

export function overviewOf(
  pages: ReadonlyMap<FoundJob, string>,
  settings: StatisticsSettings,
): Omit<Overview, "skipped"> {
  const all = [...pages.keys()];
  const configurations = configurationsOf(all);
  const lines = aggregateCells(configurations, settings).map((aggregated, index): Line => {
    const { per_seed, status, simulated, protocol_conformant, nonconformance_reasons, ...whole } = aggregated;
    const jobs = at(configurations, index).jobs.map((job, place): JobMark => {
      const { seed, pooled, delta_pp, validation_delta_pp, p_holm, confirmation } = at(per_seed, place);
      return { page: pages.get(job) ?? "", seed, pooled, delta_pp, validation_delta_pp, p_holm, confirmation };
    });
    return { ...whole, jobs };
  });
  const isA = (method: string): boolean => method !== CONTROL && method !== "identity";
  return {
    configurations: lines,
    paid: all.flatMap(({ result }) => (result ? spentOn([result.usage?.total]) : [])),
    cautions: all.flatMap(({ cell, result }) => (result?.cautions ?? []).map((text) => `${cellId(cell)}: ${text}`)),
    controls: compareConfigurations(configurations, { axis: "method", isA, b: CONTROL }, settings),
  };
}

/** A line for each finished job. Their intervals take long, so `view` works them out only when they are asked for. */
export function jobLinesOf(
  configurations: readonly Line[],
  pages: ReadonlyMap<FoundJob, string>,
  replicates: number,
): Line[] {
  const results = new Map([...pages].flatMap(([job, page]) => (isFinished(job) ? [[page, job.result]] : [])));
  return configurations.flatMap(({ cell, label, jobs }) =>
    jobs.flatMap((mark) => {
      const result = results.get(mark.page);
      if (!result) return [];
      return {
        cell,
        label,
        incomplete_reasons: [],
        min_p_holm: mark.p_holm,
        ...figuresOf([result], replicates),
        jobs: [mark],
      };
    }),
  );
}
