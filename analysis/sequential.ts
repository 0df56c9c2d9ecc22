// Repeated confidence intervals (Jennison and Turnbull, 1989): they hold at every look at once, so a comparison may
// stop at any look, and come back for more.

import type { Extent, Finding, Look } from "../core/comparison.js";
import type { Used } from "../core/cost-ratio.js";
import { ratioInterval, roundedRatio, spendingOf } from "../core/cost-ratio.js";
import { at, mean, range } from "../core/lists.js";
import { planLooks } from "./boundaries.js";
import { points } from "./statistics.js";

/** A search for a gain ends once even this many points are ruled out. Published searches gain 2 to 6. */
const SMALLEST_GAIN = 2;
/** Of two runs' disagreement on SWE-bench, about this share is luck within a row. */
const USUAL_LUCK = 0.8;
const UNSEEN_FLIPS = 2;
const MORE_ROWS = [1.25, 1.5, 2, 3, 4, 6, 8, 12, 16, 25, 50, 100];
const MORE_REPEATS = [2, 3, 5, 8, 12, 20];
const MOST_GROUPS_FORESEEN = 100_000;

/** One group's result on the two sides. `luck` is the variance of a score that its repeats show. */
export type Paired = Record<"a" | "b", Used & { score: number; luck?: number }>;

type Boundary = Pick<Look, "z" | "repeats">;

interface Spread {
  centre: number;
  variance: number;
  count: number;
  /** Scores of 0 or 1 move as far up as down. Others may hide rare, large falls behind many small rises. */
  isGraded?: boolean;
}

function spreadOf(pairs: readonly Paired[]): Spread {
  const differences = pairs.map(({ a, b }) => b.score - a.score);
  const centre = mean(differences);
  return {
    centre,
    variance: mean(differences.map((one) => (one - centre) ** 2)),
    count: pairs.length,
    isGraded: differences.some((one) => !Number.isInteger(one)),
  };
}

/**
 * Inverts a self-normalized test, which needs no normal scores. For 0/1 scores it is McNemar's.
 * A gap could also come from rare rows that flip and have not been seen, so their variance is a floor.
 */
function scoreInterval({ centre, variance, count, isGraded }: Spread, { z, repeats }: Boundary): [number, number] {
  if (count <= z ** 2) return [-100, 100];
  const unseen = isGraded ? UNSEEN_FLIPS / repeats / count : 0;
  const [half, size, rare] = [z * Math.sqrt((variance + unseen) / (count - z ** 2)), Math.abs(centre), z ** 2 / count];
  // The gaps g with (size - g)² ≤ rare × min(|g|, |size - g|).
  const nearest =
    size > rare / 4
      ? Math.max(size - rare, size + rare / 2 - Math.sqrt(rare * size + rare ** 2 / 4))
      : size - rare / 2 - Math.sqrt(rare ** 2 / 4 - rare * size);
  const [near, far] = [Math.min(size - half, nearest), Math.min(1, size + Math.max(half, rare))];
  return centre < 0 ? [points(-far), points(Math.min(1, -near))] : [points(Math.max(-1, near)), points(far)];
}

function verdictOf([low, high]: [number, number], margin: number): Finding["verdict"] {
  if (low > 0) return "better";
  if (high < 0) return "worse";
  return low > -margin ? "no worse" : "cannot tell";
}

/** What these groups show of B against A at a look. `margin` is in points. */
export function findingOf(pairs: readonly Paired[], look: Boundary, margin: number): Finding {
  const spread = spreadOf(pairs);
  const ci95_pp = scoreInterval(spread, look);
  return {
    verdict: verdictOf(ci95_pp, margin),
    groups: pairs.length,
    delta_pp: points(spread.centre),
    ci95_pp,
    ...costFinding(pairs, look.z),
  };
}

type CostFinding = Pick<Finding, "cost_verdict" | "cost_ratio" | "cost_ci95" | "cost_unit">;

