// A row's score is the mean of its repeats, and a group's the mean of its rows. Each group counts once.

import { at, groupBy, mean, ROUNDING } from "./lists.js";
import { type Rollout, scoresOf } from "./rollout.js";

export interface Tally {
  rows: string[];
  /** One for each row. */
  scores: number[];
  /** The rows whose score differed between repeats. */
  flaky: string[];
}

export function trialsByRow(rollouts: readonly Rollout[]): Rollout[][] {
  return groupBy(rollouts, ({ row }) => row);
}

export function tally(rollouts: readonly Rollout[]): Tally {
  const trials = trialsByRow(rollouts);
  const rowOf = (own: Rollout[]): string => at(own, 0).row;
  return {
    rows: trials.map(rowOf),
    scores: trials.map((own) => mean(scoresOf(own))),
    flaky: trials.filter((own) => own.some(({ score }) => Math.abs(score - at(own, 0).score) > ROUNDING)).map(rowOf),
  };
}

/** `groups` has a number for each value. Without it, each value stands alone. */
export function byGroup(values: readonly number[], groups: readonly number[] | undefined): number[] {
  if (!groups) return [...values];
  return groupBy(values.entries(), ([row]) => groups[row]).map((own) => mean(own.map(([, value]) => value)));
}
