import { z } from "zod";
import { Usage } from "./chat.js";

/** The studied candidate against one that lacks something, paired on the same rows and request seeds. */
const Contrast = z.object({
  /** The ID of the candidate that lacks it. */
  candidate: z.string(),
  /** That candidate's scores, in the order of `example_ids`. */
  scores: z.array(z.number()),
  mean: z.number(),
  tokens_per_rollout: z.number().nullable(),
  /** 100 × (the studied candidate's mean − `mean`). Positive means that it helped. */
  contribution_pp: z.number(),
  /** 95%, by a paired bootstrap over rows. */
  confidence_interval_pp: z.tuple([z.number(), z.number()]),
});
export type Contrast = z.infer<typeof Contrast>;

export const AblationPart = Contrast.extend({
  kind: z.enum(["role", "tool", "file", "demonstrations", "team"]),
  /** A component's name, `demonstrations/<role>`, or `team`. */
  name: z.string(),
});
export type AblationPart = z.infer<typeof AblationPart>;

/** `ablation.json`: what each change contributed, measured by putting it back. */
export const AblationFile = z.object({
  schema: z.literal("promptgrid/ablation@1"),
  simulated: z.boolean(),
  /** The job's incumbent, which is the studied candidate. */
  candidate: z.string(),
  /** False when validation kept the baseline. */
  deployed: z.boolean(),
  /** Validation rows. */
  example_ids: z.array(z.string()),
  scores: z.array(z.number()),
  mean: z.number(),
  tokens_per_rollout: z.number().nullable(),
  /** Everything put back: the baseline. The parts need not add up to it. */
  total: Contrast,
  parts: z.array(AblationPart),
  /** What the ablation paid for, beyond the job. */
  usage: Usage,
  warnings: z.array(z.string()),
});
export type AblationFile = z.infer<typeof AblationFile>;
