import { z } from "zod";
import { Usage } from "./chat.js";

const Bounds = z.tuple([z.number(), z.number()]);

/** What some rows show of side B against side A. */
export const Finding = z.object({
  /** `no worse` means that a loss as large as the margin is ruled out. */
  verdict: z.enum(["better", "worse", "no worse", "cannot tell"]),
  rows: z.int(),
  delta_pp: z.number(),
  ci95_pp: Bounds,
  cost_verdict: z.enum(["cheaper", "dearer", "cannot tell"]),
  /** B's total over A's. */
  cost_ratio: z.number().nullable(),
  cost_ci95: Bounds.nullable(),
  cost_unit: z.enum(["dollars", "tokens"]).nullable(),
  /** After `cannot tell`, about how many more rows would give a verdict. */
  more_rows: z.int().nullable(),
});
export type Finding = z.infer<typeof Finding>;

const ComparedSide = z.object({
  name: z.string(),
  model: z.string(),
  topology: z.string(),
  candidate: z.string(),
  mean: z.number().nullable(),
  scores: z.array(z.number()),
  usage: Usage,
});

/** `comparison.json`. */
export const ComparisonFile = z.object({
  schema: z.literal("promptgrid/comparison@1"),
  ...Finding.shape,
  margin_pp: z.number(),
  /** Nothing ran for sides that are the `same`, or differ only in text that the agent leaves `unread`. */
  stop_reason: z.enum(["settled", "max_rows", "no_more_rows", "same", "unread"]),
  /** The rows that could have run. */
  available_rows: z.int(),
  simulated: z.boolean(),
  dataset: z.string(),
  example_ids: z.array(z.string()),
  excluded_ids: z.array(z.string()),
  a: ComparedSide,
  b: ComparedSide,
  /** What the comparison itself paid. Rollouts that it took from a job or the cache are not in this. */
  paid: Usage,
  cautions: z.array(z.string()),
});
export type ComparisonFile = z.infer<typeof ComparisonFile>;
