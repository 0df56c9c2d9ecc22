import type { Candidate } from "../../../core/candidate.js";
import { at, mean, range } from "../../../core/lists.js";
import type { Random } from "../../../core/random.js";

export interface Member {
  candidate: Candidate;
  parents: Member[];
  /** One per validation row. */
  scores: number[];
  /** The group of components whose turn is next. */
  pointer: number;
}

export function meanOf(member: Member): number {
  return mean(member.scores);
}

/** Per validation row, the members that reach its best score. */
export function frontsOf(pool: readonly Member[]): Member[][] {
  return range(at(pool, 0).scores.length).map((row) => {
    const best = Math.max(...pool.map((member) => at(member.scores, row)));
    return pool.filter((member) => member.scores[row] === best);
  });
}

/** The members left after removing, weakest first, each one whose fronts all hold another. */
export function survivorsOf(fronts: readonly Member[][]): Member[] {
  const left = new Set(fronts.flat());
  for (const member of [...left].sort((a, b) => meanOf(a) - meanOf(b))) {
    const covered = (front: Member[]): boolean => front.some((other) => other !== member && left.has(other));
    if (fronts.filter((front) => front.includes(member)).every(covered)) left.delete(member);
  }
  return [...left];
}

/** Draws a survivor, in proportion to the number of fronts that it is in. */
export function drawParent(pool: readonly Member[], random: Random): Member {
  const fronts = frontsOf(pool);
  if (!fronts.length) return at(pool, 0);
  return random.weighted(survivorsOf(fronts), (member) => fronts.filter((front) => front.includes(member)).length);
}
