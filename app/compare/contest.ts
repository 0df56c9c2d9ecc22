// What one side's rollouts come to, against A's.

import type { Course, Paired } from "../../analysis/sequential.js";
import { whatWouldTell } from "../../analysis/sequential.js";
import { standardDeviation } from "../../analysis/statistics.js";
import { checkRates, taskLoss } from "../../core/checks.js";
import { classWarnings } from "../../core/classes.js";
import type { Contest, Finding, Look } from "../../core/comparison.js";
import { InputError } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { at, mean, ROUNDING, unique } from "../../core/lists.js";
import { outcomeWarnings } from "../../core/outcomes.js";
import type { Rollout } from "../../core/rollout.js";
import { scoresOf, usageOfAll } from "../../core/rollout.js";
import type { Spent } from "../../core/spent.js";
import { addSpent, spentOn } from "../../core/spent.js";
import { tally, trialsByRow } from "../../core/trials.js";
import { setupIdentity } from "../../protocol/setup.js";
import type { Comparing } from "./folder.js";
import { sideIdentity } from "./folder.js";
import type { Side } from "./sides.js";

/** Why nothing need run, if that is so: the sides are the `same`, or differ only in text that is `unread`. */
export function sameness(a: Side, b: Side): "same" | "unread" | undefined {
  const agree = (identityOf: (side: Side) => unknown): boolean => hash(identityOf(a)) === hash(identityOf(b));
  const loaded = (side: Side): unknown => {
    const topology = side.setup.topology.loaded?.(side.candidate).identity;
    return topology ? [{ ...setupIdentity(side.setup), topology }, side.candidate.demonstrations] : sideIdentity(side);
  };
  const found = agree(sideIdentity) ? "same" : agree(loaded) ? "unread" : undefined;
  const doubt = found && (a.doubt ?? b.doubt);
  if (doubt) throw new InputError(`${doubt} Nothing else differs, so the sides cannot be compared.`);
  return found;
}

/** A side's result on each group. Its cost is that of one trial of each row. */
export function resultsOn(groups: readonly string[][], rollouts: readonly Rollout[]): Paired["a"][] {
  const trials = new Map(trialsByRow(rollouts).map((own) => [at(own, 0).row, own]));
  return groups.map((group) => {
    const rows = group.map((row) => trials.get(row) ?? []);
    const usage = rows.map((own) =>
      spentOn(
        own.map((one) => one.usage),
        own.length,
      ),
    );
    const luck = rows.map((own) => (standardDeviation(scoresOf(own)) ?? 0) ** 2 / own.length);
    return { score: mean(rows.map((own) => mean(scoresOf(own)))), luck: mean(luck) / rows.length, ...addSpent(usage) };
  });
}

export interface Ran {
  sides: [Side, Side];
  rollouts: [Rollout[], Rollout[]];
  /** Missing where nothing had to run. */
  course?: Course;
  /** The looks that have used their chance of error. */
  made: Look[];
  repeats: number;
}

const NO_DIFFERENCE: Finding = {
  ...{ verdict: "no worse", groups: 0, delta_pp: 0, ci95_pp: [0, 0] },
  ...{ cost_verdict: "cannot tell", cost_ratio: null, cost_ci95: null, cost_unit: null },
};

export function contestOf(
  { sides, rollouts, course, made, repeats }: Ran,
  comparing: Comparing,
  available: number,
): Contest {
  const [finding, pairs] = [course?.findings.at(-1) ?? NO_DIFFERENCE, course?.pairs ?? []];
  const tallies = rollouts.map(tally);
  const { rows } = at(tallies, 0);
  const sideOf = (index: 0 | 1): Contest["a"] => {
    const { name, setup, candidate } = sides[index];
    const score = pairs.length ? mean(pairs.map((pair) => pair[index ? "b" : "a"].score)) : null;
    const { model, topology } = setup.names;
    return {
      name,
      model,
      topology,
      candidate: candidate.id,
      mean: score,
      scores: at(tallies, index).scores,
      checks: checkRates(rollouts[index]),
      usage: usageOfAll(rollouts[index]),
    };
  };
  const loss = taskLoss(...rollouts);
  const isOpen = (finding.verdict === "cannot tell" || finding.delta_pp > 0) && !course?.end && made.length > 0;
  const more = isOpen
    ? whatWouldTell(pairs, { made, variants: comparing.sides.length - 1, margin: comparing.margin })
    : {};
  const priceOf = (share: number): Spent =>
    spentOn(
      rollouts.flat().map(({ usage }) => usage),
      1 / share,
    );
  return {
    ...finding,
    rows: rows.length,
    repeats,
    more_rows: more.groups ? Math.ceil((more.groups / pairs.length - 1) * rows.length - ROUNDING) : null,
    more_repeats: more.repeats ?? null,
    more_cost: {
      ...(more.groups && { rows: priceOf(more.groups / pairs.length - 1) }),
      ...(more.repeats && { repeats: priceOf(more.repeats / repeats - 1) }),
    },
    stop_reason: sameness(...sides) ?? course?.end ?? (rows.length < available ? "max_rows" : "no_more_rows"),
    example_ids: rows,
    flaky_ids: unique(tallies.flatMap(({ flaky }) => flaky)),
    a: sideOf(0),
    b: sideOf(1),
    cautions: [
      ...(course
        ? []
        : unique(sides.flatMap(({ setup, candidate }) => setup.topology.loaded?.(candidate).unread ?? []))),
      ...(loss > ROUNDING && finding.delta_pp > 0
        ? [`B follows more rules, but gets the work itself done ${(100 * loss).toFixed(1)} points less often.`]
        : []),
      ...classWarnings(rollouts[1], "B", rollouts[0]),
      ...rollouts.flatMap((own, index) => outcomeWarnings(own, `rollouts of ${index ? "B" : "A"}`)),
    ],
  };
}
