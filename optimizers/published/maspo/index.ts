import { z } from "zod";
import type { Lab, Method } from "../../../core/lab.js";
import { managerOf, partsOf } from "../../shared/team.js";
import { Beam } from "./beam.js";

const Settings = z.strictObject({
  beam: z.int().positive().default(2),
  offspring: z.int().positive().default(2),
  minibatch: z.int().positive().default(10),
  steps_per_turn: z.int().positive().default(3),
  /** Steps per role, in all. */
  max_depth: z.int().positive().default(9),
});
type Settings = z.infer<typeof Settings>;

/** MASPO (arXiv:2605.06623): beam search on one role at a time, judged on its output, the next one's and the result. */
export const maspo: Method<Settings> = {
  settings: Settings,
  rolesOnly: true,

  plan({ budget, train, team }, { minibatch, offspring, beam, max_depth }) {
    const rows = Math.min(minibatch, train);
    const nodes = Math.min(budget / (rows * (offspring + 1)), team.roles.length * (1 + (max_depth - 1) * beam));
    return { minimum: 2 * rows, proposals: Math.floor(nodes * offspring) };
  },

  async search(lab, settings) {
    const beams = beamsOf(lab, settings);
    let anchor = lab.seed;
    for (let turnEnd = 0; turnEnd < settings.max_depth; ) {
      turnEnd = Math.min(settings.max_depth, turnEnd + settings.steps_per_turn);
      for (const beam of beams) {
        if (!beam.affordable) return { incumbent: anchor, stopReason: "budget" };
        const hard = beams.filter(({ successor }) => successor === beam.part).flatMap(({ hardCases }) => hardCases);
        anchor = await beam.refresh(anchor);
        while (beam.depth < turnEnd && beam.affordable) anchor = await beam.step(anchor, hard);
      }
    }
    const finished = beams.every(({ depth }) => depth === settings.max_depth);
    return { incumbent: anchor, stopReason: finished ? "maximum_search_depth" : "budget" };
  },
};

/** Stages in order; or the workers, and then the manager, who succeeds them all. */
function beamsOf(lab: Lab, settings: Settings): Beam[] {
  const parts = partsOf(lab);
  const manager = parts.find(({ role }) => role === managerOf(lab.seed.team));
  const order = manager ? [...parts.filter((part) => part !== manager), manager] : parts;
  return order
    .filter(({ editable }) => editable)
    .map((part) => {
      const successor = manager ?? parts.find(({ upstream }) => upstream === part);
      return new Beam(lab, settings, part, successor === part ? undefined : successor);
    });
}
