// What the counts say of a rule, and which rollouts would settle the most rules.

import { AuditSide, type Followed, type RuleVerdict } from "../core/audit.js";
import { at, maxBy, range, sum } from "../core/lists.js";

export type Counts = Record<AuditSide, Followed>;

/** An ignored rule is broken this often, and clearly more often than a `SLIP`. */
const OFTEN = 0.25;
const SLIP = 0.1;
/** A rule that is not needed is clearly broken less often than this without the instructions. */
const MATTERS = 0.2;
const CHANCE = { ignored: 0.02, works: 0.025, needless: 0.05 };
/** No verdict is left standing on fewer rollouts than the first, and no rule is tried more often than the second. */
const [FEWEST, MOST] = [6, 40];

export function measuredVerdict({ with: given, without }: Counts): RuleVerdict {
  const [broken, brokenWithout] = [given.applied - given.followed, without.applied - without.followed];
  const isOften = broken > OFTEN * given.applied;
  if (isOften && 1 - atMost(broken - 1, given.applied, SLIP) < CHANCE.ignored) return "ignored";
  if (isOften || !given.applied) return "cannot tell";
  if (fisher(given, without) < CHANCE.works) return "works";
  return atMost(brokenWithout, without.applied, MATTERS) < CHANCE.needless ? "not needed" : "cannot tell";
}

/** About how many more times the rule must apply on each side. */
function wanted(counts: Counts): Record<AuditSide, number> {
  const [verdict, { with: given, without }] = [measuredVerdict(counts), counts];
  const [broken, brokenWithout] = [given.applied - given.followed, without.applied - without.followed];
  if (verdict !== "cannot tell")
    return {
      with:
        Math.max(0, (verdict === "works" ? FEWEST + 3 * broken : FEWEST) - given.applied) *
        Number(given.applied < MOST),
      without: 0,
    };
  const isOften = broken > OFTEN * given.applied;
  const mayBeNeedless = brokenWithout <= 1 + 0.05 * without.applied;
  const toClear =
    range(MOST).find((more) => atMost(brokenWithout, without.applied + more, MATTERS) < CHANCE.needless) ?? 0;
  return {
    with: given.applied < MOST ? Math.max(FEWEST - given.applied, isOften || !mayBeNeedless ? 3 : 0) : 0,
    without:
      without.applied < MOST && !isOften
        ? mayBeNeedless && brokenWithout < OFTEN * without.applied + 0.5
          ? toClear
          : 3
        : 0,
  };
}

export interface Trial {
  row: string;
  side: AuditSide;
}

export interface RuleSoFar {
  counts: Counts;
  /** For each case, the share of its rollouts in which the rule applied. */
  arises: ReadonlyMap<string, number>;
}

/**
 * The next rollouts, at most `size`. Each case runs once on each side. After that, each rollout goes where it brings the
 * open rules nearest to a verdict. It gives none when no rollout could help.
 */
export function nextTrials(
  rows: readonly string[],
  done: readonly Trial[],
  rules: readonly RuleSoFar[],
  size: number,
): Trial[] {
  const all = rows.flatMap((row) => AuditSide.options.map((side) => ({ row, side })));
  const chosen: Trial[] = [];
  const runs = ({ row, side }: Trial): number =>
    [...done, ...chosen].filter((one) => one.row === row && one.side === side).length;
  const untried = all.filter((trial) => !runs(trial));
  if (untried.length) return untried.slice(0, size);
  const needs = rules.map(({ counts }) => wanted(counts));
  const worth = (trial: Trial): number =>
    sum(
      rules.map(({ arises }, rule) => {
        const need = at(needs, rule)[trial.side];
        return need > 0 ? Math.min(need, arises.get(trial.row) ?? 0) / Math.sqrt(Math.max(1, need)) : 0;
      }),
    ) /
    (1 + runs(trial) / 20);
  while (chosen.length < size && all.length) {
    const best = maxBy(all, worth);
    if (!worth(best)) break;
    chosen.push(best);
    for (const [rule, { arises }] of rules.entries()) at(needs, rule)[best.side] -= arises.get(best.row) ?? 0;
  }
  // A rule that has not arisen yet may do so on another try.
  const isMissing = rules.some(({ counts }) => !counts.with.applied && !counts.without.applied);
  return chosen.length || !isMissing
    ? chosen
    : all.filter((trial) => trial.side === "without" && runs(trial) < 3).slice(0, size);
}

/** The chance of at most `count` events in `trials`. */
function atMost(count: number, trials: number, chance: number): number {
  return sum(
    range(Math.max(0, count + 1)).map(
      (events) => choose(trials, events) * chance ** events * (1 - chance) ** (trials - events),
    ),
  );
}

/** Fisher's exact test, one-sided: the chance that `a` would be this far ahead if both sides were alike. */
function fisher(a: Followed, b: Followed): number {
  const [followed, applied] = [a.followed + b.followed, a.applied + b.applied];
  const ways = range(a.applied - a.followed + 1).map(
    (more) => choose(a.applied, a.followed + more) * choose(b.applied, b.followed - more),
  );
  return sum(ways) / choose(applied, followed);
}

function choose(total: number, taken: number): number {
  return taken < 0 || taken > total
    ? 0
    : range(Math.min(taken, total - taken)).reduce((ways, step) => (ways * (total - step)) / (step + 1), 1);
}
