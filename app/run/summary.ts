import { type PairedGain, pairedGain } from "../../analysis/statistics.js";
import type { Usage } from "../../core/chat.js";
import { classWarnings } from "../../core/classes.js";
import { mean, unique } from "../../core/lists.js";
import { outcomeWarnings } from "../../core/outcomes.js";
import type { OfficialSummary } from "../../core/outputs.js";
import { type Rollout, scoresOf, usageOfAll } from "../../core/rollout.js";

/** What `run` prints, and keeps as `summary.json`. It covers the rows that were asked for. */
export interface RunSummary extends OfficialSummary {
  rows: number;
  excluded: string[];
  /** Null when nothing was graded. */
  mean: number | null;
  /** The mean of each numeric detail, such as F1, over the rows that have it. */
  means: Record<string, number>;
  outcomes: Record<string, number>;
  /** Ways of ending, other than an answer, that many rows share. */
  cautions?: string[];
  usage: Usage;
  /** The candidate against the baseline texts, row by row. */
  paired?: PairedGain & { baseline_mean: number };
  simulated: boolean;
}

function meansOfDetails(rollouts: readonly Rollout[]): Record<string, number> {
  const names = unique(rollouts.flatMap(({ details }) => Object.keys(details))).sort();
  const entries = names.flatMap((name) => {
    const values = rollouts.map(({ details }) => details[name]).filter((value) => typeof value === "number");
    return values.length ? [[name, mean(values)]] : [];
  });
  return Object.fromEntries(entries);
}

export function describeRollouts(rollouts: readonly Rollout[]): Omit<RunSummary, "excluded" | "simulated"> {
  const outcomes = rollouts.map(({ outcome }) => outcome).sort();
  const graded = rollouts.length > 0 && rollouts.every(({ details }) => details.graded !== false);
  return {
    rows: rollouts.length,
    mean: graded ? mean(scoresOf(rollouts)) : null,
    means: meansOfDetails(rollouts),
    outcomes: Object.fromEntries(unique(outcomes).map((name) => [name, outcomes.filter((one) => one === name).length])),
    cautions: [...classWarnings(rollouts, "The agent"), ...outcomeWarnings(rollouts, "rollouts")],
    usage: usageOfAll(rollouts),
  };
}

export function compare(baseline: readonly Rollout[], candidate: readonly Rollout[]): RunSummary["paired"] {
  const [before, after] = [scoresOf(baseline), scoresOf(candidate)];
  return { baseline_mean: mean(before), ...pairedGain([{ before, after }]) };
}
