import { z } from "zod";
import type { Method, SearchResult } from "../../../core/lab.js";
import { at } from "../../../core/lists.js";
import { both, branches } from "../../shared/branches.js";
import { margin, meanScore, ran, rounded } from "../../shared/evidence.js";
import { partsOf } from "../../shared/team.js";
import { tracesOf } from "../../shared/traces.js";
import { combine } from "../../shared/variants.js";
import { assignBlame } from "./blame.js";
import { maximize } from "./inference.js";
import { fillPool, mutate, reword } from "./pools.js";
import { learnExamples, type Seat, scoreSeats } from "./scoring.js";

const Settings = z.strictObject({
  /** Prompts per role. */
  candidates: z.int().min(2).default(5),
  max_rounds: z.int().positive().default(8),
  patience: z.int().positive().default(3),
  scoring_rows: z.int().positive().default(3),
  feedback_rows: z.int().positive().default(3),
  probe_tokens: z.int().positive().default(768),
  judge_tokens: z.int().positive().default(8),
});
type Settings = z.infer<typeof Settings>;

/** MAPRO (arXiv:2510.07475): the joint choice of prompts that a judge rates highest, mutated by blame. */
export const mapro: Method<Settings> = {
  settings: Settings,
  rolesOnly: true,

  plan: ({ budget, train }, { max_rounds }) => ({
    minimum: 2 * train,
    proposals: Math.max(0, Math.min(max_rounds, Math.floor(budget / train) - 1)),
  }),

  async search(lab, settings) {
    const parts = partsOf(lab);
    const count = settings.candidates - 1;
    let [previous, drafts] = await both(
      lab,
      (scope) => scope.run(lab.seed, lab.train),
      (outer) => branches(outer, parts, (scope, part) => reword(scope, part, count)),
    );
    let best = { candidate: lab.seed, rollouts: previous };
    lab.judge(lab.seed, { accepted: true, reason: "the baseline", score: meanScore(previous) });
    const seats = parts.map((part): Seat => ({ part, pool: [], examples: { good: [], bad: [] } }));
    const stop = (stopReason: string): SearchResult => ({ incumbent: best.candidate, stopReason });

    for (let round = 1, stale = 0; ; round++) {
      for (const [index, seat] of seats.entries()) {
        seat.pool = fillPool(lab, best.candidate, at(drafts, index), settings.candidates);
      }
      const traces = await tracesOf(lab, best.rollouts.filter(ran).slice(0, settings.scoring_rows));
      const anyNew = seats.some(({ pool }) => pool.some((option) => option !== best.candidate));
      const scored = anyNew ? await scoreSeats(lab, seats, traces, settings) : [];
      const choice = maximize(scored.map(({ variable }) => variable));
      const chosen = scored.map(({ options }, index) => at(options, at(choice, index)));
      const candidate = combine(lab, best.candidate, chosen);

      let { rollouts } = best;
      if (candidate !== best.candidate) {
        rollouts = await lab.run(candidate, lab.train);
        const [accepted, score] = [margin(rollouts, best.rollouts) > 0, meanScore(rollouts)];
        const reason = `the judge's choice in round ${round} scored ${rounded(score)} on train, against ${rounded(meanScore(best.rollouts))}`;
        lab.judge(candidate, { accepted, reason, score });
        if (accepted) best = { candidate, rollouts };
      }
      stale = margin(rollouts, previous) > 0 ? 0 : stale + 1;
      previous = rollouts;
      if (stale >= settings.patience) return stop("patience");
      if (round === settings.max_rounds) return stop("max_iters");
      if (lab.remaining < lab.train.length) return stop("budget");

      for (const [index, seat] of scored.entries()) learnExamples(seat, at(choice, index), meanScore(rollouts));
      const feedback = { ...(await assignBlame(lab, parts, best.rollouts, settings.feedback_rows)), round, count };
      drafts = await branches(lab, parts, (scope, part) => mutate(scope, part, best.candidate, feedback));
    }
  },
};
