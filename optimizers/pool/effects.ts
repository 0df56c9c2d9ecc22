// One model of a stem's rollouts: a difficulty for each row, and an effect for each lesson and each of its wordings.
// Reflection's opinions are its priors. So it only chooses what to try, and none of its figures is reported.

import { tokensOf } from "../../core/chat.js";
import { groupBy, mean, sum } from "../../core/lists.js";
import { sigmoid } from "../../core/numbers.js";
import type { Rollout } from "../../core/rollout.js";
import type { Edit } from "../shared/edits.js";
import type { Trial } from "./drafts.js";
import type { Estimate } from "./measures.js";
import { Coefficient, Regression } from "./regression.js";
import type { Lesson } from "./testimony.js";

/** What a wording is expected to do on a new row: to the logit of its score, and to the log of its cost. */
export interface Effect {
  wording: Edit;
  lesson: Lesson;
  score: Estimate;
  cost: Estimate;
}

export interface Fit {
  effects: Effect[];
  /** A row's chance under some edits. */
  chance(row: string, edits: readonly Edit[]): number;
  /** The points of mean score that one logit is worth. */
  pointsPerLogit: number;
}

/** Beliefs before any rollout, in logits. Most of what a lesson does, it does on rows like those that suggested it. */
const PRIORS = {
  row: 2.2,
  /** What any sentence costs, and what one that cures nothing costs besides. */
  everywhere: { length: -0.015, unsound: -0.02, spread: 0.1 },
  onSupport: { mean: 1.5, usual: 0.7, lesson: 0.5, wording: 1.6 },
  /** The user had a reason for each sentence. */
  dropping: -0.08,
  blame: -0.2,
  /** The rows that a lesson helps, for each that calls for it. */
  reach: 4,
  /** Each row that called for it stands for this many of them, and some always stay unfound. */
  found: 2,
  unfound: 0.2,
};
/** The same in log cost. */
const COST_PRIORS = { row: 1, noise: 0.6, length: 0.003, saving: -0.8, lesson: 0.15, wording: 0.01 };
const MOST_WEIGHT = 8;

export function costOf({ usage }: Rollout): number | null {
  return usage.cost || tokensOf(usage);
}

export function fitEffects(lessons: readonly Lesson[], trials: readonly Trial[], aim: "score" | "cost"): Fit {
  const rowCount = new Set(trials.map(({ rollout }) => rollout.row)).size;
  // What a cure is worth on this task is learned too. Else a wrong guess of it would be set against single lessons.
  const usual = new Coefficient(PRIORS.onSupport.mean, PRIORS.onSupport.usual);
  const terms = new Map(lessons.flatMap((lesson) => termsFor(lesson, rowCount, usual, aim)));
  /** Visits each coefficient that bears on a row under some edits, with its weight. It runs very often, so builds no list. */
  const eachTerm = (row: string, edits: readonly Edit[], visit: (term: Coefficient, x: number) => void): void => {
    for (const edit of edits) {
      const own = terms.get(edit);
      if (!own) continue;
      const share = own.lesson.support.get(row) ?? own.elsewhere;
      for (const term of own.general) visit(term, 1);
      for (const [term, x] of own.local) visit(term, x * share);
    }
  };

  const scores = new Regression("logit", weightOf(trials));
  const costs = new Regression("identity", 1 / COST_PRIORS.noise ** 2);
  const [level, costLevel] = [new Coefficient(0, 3), new Coefficient(0, 30)];
  const rows = new Map<string, Coefficient>();
  const meanLogCost = mean(trials.map(({ rollout }) => Math.log(costOf(rollout) || 1)));
  for (const same of groupBy(trials, ({ rollout }) => rollout.row)) {
    const [difficulty, size] = [new Coefficient(0, PRIORS.row), new Coefficient(0, COST_PRIORS.row)];
    for (const { rollout, edits } of same) {
      rows.set(rollout.row, difficulty);
      const weights = new Map([[level, 1]]);
      eachTerm(rollout.row, edits, (term, x) => weights.set(term, x + (weights.get(term) ?? 0)));
      scores.observe(rollout.score, difficulty, weights);
      const cost = aim === "cost" && costOf(rollout);
      if (!cost) continue;
      const savings = [costLevel, ...edits.flatMap((edit) => terms.get(edit)?.cost ?? [])];
      costs.observe(Math.log(cost) - meanLogCost, size, new Map(savings.map((term) => [term, 1])));
    }
  }
  scores.fit();
  costs.fit();

  const chance = (row: string, edits: readonly Edit[]): number => {
    let logit = level.mean + (rows.get(row)?.mean ?? 0);
    eachTerm(row, edits, ({ mean }, x) => {
      logit += mean * x;
    });
    return sigmoid(logit);
  };
  return {
    effects: [...terms].map(([wording, { lesson, reach, general, local, cost }]) => ({
      wording,
      lesson,
      score: total([...general.map((one) => [one, 1] as const), ...local.map(([one, x]) => [one, x * reach] as const)]),
      cost: total(cost.map((one) => [one, 1] as const)),
    })),
    chance,
    pointsPerLogit: 100 * mean(trials.map(({ rollout, edits }) => chance(rollout.row, edits)).map((p) => p * (1 - p))),
  };
}

