import { z } from "zod";

/**
 * Raise this when the same settings would buy other rollouts or give other scores than before.
 * Work of another engine can be read, and is never continued.
 */
export const ENGINE = 2;

export const WorkKind = z.enum(["job", "run", "comparison", "ablation", "grade", "mine", "criteria", "audit"]);
export type WorkKind = z.infer<typeof WorkKind>;

/** Hashes of what a journal's dollars and scores were worked out from. Its tokens and answers outlive both. */
const Basis = z.object({ prices: z.string(), scorer: z.string().optional() });

/** `work.json`, which says whose folder this is. */
export const WorkFile = z.object({
  schema: z.literal("promptgrid/work@1"),
  kind: WorkKind,
  engine: z.int(),
  identity: z.unknown().optional(),
  /** By the folder of each journal. */
  bases: z.record(z.string(), Basis).default({}),
});
export type WorkFile = z.infer<typeof WorkFile>;
