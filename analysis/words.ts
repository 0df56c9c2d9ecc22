import { percent, plural, signed } from "../core/numbers.js";
import { describePower, FLIPS_NEEDED, smallestGain } from "../core/power.js";
import type { Figures } from "./figures.js";
import type { PairedGain, Verdict } from "./statistics.js";

/** Jobs with different labels are never pooled. They are listed in this order. */
export const LABELS = ["conformant", "non-conformant", "simulated"] as const;
export type Label = (typeof LABELS)[number];

export const VERDICTS: Record<Verdict, string> = { better: "better", worse: "worse", cannot_tell: "cannot tell" };

export const LABEL_MEANINGS: Record<Label, string> = {
  conformant: "These jobs followed the grid's protocol.",
  "non-conformant": "These jobs departed from the grid's protocol, so they do not compare with those that kept to it.",
  simulated: "The model was simulated. These scores say nothing about any real model.",
};

export function shift(from: number, to: number): string {
  return `${percent(from)} → ${percent(to)}`;
}

export function interval([low, high]: readonly [number, number]): string {
  return low === high ? "no interval" : `${signed(low)} to ${signed(high)}`;
}

/** Rows that all changed alike, or not at all, give a bootstrap nothing to draw an interval from. */
export function intervalWords(bounds: readonly [number, number], rows: number): string {
  if (rows < FLIPS_NEEDED) return "too few rows for an interval";
  return bounds[0] === bounds[1] ? "no interval, as every row gave the same" : `95% interval ${interval(bounds)}`;
}

export function probability(p: number): string {
  return String(Number(p.toPrecision(p < 0.001 ? 2 : 3))).replace(/^0\.0000\d+$/, () => p.toExponential(1));
}

/** Why a job or configuration got its verdict, in a sentence. */
export function explainVerdict(figures: Figures): string {
  const kept = figures.fallbacks === figures.seeds.length;
  return kept ? "Validation kept the baseline texts, so nothing new was tested." : explainGain(figures);
}

export function explainGain(gain: Omit<PairedGain, "delta_pp"> & { rows: number }): string {
  const { verdict, rows, rows_up, rows_down, p_value } = gain;
  const [low, high] = gain.confidence_interval_delta_pp;
  const moved = `Of ${plural(rows, "test row")}, ${rows_up} rose and ${rows_down} fell`;
  if (low <= 0 && high >= 0) return `${moved}. The interval includes zero.`;
  if (verdict === "cannot_tell") return `${moved}, which chance could do (${pText(p_value)}).`;
  const [larger, lead] = verdict === "better" ? ["rises", rows_up - rows_down] : ["falls", rows_down - rows_up];
  return `${moved}${lead > 0 ? "" : `, but the ${larger} are larger`}: too lopsided for chance (${pText(p_value)}).`;
}

/** The scores, the gain and the verdict, as a command ends with them. */
export function sumUp(
  gain: PairedGain & { rows: number },
  baseline: number,
  why: string,
  simulated: boolean,
): string[] {
  const scores = shift(baseline, baseline + gain.delta_pp / 100);
  const change = `${signed(gain.delta_pp)} points (${intervalWords(gain.confidence_interval_delta_pp, gain.rows)})`;
  return [
    `Score: ${scores}, ${change}.`,
    `Verdict${simulated ? " (simulated)" : ""}: ${VERDICTS[gain.verdict]}. ${why}`,
  ];
}

/** With spaces that do not break. */
export function pText(p: number): string {
  return p < 0.001 ? "p\u00a0<\u00a00.001" : `p\u00a0=\u00a0${probability(p)}`;
}

/** What gain these rows are likely to show, in a sentence. */
export function explainPower({ rows, seeds, smallest_gain_pp }: Figures): string {
  if (smallestGain(rows) !== null && smallest_gain_pp === null)
    return "A gain can show only when at least 6 rows change.";
  return `${describePower(rows)}${seeds.length > 1 && smallest_gain_pp ? " Several seeds lower that somewhat." : ""}`;
}

const FLAKY_NAMED = 8;

export function describeFlaky(rows: readonly string[] = []): string[] {
  const more = rows.length > FLAKY_NAMED ? ` and ${rows.length - FLAKY_NAMED} more` : "";
  return rows.length
    ? [`Flaky, with scores that differ between repeats: ${rows.slice(0, FLAKY_NAMED).join(", ")}${more}.`]
    : [];
}
