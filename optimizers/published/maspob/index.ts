import { z } from "zod";
import { type Candidate, textOf } from "../../../core/candidate.js";
import type { Lab, Method } from "../../../core/lab.js";
import { at, range, settleAll } from "../../../core/lists.js";
import { clipMiddle } from "../../../core/text.js";
import { branches } from "../../shared/branches.js";
import { type Part, partsOf } from "../../shared/team.js";
import { nothingToTry } from "../../shared/variants.js";
import { Bandit } from "./bandit.js";
import type { Graph } from "./network.js";
import { draftVariants, fillPool } from "./pool.js";
import { dot } from "./uncertainty.js";

const Settings = z.strictObject({
  /** Per role, the baseline's text included. */
  variants: z.int().min(2).default(20),
  rows_per_pull: z.int().positive().default(5),
  warmup_pulls: z.int().positive().default(5),
  /** The weight of uncertainty in an arm's score. */
  exploration: z.number().min(0).default(0.2),
  max_epochs: z.int().positive().default(800),
  /** A fresh fit comes each time the pulls double, and this much more training after any other pull. Null always fits afresh. */
  refit_epochs: z.int().positive().nullable().default(20),
  /** A longer text loses its middle before it is embedded. The default suits a window of 512 tokens. */
  embedded_characters: z.int().positive().default(1500),
});
type Settings = z.infer<typeof Settings>;

/** MASPOB (arXiv:2603.02630): combinations of restyled prompts as bandit arms, scored by a graph network. */
export const maspob: Method<Settings> = {
  settings: Settings,
  rolesOnly: true,
  embeds: true,

  plan: ({ budget }, { rows_per_pull }) => ({
    minimum: 2 * rows_per_pull,
    proposals: Math.ceil(budget / rows_per_pull),
  }),

  async search(lab, settings) {
    const parts = partsOf(lab);
    // A wrong embedding endpoint should show now, and not after hundreds of reflection calls.
    await lab.embed(parts.map(({ role }) => role));
    const drafts = await branches(lab, parts, (scope, part) =>
      draftVariants(scope, part, part.editable ? settings.variants - 1 : 0),
    );
    const pools = parts.map((part, index) => fillPool(lab, part, at(drafts, index), settings.variants));
    if (pools.every((pool) => pool.length === 1)) return nothingToTry(lab);
    const bandit = new Bandit(lab, settings, pools, await graphOf(lab, parts, pools, settings));

    const warmup = Math.min(settings.warmup_pulls, Math.max(1, Math.floor(lab.budget / settings.rows_per_pull) - 1));
    await bandit.pull(range(warmup).map(() => pools.map((pool) => lab.random.int(pool.length))));
    let arm = bandit.favourite();
    while (lab.remaining > 0) {
      arm = bandit.sweep(arm);
      await bandit.pull([arm]);
    }
    return { incumbent: bandit.conclude(), stopReason: "rollout_budget_spent" };
  },
};

/** Unit-length embeddings, with two-way edges along the hand-offs. */
async function graphOf(lab: Lab, parts: Part[], pools: Candidate[][], settings: Settings): Promise<Graph> {
  return settleAll(
    parts.map(async (part, index) => {
      const texts = at(pools, index).map((each) =>
        clipMiddle(textOf(each, part.component), settings.embedded_characters),
      );
      const vectors = (await lab.embed(texts)).map((vector) => {
        const length = Math.sqrt(dot(vector, vector)) || 1;
        return vector.map((value) => value / length);
      });
      const linked = (other: Part): boolean => other === part || other === part.upstream || other.upstream === part;
      return { vectors, neighbours: range(parts.length).filter((other) => linked(at(parts, other))) };
    }),
  );
}
