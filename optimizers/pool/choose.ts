// Which edits to try together, on which rows, and which to keep.

import { type Candidate, textOf } from "../../core/candidate.js";
import type { Example, Lab } from "../../core/lab.js";
import { maxBy, range, sortedBy, sum, unique } from "../../core/lists.js";
import { normal, type Random } from "../../core/random.js";
import type { Edit } from "../shared/edits.js";
import { applyEdits, collide } from "../shared/edits.js";
import type { Trial } from "./drafts.js";
import type { Effect, Fit } from "./effects.js";
import type { Estimate } from "./measures.js";

const LEFT_OUT = 0.15;
/** A new row's value, how much more a row with a stake is worth, and how fast repeats lose their worth. */
const ROW = { unseen: 0.25, retest: 4, wear: 0.3 };
/** The log cost that one margin's worth of score is given up for. */
const COST_OF_MARGIN = 0.5;

/** What an effect is worth under the objective. `believe` gives a value for each of its estimates. */
export function worthOf(
  { objective }: Lab,
  fit: Fit,
  { score, cost }: Effect,
  believe = ({ mean }: Estimate): number => mean,
): number {
  if (objective.kind === "score") return believe(score);
  return -believe(cost) + (COST_OF_MARGIN * fit.pointsPerLogit * believe(score)) / Math.max(objective.margin, 1);
}

/** The edits that are worth making, one wording for each lesson. With `random`, a draw from the posterior decides. */
export function chooseEdits(lab: Lab, base: Candidate, fit: Fit, most: number, random?: Random): Edit[] {
  const noise = (): number => (random ? normal(random) : 0);
  const lessons = unique(fit.effects.map(({ lesson }) => lesson)).flatMap((lesson) => {
    const effects = fit.effects.filter((effect) => effect.lesson === lesson);
    // Even a good lesson must sometimes be missing, or its effect could not be told from the rows' ease.
    if (random && random.next() < LEFT_OUT) return [];
    const shift = 0.7 * noise();
    const drawn = effects.map((effect) => ({
      effect,
      worth: worthOf(lab, fit, effect, ({ mean, error }) => mean + error * (shift + 0.7 * noise())),
    }));
    return maxBy(drawn, ({ worth }) => worth);
  });
  const lossOf = ({ score }: Effect): number => -score.mean * fit.pointsPerLogit;
  // A saving that may cost score comes after all that do not, and only if even a worse loss is within the margin.
  const riskOf = (effect: Effect): number => {
    const doubt = effect.score.error * fit.pointsPerLogit;
    return !random && lab.objective.kind === "cost" && lossOf(effect) > doubt / 2 ? lossOf(effect) + doubt : 0;
  };
  const worthy = sortedBy(
    lessons.filter(({ worth }) => worth > 0),
    ({ worth }) => worth,
  ).map(({ effect }) => effect);
  const chosen: Edit[] = [];
  let room = lab.objective.kind === "cost" ? lab.objective.margin : 0;
  for (const effect of sortedBy(worthy, (one) => Number(!riskOf(one)))) {
    if (chosen.length >= most || riskOf(effect) > room || !fits(lab, base, chosen, effect.wording)) continue;
    chosen.push(effect.wording);
    room -= riskOf(effect);
  }
  // The best supported come first, whatever the draw.
  const demands = new Map(fit.effects.map(({ wording, lesson }) => [wording, lesson.demand]));
  return sortedBy(
    [...demands.keys()].filter((wording) => chosen.includes(wording)),
    (wording) => demands.get(wording) ?? 0,
  );
}

/** Whether a text can take one more edit, and stay within its limits. */
export function fits(lab: Lab, base: Candidate, chosen: readonly Edit[], next: Edit): boolean {
  if (chosen.some((edit) => collide(edit, next))) return false;
  const { component } = next;
  const text = applyEdits(base, [...chosen.filter((edit) => edit.component === component), next])[component] ?? "";
  const { maxLength, fault } = lab.describe(component);
  return text.trim() !== "" && text !== textOf(base, component) && text.length <= maxLength && !fault(text);
}

/** New rows bring new demands. A known row tells most if it could go either way, and if it suggested an edit that is in play. */
export function chooseRows(
  rows: readonly Example[],
  trials: readonly Trial[],
  fit: Fit,
  subsets: readonly (readonly Edit[])[],
  count: number,
): Example[] {
  const runs = new Map<string, number>();
  for (const { rollout } of trials) runs.set(rollout.row, (runs.get(rollout.row) ?? 0) + 1);
  const inPlay = fit.effects.filter(({ wording }) => subsets.some((subset) => subset.includes(wording)));
  const offers = rows.flatMap((row) => {
    const ran = runs.get(row.id) ?? 0;
    const doubt = Math.max(
      ...subsets.map((subset) => fit.chance(row.id, subset)).map((chance) => chance * (1 - chance)),
    );
    const stake = Math.min(1, sum(inPlay.map(({ lesson }) => lesson.support.get(row.id) ?? 0)));
    const again = (times: number): number =>
      (doubt * (1 + ROW.retest * stake)) / (1 + ROW.wear * times + 2 * (times - ran));
    return range(Math.ceil(count / rows.length) + 1).map((repeat) => ({
      row,
      value: ran + repeat ? again(ran + repeat) : ROW.unseen,
    }));
  });
  return sortedBy(offers, ({ value }) => value)
    .slice(0, count)
    .map(({ row }) => row);
}

/** Deals the rows evenly. Each goes where the edits that it suggested have been tried on it least. */
export function dealRows(
  rows: readonly Example[],
  trials: readonly Trial[],
  fit: Fit,
  subsets: readonly (readonly Edit[])[],
): Example[][] {
  const hands = subsets.map((edits) => ({ edits, rows: [] as Example[] }));
  const lessons = new Map(fit.effects.map(({ wording, lesson }) => [wording, lesson]));
  for (const row of rows) {
    const own = trials.filter(({ rollout }) => rollout.row === row.id);
    const news = (edit: Edit): number =>
      (lessons.get(edit)?.support.get(row.id) ?? 0) / (1 + 2 * own.filter(({ edits }) => edits.includes(edit)).length);
    const open = hands.filter((hand) => hand.rows.length < Math.ceil(rows.length / hands.length));
    maxBy(
      open,
      (hand) => sum(hand.edits.map(news)) - Number(hand.rows.includes(row)) - hand.rows.length / 1000,
    ).rows.push(row);
  }
  return hands.map((hand) => hand.rows);
}
