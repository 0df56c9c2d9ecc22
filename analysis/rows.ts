import { at, maxBy, mean } from "../core/lists.js";
import type { Rollout } from "../core/rollout.js";
import { scoresOf } from "../core/rollout.js";
import { trialsByRow } from "../core/trials.js";

/** One side's result on a test row. `rollout` is null when the job kept no journal. */
export interface Side {
  score: number;
  rollout: string | null;
}

export interface TestRow {
  row: string;
  baseline: Side;
  deployed: Side;
}

/** The rows that both sides have run. Of a row's repeats, each side shows the one that best explains the change. */
export function pairedRows(before: readonly Rollout[], after: readonly Rollout[]): TestRow[] {
  const rivals = new Map(trialsByRow(after).map((trials) => [at(trials, 0).row, trials]));
  return trialsByRow(before).flatMap((own) => {
    const { row } = at(own, 0);
    const theirs = rivals.get(row);
    if (!theirs) return [];
    const rise = Math.sign(mean(scoresOf(theirs)) - mean(scoresOf(own)));
    const side = (trials: Rollout[], lean: number): Side => ({
      score: mean(scoresOf(trials)),
      rollout: maxBy(trials, ({ score }) => lean * score).key,
    });
    return { row, baseline: side(own, -rise), deployed: side(theirs, rise) };
  });
}