interface Terms {
  lesson: Lesson;
  /** The share of all rows that it bears on, and of those that did not call for it. */
  reach: number;
  elsewhere: number;
  /** Effects on the score of every row, on that of the rows within its reach, and on the cost. */
  general: Coefficient[];
  local: [Coefficient, number][];
  cost: Coefficient[];
}

/** The coefficients of each wording. What reflection has said sets their priors, and the rollouts then move them. */
function termsFor(lesson: Lesson, rowCount: number, usual: Coefficient, aim: "score" | "cost"): [Edit, Terms][] {
  const { everywhere, onSupport } = PRIORS;
  const { wordings, demand, sound, cures, blame } = lesson;
  const known = sum([...lesson.support.values()]) / Math.max(rowCount, 1);
  const expected = Math.min(1, PRIORS.reach * demand);
  // The more of its rows have called for it, the fewer are left among the others.
  const elsewhere = Math.max(PRIORS.unfound * expected, expected - PRIORS.found * known);
  const reach = known + (1 - known) * elsewhere;
  const harm = everywhere.length + everywhere.unsound * (1 - sound) + PRIORS.blame * blame;
  const general = new Coefficient(harm, everywhere.spread);
  const local = new Coefficient(0, onSupport.lesson);
  const cost = new Coefficient(COST_PRIORS.length, COST_PRIORS.lesson * Math.sqrt(sound * reach));
  return wordings.map((wording) => {
    const cure = cures.get(wording) ?? 0;
    const terms: Terms = {
      lesson,
      reach,
      elsewhere,
      general: wording.drops ? [general, new Coefficient(PRIORS.dropping, everywhere.spread)] : [general],
      // A saving is not suggested for the score's sake.
      local:
        aim === "score"
          ? [
              [usual, cure],
              [local, 1],
              [new Coefficient(0, onSupport.wording), 1],
            ]
          : [],
      cost: aim === "cost" ? [cost, new Coefficient(COST_PRIORS.saving * cure * reach, COST_PRIORS.wording)] : [],
    };
    return [wording, terms];
  });
}

function total(terms: readonly (readonly [Coefficient, number])[]): Estimate {
  return {
    mean: sum(terms.map(([{ mean }, x]) => mean * x)),
    error: Math.sqrt(sum(terms.map(([{ variance }, x]) => variance * x * x))),
  };
}

/** A graded score tells more than a coin does, by as much as a row's repeats vary less. */
export function weightOf(trials: readonly Trial[]): number {
  const repeated = groupBy(trials, ({ rollout }) => rollout.row).filter((same) => same.length > 1);
  const rows = repeated.map((same) => same.map(({ rollout }) => rollout.score));
  const coin = sum(rows.map((scores) => scores.length * mean(scores) * (1 - mean(scores))));
  const seen = sum(rows.map((scores) => sum(scores.map((score) => (score - mean(scores)) ** 2))));
  return Math.min(MOST_WEIGHT, (coin + 0.5) / (seen + 0.5));
}
