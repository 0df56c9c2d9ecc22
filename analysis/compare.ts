import { at, groupBy, mean, unique } from "../core/lists.js";
import { correct, familiesOf, type StatisticsSettings } from "./aggregate.js";
import type { Configuration } from "./configurations.js";
import { scoresOn } from "./figures.js";
import { type PairedGain, pairedGain } from "./statistics.js";
import type { Label } from "./words.js";

export type Axis = "method" | "topology";

/** A's deployed candidates against B's. A positive difference favours A. */
export interface Comparison extends PairedGain {
  /** A's configuration. B's has `against` in place of its method or topology. */
  cell: Configuration["cell"];
  against: string;
  label: Label;
  seeds: number[];
  rows: number;
  a_mean: number;
  b_mean: number;
  p_holm: number | null;
  /** Ways in which the two sides are not alike. */
  notes: string[];
}

/** Compares each configuration that `isA` picks with the one that has `b` on that axis and is otherwise the same. */
export function compareConfigurations(
  configurations: readonly Configuration[],
  { axis, isA, b }: { axis: Axis; isA(name: string): boolean; b: string },
  settings: StatisticsSettings,
): Comparison[] {
  // A simulated score is never set against a real one.
  const peers = groupBy(configurations, ({ cell, label }) => [{ ...cell, [axis]: "" }, label === "simulated"]);
  const comparisons = peers.flatMap((group) => {
    const rivals = group.filter(({ cell }) => cell[axis] === b);
    return group.flatMap((side) => {
      const rival = rivals.find(({ label }) => label === side.label) ?? rivals[0];
      return (rival && isA(side.cell[axis]) && compare(side, rival, b, settings.bootstrap)) || [];
    });
  });
  for (const family of familiesOf(comparisons, settings)) {
    const adjusted = correct(
      family.map(({ p_value }) => p_value),
      settings.family,
    );
    for (const [index, comparison] of family.entries()) comparison.p_holm = at(adjusted, index);
  }
  return comparisons;
}

/** Pairs the sides on the seeds and rows that both have. */
function compare(a: Configuration, b: Configuration, against: string, replicates: number): Comparison | undefined {
  const results = a.pooled.flatMap(({ result: ours }) => {
    const theirs = b.pooled.find(({ cell }) => cell.seed === ours.cell.seed)?.result;
    return theirs ? [{ ours, theirs }] : [];
  });
  if (!results.length) return undefined;
  const { ours, theirs } = at(results, 0);
  const theirRows = new Set(theirs.test.example_ids);
  const rows = ours.test.example_ids.filter((row) => theirRows.has(row));
  if (!rows.length) return undefined;

  const pairs = results.map((seed) => ({
    before: scoresOn(rows, seed.theirs).after,
    after: scoresOn(rows, seed.ours).after,
  }));
  const budgets = unique([ours, theirs].map(({ optimization }) => optimization.budget.maximum));
  const notes = [
    results.length < Math.max(a.pooled.length, b.pooled.length) && "only the seeds that both have",
    rows.length < Math.max(ours.test.example_ids.length, theirRows.size) && "only the rows that both have",
    budgets.length > 1 && `budgets differ: ${budgets.join(" and ")}`,
  ];
  return {
    cell: a.cell,
    against,
    label: a.label === b.label ? a.label : "non-conformant",
    seeds: results.map((seed) => seed.ours.cell.seed),
    rows: at(pairs, 0).before.length,
    a_mean: mean(pairs.map(({ after }) => mean(after))),
    b_mean: mean(pairs.map(({ before }) => mean(before))),
    ...pairedGain(pairs, replicates),
    p_holm: null,
    notes: notes.filter((note) => note !== false),
  };
}
