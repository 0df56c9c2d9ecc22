import { type Landscape, SUITES, type Suite } from "./suites.js";

/** A simulated task with the shape of real SWE-bench runs. Shares and chances lie in [0, 1], and effects are in logits. */
export interface RealShape {
  /** Each lesson helps this share of the rows a little. All of them together are worth `headroom`. */
  lessons: number;
  reach: number;
  headroom: number;
  /** How often a failure shows a lesson that it lacked, or advice that misled it. Otherwise it shows a decoy. */
  clarity: number;
  /** How often a wording of a lesson works. */
  insight: number;
  /** Decoy k shows in proportion to 1 / k^skew. The `recurring` commonest lead to bad advice, and so do some others. */
  decoys: number;
  skew: number;
  recurring: number;
  recurringHarm: number;
  harmful: number;
  harm: number;
  /** What each line costs by its length alone. */
  dilution: number;
  /** As with a small real model: the share of pairs of lessons that undo each other, the share of a lesson's worth
   * that each further line takes, and the share of lessons that the agent ignores in any words. */
  tangle?: { clashing: number; crowding: number; unheeded: number };
  /** The words that a topic can be put in, and how many of them one wording has. */
  vocabulary: number;
  wording: number;
  /** Habits that waste `savable` of the tokens in all, and shortcuts that each save more but cost score. */
  waste?: { habits: number; savable: number; shortcuts: number; shortcutSaving: number; shortcutHarm: number };
}

const DEVELOPMENT: RealShape = {
  lessons: 10,
  reach: 0.25,
  headroom: 0.18,
  clarity: 0.6,
  insight: 0.85,
  decoys: 60,
  skew: 0.5,
  recurring: 2,
  recurringHarm: 0.3,
  harmful: 0.3,
  harm: 0.1,
  dilution: 0.008,
  vocabulary: 5,
  wording: 3,
};

const FRESH: RealShape = {
  lessons: 11,
  reach: 0.24,
  headroom: 0.18,
  clarity: 0.55,
  insight: 0.8,
  decoys: 70,
  skew: 0.55,
  recurring: 3,
  recurringHarm: 0.25,
  harmful: 0.35,
  harm: 0.08,
  dilution: 0.01,
  vocabulary: 6,
  wording: 4,
};

function shaped(suite: Suite, real: RealShape): Landscape {
  return { ...SUITES[suite].broad, real };
}

/** The search is tuned on `development` alone. `fresh` is for reporting: once anything is tuned on it, replace it. */
export const REAL_SUITES = {
  development: {
    real: shaped("development", DEVELOPMENT),
    misleading: shaped("development", { ...DEVELOPMENT, recurring: 4, skew: 0.8, clarity: 0.5 }),
    tangled: shaped("development", {
      ...DEVELOPMENT,
      headroom: 0.3,
      tangle: { clashing: 0.06, crowding: 0.03, unheeded: 0.25 },
    }),
    wasteful: shaped("development", {
      ...DEVELOPMENT,
      waste: { habits: 5, savable: 0.38, shortcuts: 2, shortcutSaving: 0.15, shortcutHarm: 0.35 },
    }),
  },
  fresh: {
    real: shaped("fresh", FRESH),
    misleading: shaped("fresh", { ...FRESH, lessons: 9, reach: 0.3, recurring: 5, skew: 0.75, clarity: 0.5 }),
    tangled: shaped("fresh", { ...FRESH, headroom: 0.32, tangle: { clashing: 0.05, crowding: 0.04, unheeded: 0.3 } }),
    wasteful: shaped("fresh", {
      ...FRESH,
      waste: { habits: 6, savable: 0.38, shortcuts: 2, shortcutSaving: 0.12, shortcutHarm: 0.3 },
    }),
  },
} satisfies Record<Suite, Record<string, Landscape>>;
