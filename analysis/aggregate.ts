import { at, groupBy, mean, unique } from "../core/lists.js";
import type { Confirmation } from "./comparison-words.js";
import type { Configuration } from "./configurations.js";
import { type Figures, figuresOf, isBinary, scoresOn, validationGain } from "./figures.js";
import type { FinishedJob } from "./jobs.js";
import { countFlips, differencesOf, holm, mcnemar, points } from "./statistics.js";
import type { Label } from "./words.js";

export type Family = "task" | "method" | "none";

export interface StatisticsSettings {
  bootstrap: number;
  family: Family;
  /** Whether non-conformant and simulated jobs join the Holm families. */
  includeNonconformant: boolean;
}

export interface SeedFigures {
  seed: number;
  job: string;
  /** False for a job that its configuration's figures leave out. */
  pooled: boolean;
  baseline_mean: number;
  deployed_mean: number;
  delta_pp: number;
  validation_delta_pp: number;
  fallback_reason: string | null;
  rows_up: number;
  rows_down: number;
  /** Null unless every score is 0 or 1. */
  p_mcnemar: number | null;
  /** Null for a test that is in no family. */
  p_holm: number | null;
  /** What `compare` found of this job, if it has run. */
  confirmation?: Confirmation;
}

export interface AggregateCell extends Figures {
  cell: Configuration["cell"];
  status: "complete" | "incomplete";
  incomplete_reasons: string[];
  label: Label;
  simulated: boolean;
  protocol_conformant: boolean;
  nonconformance_reasons: string[];
  min_p_holm: number | null;
  per_seed: SeedFigures[];
}

/** One cell per configuration, in the same order. */
export function aggregateCells(
  configurations: readonly Configuration[],
  settings: StatisticsSettings,
): AggregateCell[] {
  const cells = configurations.map(
    ({ cell, label, jobs, pooled, reasons }): AggregateCell => ({
      cell,
      status: reasons.length ? "incomplete" : "complete",
      incomplete_reasons: reasons,
      label,
      simulated: label === "simulated",
      protocol_conformant: label === "conformant",
      nonconformance_reasons: unique(jobs.flatMap(({ result }) => result.nonconformance_reasons ?? [])),
      ...figuresOf(
        pooled.map(({ result }) => result),
        settings.bootstrap,
      ),
      min_p_holm: null,
      per_seed: jobs.map((job) => seedFigures(job, pooled.includes(job))),
    }),
  );
  for (const family of familiesOf(cells, settings)) {
    const tests = family.flatMap(({ per_seed }) => per_seed.filter((seed) => seed.pooled && seed.p_mcnemar !== null));
    const adjusted = correct(
      tests.map((test) => test.p_mcnemar ?? 1),
      settings.family,
    );
    for (const [index, test] of tests.entries()) test.p_holm = at(adjusted, index);
  }
  for (const cell of cells) {
    const adjusted = cell.per_seed.flatMap(({ p_holm }) => p_holm ?? []);
    cell.min_p_holm = adjusted.length ? Math.min(...adjusted) : null;
  }
  return cells;
}

/** The sets of results whose p-values are corrected together. */
export function familiesOf<T extends Pick<Configuration, "cell" | "label">>(
  items: readonly T[],
  { family, includeNonconformant }: StatisticsSettings,
): T[][] {
  const members = items.filter(({ label }) => includeNonconformant || label === "conformant");
  return groupBy(members, ({ cell }) => [cell.dataset, cell.model, family === "method" && cell.method]);
}

export function correct(pValues: number[], family: Family): number[] {
  return family === "none" ? pValues : holm(pValues);
}

function seedFigures({ name, result, confirmation }: FinishedJob, pooled: boolean): SeedFigures {
  const pair = scoresOn(result.test.example_ids, result);
  const differences = differencesOf(pair);
  const { up, down } = countFlips(differences);
  return {
    seed: result.cell.seed,
    job: name,
    pooled,
    baseline_mean: mean(pair.before),
    deployed_mean: mean(pair.after),
    delta_pp: points(mean(differences)),
    validation_delta_pp: validationGain(result),
    fallback_reason: result.selection.fallback_reason,
    rows_up: up,
    rows_down: down,
    p_mcnemar: isBinary(pair) ? mcnemar(up, down) : null,
    p_holm: null,
    confirmation,
  };
}
