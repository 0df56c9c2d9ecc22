import type { Usage } from "../core/chat.js";
import type { ResultFile } from "../core/job.js";
import { at, mean } from "../core/lists.js";
import { smallestGain } from "../core/power.js";
import type { Spent } from "../core/spent.js";
import { known, spentOn } from "../core/spent.js";
import { byGroup } from "../core/trials.js";
import { differencesOf, type Pair, type PairedGain, pairedGain, points, standardDeviation } from "./statistics.js";

/** What one job, or several seeds of one configuration, came to. */
export interface Figures extends Omit<PairedGain, "delta_pp"> {
  seeds: number[];
  rows: number;
  baseline_mean: number;
  deployed_mean: number;
  mean_delta_pp: number;
  std_delta_pp: number | null;
  /** The least gain that could have been called better. Null for graded scores, and for too few rows. */
  smallest_gain_pp: number | null;
  fallbacks: number;
  validation_delta_pp: number;
  /** The mean size of the deployed teams. */
  team_size: number | null;
  baseline_per_row: Spent;
  deployed_per_row: Spent;
  /** All that the jobs paid for, search and reflection included. */
  spent: Spent;
  /** The same with shared rollouts counted in every job, which is what compares.  A result may lack it. */
  used?: Spent;
}

/** The results must have the same test rows, in any order. */
export function figuresOf(results: readonly ResultFile[], replicates: number): Figures {
  const ids = at(results, 0).test.example_ids;
  const pairs = results.map((result) => scoresOn(ids, result));
  const { delta_pp, ...gain } = pairedGain(pairs, replicates);
  const rows = at(pairs, 0).before.length;
  const smallest = pairs.every(isBinary) ? smallestGain(rows) : null;
  const sizes = known(results.map(({ team }) => team?.size));
  const spentBy = (usage: (result: ResultFile) => Usage | undefined, shares: number): Spent =>
    spentOn(results.map(usage), shares);
  return {
    seeds: results.map(({ cell }) => cell.seed),
    rows,
    baseline_mean: mean(pairs.map(({ before }) => mean(before))),
    deployed_mean: mean(pairs.map(({ after }) => mean(after))),
    mean_delta_pp: delta_pp,
    std_delta_pp: standardDeviation(pairs.map((pair) => points(mean(differencesOf(pair))))),
    ...gain,
    smallest_gain_pp: smallest && smallest / results.length,
    fallbacks: results.filter(({ selection }) => selection.fallback_reason).length,
    validation_delta_pp: mean(results.map(validationGain)),
    team_size: sizes && mean(sizes),
    baseline_per_row: spentBy(({ test }) => test.baseline_usage, ids.length * results.length),
    deployed_per_row: spentBy(({ test }) => test.deployed_usage, ids.length * results.length),
    spent: spentBy(({ usage }) => usage?.total, 1),
    used: spentBy(({ used }) => used, 1),
  };
}

/** A result's scores on some of its rows, in the order given. A group of rows has one score. */
export function scoresOn(ids: readonly string[], { test }: ResultFile): Pair {
  const places = new Map(test.example_ids.map((id, place) => [id, place]));
  const pick = (scores: number[]): number[] => ids.map((id) => at(scores, places.get(id) ?? scores.length));
  const pooled = (scores: number[]): number[] => byGroup(pick(scores), test.groups && pick(test.groups));
  return { before: pooled(test.baseline_scores), after: pooled(test.deployed_scores) };
}

export function isBinary({ before, after }: Pair): boolean {
  return [...before, ...after].every((score) => score === 0 || score === 1);
}

/** What validation promised for the candidate that was deployed. */
export function validationGain({ selection }: ResultFile): number {
  const gain = selection.incumbent_validation_score - selection.baseline_validation_score;
  return selection.fallback_reason ? 0 : points(gain);
}
