// Which whole text leads. Only scores count here, and nothing that reflection has said.

import { groupBy, sortedBy, sum } from "../../core/lists.js";
import type { Draft, Stem, Trial } from "./drafts.js";
import { weightOf } from "./effects.js";
import { Coefficient, Regression } from "./regression.js";

/** Beliefs before any rollout, in logits, as a mean and a spread. A first rewrite has the most to gain. */
const PRIORS = {
  firstRewrite: [0.2, 0.5],
  rewrite: [0.05, 0.35],
  edits: [0.1, 0.3],
  ownRow: [0.7, 1],
  row: [0, 2],
} as const;

/** A stem, either bare or with whichever edits it had. */
export interface Standing {
  stem: Stem;
  isEdited: boolean;
  /** Its lead over the texts that the search started from, and the doubt about its last step. */
  mean: number;
  error: number;
}

/** Every stem's two standings, the best first. */
export function standingsOf(stems: readonly Stem[], trials: readonly Trial[]): Standing[] {
  const belief = (name: keyof typeof PRIORS): Coefficient => new Coefficient(PRIORS[name][0], PRIORS[name][1]);
  const steps = new Map<Stem, Record<"bare" | "edited", Coefficient[]>>();
  const stepsTo = ({ stem, edits }: Draft): Coefficient[] => steps.get(stem)?.[edits.length ? "edited" : "bare"] ?? [];
  for (const stem of stems) {
    const { parent } = stem;
    const bare = parent ? [...stepsTo(parent), belief(parent.stem.parent ? "rewrite" : "firstRewrite")] : [];
    steps.set(stem, { bare, edited: [...bare, belief("edits")] });
  }

  const scores = new Regression("logit", weightOf(trials));
  const [level, ownRow] = [new Coefficient(0, 3), belief("ownRow")];
  for (const same of groupBy(trials, ({ rollout }) => rollout.row)) {
    const row = belief("row");
    for (const trial of same) {
      const terms = [level, ...stepsTo(trial), ...(trial.isOwnRow ? [ownRow] : [])];
      scores.observe(trial.rollout.score, row, new Map(terms.map((term) => [term, 1])));
    }
  }
  scores.fit();

  const standings = [...steps].flatMap(([stem, { bare, edited }]) =>
    [bare, edited].map((path) => ({
      stem,
      isEdited: path === edited,
      mean: sum(path.map(({ mean }) => mean)),
      error: Math.sqrt(path.at(-1)?.variance ?? 0),
    })),
  );
  return sortedBy(standings, ({ mean }) => mean);
}
