import type { Candidate } from "../core/candidate.js";
import { hash } from "../core/hash.js";
import { at, range, settleAll } from "../core/lists.js";
import type { Rollout } from "../core/rollout.js";
import type { Runner } from "./runner.js";
import type { Evaluating } from "./setup.js";
import { evaluations } from "./setup.js";

/** Some texts on one setup. */
export interface Contender {
  runner: Runner;
  candidate: Candidate;
}

/** So many repeats must give their row's first reply before the rest are skipped. They are spread over the first rows. */
const PROBES = 30;
const PROBES_PER_ROW = 3;

/** Runs each side on the same rows with the same request seeds, uncharged. Gives each side's rollouts, row by row. */
export async function evaluatePairs(sides: readonly Contender[], evaluating: Evaluating): Promise<Rollout[][]> {
  const requests = sides.map(({ runner, candidate }) => evaluations(runner.setup, candidate, evaluating));
  const { work } = at(sides, 0).runner;
  work.beginPhase(evaluating.phase, requests.flat().length);
  const ran = sides.map(() => new Map<number, Rollout>());
  // Row by row, so that all sides use an image while it is at hand, and a stopped command leaves whole pairs.
  const run = async (places: number[], due: number[]): Promise<void> => {
    for (const side of due) at(sides, side).runner.expect(places.map((place) => at(at(requests, side), place)));
    const one = async (side: number, place: number): Promise<unknown> =>
      at(ran, side).set(place, await at(sides, side).runner.rollout(at(at(requests, side), place)));
    await settleAll(places.flatMap((place) => due.map((side) => one(side, place))));
  };
  const [places, repeatAt] = [
    range(at(requests, 0).length),
    (place: number): number => place % (evaluating.repeats ?? 1),
  ];
  const probes = new Set(
    places.filter((place) => repeatAt(place) && repeatAt(place) <= PROBES_PER_ROW).slice(0, PROBES),
  );
  await run(
    places.filter((place) => !repeatAt(place) || probes.has(place)),
    range(sides.length),
  );

  const replyOf = (rollout: Rollout | undefined): string =>
    hash(rollout?.answer, rollout?.score, rollout?.usage.output);
  const varying = range(sides.length).filter((side) =>
    [...probes].some((place) => replyOf(ran[side]?.get(place)) !== replyOf(ran[side]?.get(place - repeatAt(place)))),
  );
  const rest = places.filter((place) => repeatAt(place) && !probes.has(place));
  if (rest.length && !varying.length) work.notice("The replies do not vary, so the other repeats are skipped.");
  await run(rest, varying);
  return ran.map((own) => places.flatMap((place) => own.get(place) ?? []));
}
