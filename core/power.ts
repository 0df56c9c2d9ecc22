import { plural } from "./numbers.js";

/** Exact McNemar reaches p < 0.05 only when at least six rows flip, all one way. */
export const FLIPS_NEEDED = 6;
/** The share of rows on which two runs of like strength disagree, in the SWE-bench leaderboard's mini-swe-agent runs. */
export const TYPICAL_DISAGREEMENT = 0.2;
/** The normal quantiles for a two-sided 5% test, and for 80% power. */
const [SIGNIFICANT, LIKELY] = [1.96, 0.84];

/** The smallest gain, in points, that this many paired 0/1 rows can show. Null when no gain could be shown. */
export function smallestGain(rows: number): number | null {
  return rows < FLIPS_NEEDED ? null : (100 * FLIPS_NEEDED) / rows;
}

/** The gain, in whole points, that such rows detect four times in five, by Connor's formula. Null if none is. */
export function likelyGain(rows: number): number | null {
  for (let points = 1; points <= 100 && rows >= FLIPS_NEEDED; points++) {
    const gain = points / 100;
    const flips = gain + TYPICAL_DISAGREEMENT * (1 - gain);
    const noise = SIGNIFICANT * Math.sqrt(flips) + LIKELY * Math.sqrt(flips - gain ** 2);
    if (gain >= noise / Math.sqrt(rows) + 1 / rows) return points;
  }
  return null;
}

export function describePower(rows: number): string {
  const [gain, count] = [likelyGain(rows), plural(rows, "test row")];
  return gain === null
    ? `With ${count}, no gain can be told from chance: that takes at least ${FLIPS_NEEDED}.`
    : `With ${count} scored 0 or 1, a gain must be about ${gain} points to be detected four times in five.`;
}
