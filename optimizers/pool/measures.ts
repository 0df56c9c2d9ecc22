// The figures that the search reports. They come from scores alone.

import type { MeasuredGain } from "../../core/job.js";
import { groupBy, mean, sum } from "../../core/lists.js";
import type { Rollout } from "../../core/rollout.js";
import { pairsOf, rounded } from "../shared/evidence.js";

/** A few equal scores are no certainty, so one more is imagined at this distance from them. */
const IMAGINED = 0.7;

export interface Estimate {
  mean: number;
  error: number;
}

export function meanOf(values: readonly number[]): Estimate {
  const [centre, count] = [mean(values), Math.max(1, values.length)];
  const squares = sum(values.map((value) => (value - centre) ** 2));
  return { mean: centre, error: Math.sqrt(squares + IMAGINED ** 2) / count };
}

/** The mean difference between two runs of one list of rows. A row that ran several times counts once. */
export function gainOver(baseline: readonly Rollout[], rollouts: readonly Rollout[]): MeasuredGain {
  const rows = groupBy(pairsOf(rollouts, baseline), ([{ row }]) => row);
  const gain = meanOf(rows.map((pairs) => mean(pairs.map(([ours, theirs]) => ours.score - theirs.score))));
  return { gain_pp: rounded(100 * gain.mean), error_pp: rounded(100 * gain.error), rows: rows.length };
}

/** How far one sample lies above another. The less they can tell, the more it is drawn towards 0 ± `spread`. */
export function contrast(some: readonly number[], others: readonly number[], spread: number): Estimate {
  if (!some.length || !others.length) return { mean: 0, error: spread };
  const [a, b] = [meanOf(some), meanOf(others)];
  const weight = spread ** 2 / (spread ** 2 + a.error ** 2 + b.error ** 2);
  return { mean: weight * (a.mean - b.mean), error: spread * Math.sqrt(1 - weight) };
}
