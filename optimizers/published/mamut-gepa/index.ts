import { z } from "zod";
import type { Method } from "../../../core/lab.js";
import { Evolution, EvolutionSettings, planEvolution } from "../gepa/evolution.js";
import { reflectOnTeam } from "./reflect.js";

const Settings = EvolutionSettings.extend({
  /** The method's own cap, which holds even under a larger budget. Null leaves only the budget. */
  max_rollouts: z.int().positive().nullable().default(600),
});
type Settings = z.infer<typeof Settings>;

/** MAMUT's GEPA (arXiv:2603.03565): one search over all roles, whose reflector reads the whole team's transcript. */
export const mamutGepa: Method<Settings> = {
  settings: Settings,

  plan: (problem, settings) => planEvolution({ ...problem, budget: capOf(problem.budget, settings) }, settings),

  unfit(problem, settings) {
    const { minimum } = planEvolution(problem, settings);
    return capOf(minimum, settings) < minimum ? `max_rollouts must be at least ${minimum} for these rows.` : undefined;
  },

  async search(lab, settings) {
    const cap = capOf(lab.budget, settings);
    if (cap < lab.budget) lab.note(`mamut_gepa uses at most ${cap} rollouts. Its max_rollouts setting changes that.`);
    const evolution = new Evolution(lab, settings, {
      reflect: (...evidence) => reflectOnTeam(...evidence, settings.feedback === "text"),
      cap,
      allOrNothing: true,
    });
    await evolution.start();
    while (!evolution.refused && !evolution.isBarren && evolution.left >= 2 * settings.minibatch)
      await evolution.step();
    if (evolution.isBarren) return { incumbent: evolution.best.candidate, stopReason: "no_usable_proposal" };
    const stopReason = evolution.refused || evolution.left > 0 ? "metric_call_cap" : "native_gepa_stop";
    return { incumbent: evolution.best.candidate, stopReason };
  },
};

function capOf(budget: number, { max_rollouts }: Settings): number {
  return Math.min(budget, max_rollouts ?? budget);
}
