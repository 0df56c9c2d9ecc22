import { z } from "zod";
import type { Lab, Method } from "../../../core/lab.js";
import { reflect } from "../../shared/reflect.js";
import { Evolution, EvolutionSettings, planEvolution } from "./evolution.js";

const Settings = EvolutionSettings.extend({
  /** Pool additions in a row without a better mean before it stops. Null never stops for that. */
  patience: z.int().positive().nullable().default(3),
  max_full_evals: z.int().positive().nullable().default(5),
});
type Settings = z.infer<typeof Settings>;

/** GEPA: reflective prompt evolution (arXiv:2507.19457). */
export const gepa: Method<Settings> = {
  settings: Settings,
  plan: planEvolution,

  async search(lab, settings) {
    const evolution = new Evolution(lab, settings, {
      reflect: (...evidence) => reflect(...evidence, { feedback: settings.feedback === "text" }),
      cap: lab.budget,
      allOrNothing: false,
    });
    await evolution.start();
    for (;;) {
      const stopReason = reasonToStop(lab, evolution, settings);
      if (stopReason) return { incumbent: evolution.best.candidate, stopReason };
      await evolution.step();
    }
  },
};

function reasonToStop(lab: Lab, { plateau, isBarren }: Evolution, settings: Settings): string | undefined {
  const { minibatch, patience, max_full_evals } = settings;
  if (lab.remaining < 2 * minibatch) return "rollout_budget_spent";
  if (isBarren) return "no_usable_proposal";
  if (patience && plateau >= patience) return "full_eval_plateau";
  const fullEvals = (lab.budget - lab.remaining) / (lab.train.length + lab.validation.length);
  return max_full_evals && fullEvals >= max_full_evals ? "max_full_evals" : undefined;
}
