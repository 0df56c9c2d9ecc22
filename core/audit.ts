import { z } from "zod";
import { Usage } from "./chat.js";

/** Worst first. */
export const RuleVerdict = z.enum([
  "ignored",
  "stale",
  "never loaded",
  "not needed",
  "cannot tell",
  "works",
  "background",
]);
export type RuleVerdict = z.infer<typeof RuleVerdict>;

const Followed = z.object({ applied: z.int(), followed: z.int() });
export type Followed = z.infer<typeof Followed>;

export const AuditSide = z.enum(["with", "without"]);
export type AuditSide = z.infer<typeof AuditSide>;

const Seen = z.object({
  rollout: z.string(),
  case: z.string(),
  side: AuditSide,
  followed: z.boolean(),
  evidence: z.string(),
});
export type Seen = z.infer<typeof Seen>;

const AuditedRule = z.object({
  file: z.string(),
  line: z.int(),
  last_line: z.int(),
  text: z.string(),
  verdict: RuleVerdict,
  /** For a verdict that rests on no count, its reason. */
  why: z.string().nullable(),
  tokens: z.int(),
  with: Followed,
  without: Followed,
  checks: z.array(z.string()),
  /** An earlier rule that says the same. */
  same_as: z.object({ file: z.string(), line: z.int() }).nullable(),
  /** Some rollouts in which it applied, the most telling first. */
  examples: z.array(Seen),
});
export type AuditedRule = z.infer<typeof AuditedRule>;

const Opened = z.object({ asked: z.int(), opened: z.int() });
const AuditedSkill = z.object({
  name: z.string(),
  file: z.string(),
  loaded: z.boolean(),
  /** Those that every request holds, and those of the whole file. */
  listing_tokens: z.int(),
  tokens: z.int(),
  should: Opened,
  should_not: Opened,
  /** The skills that were opened for its requests, and how often. */
  taken_by: z.record(z.string(), z.int()),
  examples: z.array(Seen),
});
export type AuditedSkill = z.infer<typeof AuditedSkill>;

/** `audit.json`. */
export const AuditFile = z.object({
  schema: z.literal("promptgrid/audit@1"),
  agent: z.string(),
  /** Null where no model ran. */
  model: z.string().nullable(),
  simulated: z.boolean(),
  /** The model that wrote the cases, if one did. */
  drafted_by: z.string().nullable(),
  files: z.array(
    z.object({
      file: z.string(),
      loads: z.enum(["always", "later", "opened", "never"]),
      tokens: z.int(),
      text: z.string(),
    }),
  ),
  rules: z.array(AuditedRule),
  skills: z.array(AuditedSkill),
  rollouts: z.int(),
  paid: Usage,
  cautions: z.array(z.string()),
});
export type AuditFile = z.infer<typeof AuditFile>;

/** The folder of the journal of its rollouts. Its own journal holds the drafts. */
export const AUDIT_ROLLOUTS = "rollouts";
