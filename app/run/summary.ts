import { type PairedGain, pairedGain } from "../../analysis/statistics.js";
import type { Usage } from "../../core/chat.js";
import { type CheckRates, checkRates } from "../../core/checks.js";
import { classWarnings } from "../../core/classes.js";
import { groupNumbers } from "../../core/gate.js";
import { mean, unique } from "../../core/lists.js";
import { outcomeWarnings } from "../../core/outcomes.js";
import type { OfficialSummary } from "../../core/outputs.js";
import { type Rollout, usageOfAll } from "../../core/rollout.js";
import type { Task } from "../../core/task.js";
import { byGroup, tally } from "../../core/trials.js";

/** What `run` prints, and keeps as `summary.json`. It covers the rows that were asked for. */
export interface RunSummary extends OfficialSummary {
  rows: number;
  excluded: string[];
  /** Null when nothing was graded. */
  mean: number | null;
  /** The mean of each numeric detail, such as F1, over the rows that have it. */
  means: Record<string, number>;
  checks?: CheckRates;
  outcomes: Record<string, number>;
  /** With repeats, the rows whose score differed between them. */
  flaky?: string[];
  /** Ways of ending, other than an answer, that many rows share. */
  cautions?: string[];
  usage: Usage;
  /** The candidate against the baseline texts, row by row. */
  paired?: PairedGain & { baseline_mean: number; groups: number };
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

export function describeRollouts(task: Task, rollouts: readonly Rollout[]): Omit<RunSummary, "excluded" | "simulated"> {
  const outcomes = rollouts.map(({ outcome }) => outcome).sort();
  const graded = rollouts.length > 0 && rollouts.every(({ details }) => details.graded !== false);
  const { rows, flaky } = tally(rollouts);
  return {
    rows: rows.length,
    mean: graded ? mean(groupScores(task, rollouts)) : null,
    ...(rollouts.length > rows.length && { flaky }),
    means: meansOfDetails(rollouts),
    checks: checkRates(rollouts),
    outcomes: Object.fromEntries(unique(outcomes).map((name) => [name, outcomes.filter((one) => one === name).length])),
    cautions: [...classWarnings(rollouts, "The agent"), ...outcomeWarnings(rollouts, "rollouts")],
    usage: usageOfAll(rollouts),
  };
}

function groupScores(task: Task, rollouts: readonly Rollout[]): number[] {
  const { rows, scores } = tally(rollouts);
  return byGroup(scores, groupNumbers(task, rows));
}

export function compare(task: Task, baseline: readonly Rollout[], candidate: readonly Rollout[]): RunSummary["paired"] {
  const [before, after] = [groupScores(task, baseline), groupScores(task, candidate)];
  return { baseline_mean: mean(before), groups: before.length, ...pairedGain([{ before, after }]) };
}
