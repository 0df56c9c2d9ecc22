// When a comparison looks at its results, and how far from zero each look must find them.
// The boundaries are Haybittle (1971) and Peto's (1976): strict and constant at the early looks, and at the last one
// as low as the chance of error allows. That chance is worked out by the recursion of Armitage, McPherson and Rowe (1969).

import type { Extent, Look } from "../core/comparison.js";
import { at, range, sum } from "../core/lists.js";

const ALPHA = 0.05;
const EARLY_LOOKS = [10, 20, 30, 50, 75, 100, 150, 200, 300, 500, 1000, 2000];
/** A plan may use this share of the chance that is left. The rest is kept for rows and repeats that come later. */
const MOST_SHARE = 0.87;
/** A plan of fewer trials on each side can show little, and so keeps more for later. */
const FULL_TRIALS = 300;
/** An early look alone has this share of its plan's chance. In a full plan, that is 3 standard errors. */
const EARLY_SHARE = 1 / 16;
const GRID = 60;

/** The looks that take a comparison from those it has `made` to `extent`. Several `variants` share the chance alike. */
export function planLooks(made: readonly Look[], { groups, repeats }: Extent, variants = 1): Look[] {
  const last = made.at(-1);
  const begun = last && last.repeats >= repeats ? last.groups : 0;
  if (groups <= begun) return [];
  const counts = [...EARLY_LOOKS.filter((count) => count > begun && count <= 0.8 * groups), groups];
  const left = ALPHA / variants - sum(made.map(({ chance }) => chance));
  const budget = left * MOST_SHARE * Math.min(1, Math.sqrt((groups * repeats) / FULL_TRIALS));
  const early = boundaryWith(budget * EARLY_SHARE, (z) => 2 * normalTail(z));

  const looks: Look[] = [];
  let [paths, before] = [[{ total: 0, chance: 1 }], 0];
  for (const count of counts) {
    const [step, from] = [Math.sqrt(count - before), paths];
    const crossing = (z: number): number =>
      2 * sum(from.map(({ total, chance }) => chance * normalTail((z * Math.sqrt(count) - total) / step)));
    const z = count < groups ? early : boundaryWith(budget - sum(looks.map(({ chance }) => chance)), crossing);
    looks.push({ groups: count, repeats, z, chance: crossing(z) });
    paths = within(z * Math.sqrt(count), from, step);
    before = count;
  }
  return looks;
}

/** The sums of differences that have crossed no boundary yet, on a grid with Simpson's weights. */
type Paths = { total: number; chance: number }[];

function within(edge: number, from: Paths, step: number): Paths {
  return range(GRID + 1).map((point) => {
    const total = edge * ((2 * point) / GRID - 1);
    const weight = (((point % GRID ? 2 + 2 * (point % 2) : 1) / 3) * 2 * edge) / GRID;
    return {
      total,
      chance: weight * sum(from.map((one) => (one.chance * density((total - one.total) / step)) / step)),
    };
  });
}

function boundaryWith(chance: number, crossing: (z: number) => number): number {
  const ends = [0, 10];
  for (const _ of range(24)) {
    const middle = (at(ends, 0) + at(ends, 1)) / 2;
    ends[crossing(middle) > chance ? 0 : 1] = middle;
  }
  return Math.ceil(1e4 * at(ends, 1)) / 1e4;
}

function density(z: number): number {
  return Math.exp(-(z ** 2) / 2) / Math.sqrt(2 * Math.PI);
}

/** Abramowitz and Stegun, 26.2.17. */
function normalTail(z: number): number {
  if (z < 0) return 1 - normalTail(-z);
  const t = 1 / (1 + 0.2316419 * z);
  return density(z) * t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
}
