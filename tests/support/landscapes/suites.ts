import type { RealShape } from "./real-suites.js";

/** The rules of one simulated task. Shares and chances lie in [0, 1]. */
export interface Landscape {
  /** How many lessons can be learned. Lesson k is needed in proportion to 1 / k^skew. */
  lessons: number;
  skew: number;
  /** The shares of rows that need a lesson, and that need none. No text helps the rest. */
  teachable: number;
  easy: number;
  chance: { easy: number; untaught: number; taught: number; hopeless: number };
  /** The shares of outcomes that the row alone decides, and the row with the text. The rest vary by request. */
  steady: number;
  chaotic: number;
  /** How often a failure shows its real cause, and not a decoy. */
  clarity: number;
  /** How many causes one reflection takes up. */
  attention: number;
  /** How often a note on a real cause teaches its lesson. */
  insight: number;
  /** How often a note that teaches nothing does harm, and the mean share of all successes that it then costs. */
  harmful: number;
  harm: number;
  /** How often the reflector writes a note that fixes only the row that it saw. */
  memorizing: number;
  /** Per note and rewrite, how often it is lost, and how often it is put in other words. */
  forgetting: number;
  rewording: number;
  /** The share of successes that each note costs, by its length alone. */
  dilution: number;
  /** With several stages, a lesson works only in the stage that needs it. A trace blames that one this often. */
  stages: number;
  blame: number;
  /** If set, a score is the row's chance plus noise of this width, in place of 0 or 1. */
  partialCredit?: number;
  /** The best team, and the score that each wrong choice of topology, size or format costs. */
  teams?: { best: string; gap: number };
  /** If set, these rules replace all of the above except the reflector's habits. */
  real?: RealShape;
}

export const SPLITS = { train: 150, validation: 50, test: 100 };

const DEVELOPMENT: Landscape = {
  lessons: 4,
  skew: 0.5,
  teachable: 0.5,
  easy: 0.3,
  steady: 0.5,
  chaotic: 0.2,
  chance: { easy: 0.92, untaught: 0.1, taught: 0.88, hopeless: 0.04 },
  clarity: 0.8,
  attention: 2,
  insight: 0.6,
  harmful: 0.3,
  harm: 0.06,
  memorizing: 0.1,
  forgetting: 0.04,
  rewording: 0.1,
  dilution: 0.002,
  stages: 1,
  blame: 1,
};

const FRESH: Landscape = {
  lessons: 5,
  skew: 0.8,
  teachable: 0.45,
  easy: 0.38,
  steady: 0.4,
  chaotic: 0.3,
  chance: { easy: 0.9, untaught: 0.14, taught: 0.85, hopeless: 0.06 },
  clarity: 0.75,
  attention: 2,
  insight: 0.5,
  harmful: 0.35,
  harm: 0.05,
  memorizing: 0.15,
  forgetting: 0.05,
  rewording: 0.2,
  dilution: 0.003,
  stages: 1,
  blame: 1,
};

const FLAT = { teachable: 0, harmful: 0, memorizing: 0, dilution: 0 };

/** The search is tuned on `development` alone. `fresh` is for reporting: once anything is tuned on it, replace it. */
export const SUITES = {
  development: {
    broad: DEVELOPMENT,
    narrow: { ...DEVELOPMENT, lessons: 30, skew: 0.3, teachable: 0.6, easy: 0.25 },
    noisy: {
      ...DEVELOPMENT,
      lessons: 6,
      steady: 0.2,
      clarity: 0.5,
      insight: 0.5,
      harmful: 0.5,
      chance: { easy: 0.78, untaught: 0.25, taught: 0.75, hopeless: 0.2 },
    },
    flat: { ...DEVELOPMENT, ...FLAT, easy: 0.5, chance: { easy: 0.8, untaught: 0, taught: 0, hopeless: 0.2 } },
    stages: { ...DEVELOPMENT, lessons: 8, stages: 4, blame: 0.7 },
    graded: {
      ...DEVELOPMENT,
      lessons: 6,
      partialCredit: 0.3,
      harm: 0.03,
      chance: { easy: 0.75, untaught: 0.45, taught: 0.72, hopeless: 0.4 },
    },
  },
  fresh: {
    broad: FRESH,
    narrow: { ...FRESH, lessons: 40, skew: 0.5, teachable: 0.55, easy: 0.3, attention: 3 },
    noisy: {
      ...FRESH,
      lessons: 5,
      teachable: 0.55,
      easy: 0.3,
      steady: 0.15,
      clarity: 0.45,
      harmful: 0.55,
      harm: 0.07,
      chance: { easy: 0.8, untaught: 0.28, taught: 0.76, hopeless: 0.15 },
    },
    flat: { ...FRESH, ...FLAT, easy: 0.6, chance: { easy: 0.72, untaught: 0, taught: 0, hopeless: 0.25 } },
    stages: { ...FRESH, lessons: 9, stages: 3, blame: 0.6 },
    graded: {
      ...FRESH,
      lessons: 8,
      partialCredit: 0.4,
      harm: 0.03,
      chance: { easy: 0.7, untaught: 0.35, taught: 0.68, hopeless: 0.45 },
    },
  },
} satisfies Record<string, Record<string, Landscape>>;

export type Suite = keyof typeof SUITES;

/** Each seed draws its own rows and notes, and the suites share none. */
export const FIRST_SEED: Record<Suite, number> = { development: 0, fresh: 11_000 };

const BEST_TEAMS: Record<Suite, string[]> = {
  development: ["single", "independent/8/freeform", "sequential/2/semi_structured", "centralized/4/structured_soft"],
  fresh: ["single", "decentralized/4/semi_structured", "centralized/8/freeform", "sequential/4/structured_soft"],
};

/** Landscapes on which the team matters too, by the name of the best one. */
export function teamLandscapes(suite: Suite, gap: number): Record<string, Landscape> {
  const chance = { easy: 0.7, untaught: 0.25, taught: 0.65, hopeless: 0.2 };
  return Object.fromEntries(
    BEST_TEAMS[suite].map((best) => [best, { ...SUITES[suite].broad, chance, teams: { best, gap } }]),
  );
}
