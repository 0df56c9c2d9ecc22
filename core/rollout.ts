import { z } from "zod";
import { Conditions, KeptReply, Message, Metered, totalUsage, Usage } from "./chat.js";

export const Phase = z.enum(["optimize", "validate", "test"]);
export type Phase = z.infer<typeof Phase>;

/** Extra facts about a rollout, such as votes or failing tests. */
export const Details = z.record(z.string(), z.json());
export type Details = z.infer<typeof Details>;

/** `details.skills`: for each skill that the agent had, by its path, whether it opened it. */
export const SkillsOpened = z.record(z.string(), z.boolean());

/** A message in one agent's conversation. `speaker` is that agent (`debater_2`); `agent_role` is its role (`debater`). */
export const Entry = Message.extend({ speaker: z.string(), agent_role: z.string() });
export type Entry = z.infer<typeof Entry>;

/** What a team submits: a short answer, a program or a patch. Empty text is no answer. */
export const Answer = z.object({ text: z.string(), details: Details.optional() });
export type Answer = z.infer<typeof Answer>;

/** A team's work on one row, before it is graded. */
export const Attempt = z.object({
  answer: Answer,
  /** Why it ended: `answered`, `step_limit`, `token_limit`, `overflow`, `length`, or an agent's own exit status. */
  outcome: z.string(),
  transcript: z.array(Entry),
  /** An agent's own record of its steps. Unlike `details`, it stays out of the journal. */
  trace: Details.optional(),
  details: Details,
  usage: Usage,
  seconds: z.number(),
  /** The rest lets it be priced and scored again, with no model called. */
  requests: z.array(Metered).default([]),
  seed: z.number().default(0),
  judged: z.array(KeptReply).default([]),
  conditions: Conditions.default({}),
});
export type Attempt = z.infer<typeof Attempt>;

/** A step in a SWE-agent loop's `trace`, one for each reply in the transcript. A reply that was asked for again is not `kept` in the history. */
export const TracedStep = z.object({
  thought: z.string(),
  action: z.string(),
  observation: z.string(),
  state: z.record(z.string(), z.json()),
  seconds: z.number(),
  kept: z.boolean(),
});
export type TracedStep = z.infer<typeof TracedStep>;

export const Grade = z.object({
  score: z.number().min(0).max(1),
  /** Why, in words. Reflection reads it, so it holds no timings or temporary paths. */
  feedback: z.string(),
  details: Details.optional(),
});
export type Grade = z.infer<typeof Grade>;

/** One team run on one row with one candidate. Its transcript stays on disk, under `key`. */
export const Rollout = z.object({
  key: z.string(),
  phase: Phase,
  candidate: z.string(),
  row: z.string(),
  /** Missing for a row's first trial. */
  repeat: z.int().optional(),
  score: z.number(),
  feedback: z.string(),
  /** The start of the answer. The attempt on disk holds all of it. */
  answer: z.string(),
  /** As in `Attempt`, or `excluded` for a row that was left out and did not run. */
  outcome: z.string(),
  speakers: z.array(z.string()),
  details: Details,
  usage: Usage,
  seconds: z.number(),
});
export type Rollout = z.infer<typeof Rollout>;

export function scoresOf(rollouts: readonly Rollout[]): number[] {
  return rollouts.map((rollout) => rollout.score);
}

/** Whether a rollout ran and left something to learn from. */
export function failed(rollout: Rollout): boolean {
  return rollout.outcome !== "excluded" && rollout.score < 1;
}

export function usageOfAll(rollouts: readonly Rollout[]): Usage {
  return totalUsage(rollouts.map(({ usage }) => usage));
}
