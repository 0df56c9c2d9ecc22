import { z } from "zod";
import type { Method, Problem, SearchResult } from "../../../core/lab.js";
import { ROUNDING } from "../../../core/lists.js";
import { margin, meanScore, rounded } from "../../shared/evidence.js";
import { partsOf } from "../../shared/team.js";
import { tracesOf } from "../../shared/traces.js";
import { reviseApart, reviseTogether } from "./revise.js";

const Settings = z.strictObject({
  rounds: z.int().positive().default(5),
  attempts: z.int().positive().default(2),
  patience: z.int().positive().default(2),
  /** How far above the baseline's score a candidate must be. */
  threshold: z.number().min(0).default(0.01),
  train_batch: z.int().positive().default(6),
  segment_credit: z.boolean().default(true),
  mode: z.enum(["shared", "hybrid", "paper"]).default("shared"),
});
type Settings = z.infer<typeof Settings>;

const FEWEST_VALIDATION_ROWS = 3;

/** TAVO: advice on each segment and role, distilled into a few rules that every role shares. */
export const tavo: Method<Settings> = {
  settings: Settings,
  rolesOnly: true,

  plan(problem, settings) {
    const { t, v } = sizeBatches(problem, settings);
    const attempts = Math.max(0, Math.floor((problem.budget - v) / (t + v)));
    return {
      minimum: t + 2 * Math.min(problem.validation, FEWEST_VALIDATION_ROWS),
      proposals: Math.min(attempts, settings.rounds * settings.attempts),
    };
  },

  async search(lab, settings) {
    const parts = partsOf(lab);
    const { t, v } = sizeBatches(
      { budget: lab.budget, train: lab.train.length, validation: lab.validation.length },
      settings,
    );
    const [train, validation] = [lab.random.sample(lab.train, t), lab.random.sample(lab.validation, v)];
    const base = await lab.run(lab.seed, validation);
    lab.judge(lab.seed, { accepted: true, reason: "the baseline", score: meanScore(base) });
    let best = { candidate: lab.seed, rollouts: base };
    let current = lab.seed;
    const stop = (stopReason: string): SearchResult => ({ incumbent: best.candidate, stopReason });

    /** Returns whether the new candidate was adopted. Either way it becomes the current one. */
    const attempt = async (): Promise<boolean> => {
      const traces = await tracesOf(lab, await lab.run(current, train));
      const how = { hybrid: settings.mode === "hybrid", graded: settings.segment_credit };
      current = await (settings.mode === "paper"
        ? reviseApart(lab, current, parts, traces)
        : reviseTogether(lab, current, parts, traces, how));
      const rollouts = await lab.run(current, validation);
      const accepted = margin(rollouts, base) >= settings.threshold - ROUNDING && margin(rollouts, best.rollouts) >= 0;
      const score = meanScore(rollouts);
      const reason = `scored ${rounded(score)} on ${v} validation rows, against the best's ${rounded(meanScore(best.rollouts))}`;
      if (current.id !== lab.seed.id) lab.judge(current, { accepted, reason, score });
      if (accepted) best = { candidate: current, rollouts };
      return accepted;
    };

    for (let round = 0, stale = 0; round < settings.rounds; round++) {
      let adopted = false;
      for (let tries = 0; tries < settings.attempts && !adopted; tries++) {
        if (lab.remaining < t + v) return stop(tries ? "budget_before_retry" : "budget_before_outer_round");
        adopted = await attempt();
      }
      stale = adopted ? 0 : stale + 1;
      if (stale >= settings.patience) return stop("native_patience");
    }
    return stop("max_outer_rounds");
  },
};

/** The train and validation batches that let one attempt in each round fit the budget. */
function sizeBatches(
  { budget, train, validation }: Omit<Problem, "team">,
  { train_batch, rounds }: Settings,
): { t: number; v: number } {
  const t = Math.min(train_batch, train);
  const share = Math.floor((budget - rounds * t) / (rounds + 1));
  return { t, v: Math.min(validation, Math.max(FEWEST_VALIDATION_ROWS, share)) };
}
