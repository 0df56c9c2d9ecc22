import { at, maxBy, range, sum } from "../../../core/lists.js";
import type { Random } from "../../../core/random.js";

/** One index per variable. */
export type Choice = readonly number[];

export interface Observation {
  choice: Choice;
  score: number;
}

/** Until this many trials exist, choices are drawn at random. */
export const STARTUP_TRIALS = 10;
const GOOD_SHARE = 0.1;
const MOST_GOOD = 25;
const DRAWS = 24;

/**
 * A multivariate tree-structured Parzen estimator over categorical variables, where `sizes` counts each one's options.
 * It draws from a density of the best trials, and keeps the draw that is least like the rest.
 */
export function suggestChoice(sizes: readonly number[], history: readonly Observation[], random: Random): Choice {
  if (history.length < STARTUP_TRIALS) return sizes.map((size) => random.int(size));
  const ranked = history.toSorted((a, b) => b.score - a.score).map(({ choice }) => choice);
  const cut = Math.min(Math.ceil(GOOD_SHARE * ranked.length), MOST_GOOD);
  const [good, rest] = [kernelsOf(sizes, ranked.slice(0, cut)), kernelsOf(sizes, ranked.slice(cut))];
  const draws = range(DRAWS).map(() =>
    random.pick(good).map((chances) => random.weighted(range(chances.length), (option) => at(chances, option))),
  );
  return maxBy(draws, (choice) => density(good, choice) / density(rest, choice));
}

/** Per variable, the chance of each option. A kernel covers all variables, which keeps their interactions. */
type Kernel = number[][];

/** One kernel around each choice, and a flat prior. The more choices there are, the narrower each kernel is. */
function kernelsOf(sizes: readonly number[], choices: readonly Choice[]): Kernel[] {
  const spread = 1 / (choices.length + 1);
  return [...choices, []].map((choice) =>
    sizes.map((size, variable) => {
      const weights = range(size).map((option) => spread + Number(option === choice[variable]));
      const total = sum(weights);
      return weights.map((weight) => weight / total);
    }),
  );
}

function density(kernels: readonly Kernel[], choice: Choice): number {
  const under = (kernel: Kernel): number =>
    kernel.reduce((product, chances, variable) => product * at(chances, at(choice, variable)), 1);
  return sum(kernels.map(under)) / kernels.length;
}