function costFinding(pairs: readonly Paired[], z: number): CostFinding {
  const spent = spendingOf(pairs);
  if (!spent) return { cost_verdict: "cannot tell", cost_ratio: null, cost_ci95: null, cost_unit: null };
  const { unit: cost_unit, totals } = spent;
  if (!totals[0]) return { cost_verdict: "dearer", cost_ratio: null, cost_ci95: null, cost_unit };
  const cost_ci95 = ratioInterval(spent, z);
  const [low, high] = cost_ci95 ?? [1, 1];
  const cost_verdict = high < 1 ? "cheaper" : low > 1 ? "dearer" : "cannot tell";
  return { cost_verdict, cost_ratio: roundedRatio(totals[1] / totals[0]), cost_ci95, cost_unit };
}

export interface Looking {
  looks: readonly Look[];
  variants: number;
  margin: number;
  /** True where nobody asks for a gain, so that `no worse` is an answer. */
  asksOnlyIfWorse?: boolean;
  /** For each variant that is still `open`, its pairs at this look. */
  pairs(look: Look, open: readonly number[]): Promise<Paired[][]>;
  onLook?(look: Look, courses: readonly Course[]): void;
}

/** One variant's way through the looks. */
export interface Course {
  findings: Finding[];
  pairs: Paired[];
  /** `beaten`: it is clearly below another variant. */
  end?: "settled" | "beaten";
}

export async function lookUntilSettled(looking: Looking): Promise<Course[]> {
  const { margin, asksOnlyIfWorse } = looking;
  const courses = range(looking.variants).map((): Course => ({ findings: [], pairs: [] }));
  for (const look of looking.looks) {
    const open = range(courses.length).filter((variant) => !courses[variant]?.end);
    if (!open.length) break;
    const found = await looking.pairs(look, open);
    for (const [place, pairs] of found.entries()) {
      const [course, finding] = [at(courses, at(open, place)), findingOf(pairs, look, margin)];
      const { verdict, ci95_pp } = finding;
      const isSettled =
        verdict === "no worse" ? asksOnlyIfWorse || ci95_pp[1] < SMALLEST_GAIN : verdict !== "cannot tell";
      const isBelow = (rival: Paired[]): boolean =>
        scoreInterval(spreadOf(pairs.map(({ b }, group) => ({ a: at(rival, group).b, b }))), look)[1] < 0;
      // A check for harm needs each variant's own verdict.
      const isBeaten = !asksOnlyIfWorse && found.some((rival) => rival !== pairs && isBelow(rival));
      Object.assign(course, { pairs, end: isSettled ? "settled" : isBeaten ? "beaten" : undefined }).findings.push(
        finding,
      );
    }
    looking.onLook?.(look, courses);
  }
  return courses;
}

/** The least number of groups, and of repeats, that would give a firmer verdict if the differences went on like this. */
export function whatWouldTell(
  pairs: readonly Paired[],
  { made, variants, margin }: { made: readonly Look[]; variants: number; margin: number },
): Partial<Extent> {
  const [{ centre, variance, count, isGraded }, { repeats }] = [spreadOf(pairs), at(made, -1)];
  const measured = mean(pairs.map(({ a, b }) => (a.luck ?? 0) + (b.luck ?? 0)));
  const luck = Math.min(variance, repeats > 1 ? measured : USUAL_LUCK * variance);
  const now = findingOf(pairs, at(made, -1), margin).verdict;
  const tells = (extent: Extent): boolean => {
    const last = planLooks(made, extent, variants).at(-1);
    const spread = {
      centre,
      variance: variance - luck * (1 - repeats / extent.repeats),
      count: extent.groups,
      isGraded: isGraded || extent.repeats > 1,
    };
    return last !== undefined && ![now, "cannot tell"].includes(verdictOf(scoreInterval(spread, last), margin));
  };
  return {
    groups: MORE_ROWS.map((factor) => Math.ceil(factor * count)).find(
      (groups) => groups <= MOST_GROUPS_FORESEEN && tells({ groups, repeats }),
    ),
    repeats: MORE_REPEATS.find((more) => more > repeats && luck > 0 && tells({ groups: count, repeats: more })),
  };
}

/** The look at which a true gap with this variance is likely to show. */
export function lookThatWouldTell(looks: readonly Look[], centre: number, variance: number): Look | undefined {
  return looks.find((look) => scoreInterval({ centre, variance, count: look.groups }, look)[0] > 0) ?? looks.at(-1);
}
