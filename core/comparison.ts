import { z } from "zod";
import { Usage } from "./chat.js";
import { CheckRates } from "./checks.js";
import { range } from "./lists.js";

/** A's, and those of up to twenty variants. */
export const SIDE_FOLDERS = ["a", "b", ...range(19).map((index) => `b${index + 2}`)];

const Bounds = z.tuple([z.number(), z.number()]);

/** How many groups of rows run, and how often each row does. A row that stands alone is a group. */
const Extent = z.object({ groups: z.int(), repeats: z.int() });
export type Extent = z.infer<typeof Extent>;

/** `z` is its boundary in standard errors, and `chance` how often it alone would give a false verdict. */
const Look = Extent.extend({ z: z.number(), chance: z.number() });
export type Look = z.infer<typeof Look>;

/** What some groups of rows show of side B against side A. */
const Finding = z.object({
  /** `no worse` means that a loss as large as the margin is ruled out. */
  verdict: z.enum(["better", "worse", "no worse", "cannot tell"]),
  groups: z.int().optional(),
  delta_pp: z.number(),
  ci95_pp: Bounds,
  cost_verdict: z.enum(["cheaper", "dearer", "cannot tell"]),
  /** B's total over A's. */
  cost_ratio: z.number().nullable(),
  cost_ci95: Bounds.nullable(),
  cost_unit: z.enum(["dollars", "tokens"]).nullable(),
});
export type Finding = z.infer<typeof Finding>;

/** `compare.json`: what is compared, and how. */
export const CompareFile = z.object({
  schema: z.literal("promptgrid/compare@1"),
  identity: z.unknown(),
  /** It only grows, so rows that join the data later come last. */
  order: z.array(z.string()),
  about: z
    .object({ dataset: z.string(), sides: z.array(z.string()), simulated: z.boolean(), confidential: z.boolean() })
    .optional(),
  /** The looks towards `extent`. The first `made` of them have used their chance of error, and never change. */
  design: z.object({ extent: Extent, looks: z.array(Look), made: z.int() }).optional(),
  /** For each side after A, what each look found. */
  findings: z.array(z.array(Finding)).default([]),
});
export type CompareFile = z.infer<typeof CompareFile>;

const ComparedSide = z.object({
  name: z.string(),
  model: z.string(),
  topology: z.string(),
  candidate: z.string(),
  mean: z.number().nullable(),
  scores: z.array(z.number()),
  checks: CheckRates.optional(),
  usage: Usage,
});

const Price = z.object({ tokens: z.number().nullable(), cost: z.number().nullable() });

/** One side against A. */
const Contest = Finding.extend({
  rows: z.int(),
  repeats: z.int().default(1),
  /** About how many more rows would give a firmer verdict, or else how many repeats in all. */
  more_rows: z.int().nullable(),
  more_repeats: z.int().nullable().default(null),
  more_cost: z.object({ rows: Price.optional(), repeats: Price.optional() }).default({}),
  /** Nothing ran for sides that are the `same`, or differ only in text that the agent leaves `unread`. */
  stop_reason: z.enum(["settled", "beaten", "max_rows", "no_more_rows", "same", "unread"]),
  example_ids: z.array(z.string()),
  flaky_ids: z.array(z.string()).default([]),
  a: ComparedSide,
  b: ComparedSide,
  cautions: z.array(z.string()),
});
export type Contest = z.infer<typeof Contest>;

/** `comparison.json`. With several variants, its own fields are those of the one that leads. */
export const ComparisonFile = Contest.extend({
  schema: z.literal("promptgrid/comparison@1"),
  margin_pp: z.number(),
  /** The rows that could have run. */
  available_rows: z.int(),
  simulated: z.boolean(),
  dataset: z.string(),
  excluded_ids: z.array(z.string()),
  /** What the comparison itself paid. Rollouts that it took from a job or the cache are not in this. */
  paid: Usage,
  variants: z.array(Contest).optional(),
});
export type ComparisonFile = z.infer<typeof ComparisonFile>;

/** Each variant as a comparison of its own. */
export function contestsOf({ variants, ...file }: ComparisonFile): ComparisonFile[] {
  return variants?.map((variant) => ({ ...file, ...variant })) ?? [file];
}
