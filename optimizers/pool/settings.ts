import { z } from "zod";

export const Settings = z.strictObject({
  /** The most rounds. Each runs a batch, and reflects on it. */
  rounds: z.int().min(2).default(6),
  /** The most subsets of edits that one round tries on a text. */
  subsets: z.int().positive().default(8),
  /** The most requests for edits in one round, and the rollouts that each is about. */
  reflections: z.int().positive().default(18),
  examples: z.int().positive().default(3),
  /** The most requests for a rewrite of the whole text in one round. */
  rewrites: z.int().min(0).default(2),
  /** The most edits on one text. */
  max_edits: z.int().positive().default(24),
  /** The share of the budget for the final, on validation rows. */
  validation_share: z.number().min(0).max(0.5).default(0.15),
  /** With `--topology auto`: the points of score that a doubling of tokens must buy. */
  token_weight: z.number().min(0).default(2),
});
export type Settings = z.infer<typeof Settings>;
