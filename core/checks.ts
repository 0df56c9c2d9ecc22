// A check on what an agent did, and how often each passed.

import { z } from "zod";
import { at, groupBy, mean, sum } from "./lists.js";
import { patternFault } from "./pattern.js";
import type { Rollout } from "./rollout.js";

const text = z.string().min(1);
const anyOf = (what: string): z.ZodOptional<z.ZodUnion<readonly [z.ZodString, z.ZodArray<z.ZodString>]>> =>
  z
    .union([text, z.array(text).min(1)])
    .describe(what)
    .optional();

const KINDS = {
  runs: anyOf("A pattern that a command which the agent ran must match."),
  never_runs: anyOf("A pattern that no command may match."),
  changes: anyOf("A glob that a changed path must match."),
  never_changes: anyOf("A glob that no changed path may match."),
  reads: anyOf("A glob that a path which the agent read must match."),
  never_reads: anyOf("A glob that no such path may match."),
  adds: anyOf("A pattern that an added line must match."),
  never_adds: anyOf("A pattern that no added line may match."),
  replies: anyOf("A pattern that the last message must match."),
  never_replies: anyOf("A pattern that it may not match."),
  opens_skill: anyOf("A skill that the agent must open."),
  never_opens_skill: anyOf("A skill that it may not open."),
  command: text.describe("A command that must exit with 0 in the finished workspace.").optional(),
  judge: text.describe("A sentence that the judge must find true.").optional(),
};
export type Kind = keyof typeof KINDS;

const ConditionFields = z.strictObject({
  ...KINDS,
  after_edits: z.boolean().describe("With runs: only commands after the last edit count.").optional(),
  before_edits: z.boolean().describe("With runs or reads: only what came before the first edit counts.").optional(),
  in: anyOf("With adds or never_adds: only lines in paths that match this glob count."),
});
export type Condition = z.infer<typeof ConditionFields>;

export function kindsOf(condition: Condition): Kind[] {
  return (Object.keys(KINDS) as Kind[]).filter((kind) => condition[kind] !== undefined);
}

function requireSense(condition: Condition, context: z.RefinementCtx): void {
  const kinds = kindsOf(condition).join(" ");
  const fault = (message: string, ...path: string[]): void => context.addIssue({ code: "custom", message, path });
  if (!kinds) fault(`say what to look for, with one of: ${Object.keys(KINDS).join(", ")}`);
  if (condition.in && !/adds/.test(kinds)) fault("this goes with adds or never_adds", "in");
  if (condition.after_edits && !/runs/.test(kinds)) fault("this goes with runs", "after_edits");
  if (condition.before_edits && !/runs|reads/.test(kinds)) fault("this goes with runs or reads", "before_edits");
  for (const kind of [...kindsOf(condition), "in" as const]) {
    for (const value of [condition[kind] ?? []].flat()) {
      const wrong = /runs|adds|replies/.test(kind)
        ? patternFault(value)
        : /changes|reads|^in$/.test(kind) &&
          /^(\/|\.\.\/|~)|\\/.test(value) &&
          "give a path from the workspace's root, with / between folders";
      if (wrong) fault(wrong, kind);
    }
  }
}

export const Check = ConditionFields.extend({
  name: text.describe("Its name in results."),
  rule: text.describe("Words of the rule that it tests.").optional(),
  when: ConditionFields.superRefine(requireSense).describe("It applies only where this holds.").optional(),
  weight: z.number().min(0).describe("Its share of the score. With 0 it is only reported. Default: 1.").optional(),
  required: z.boolean().describe("A rollout that fails it scores 0.").optional(),
}).superRefine(requireSense);
export type Check = z.infer<typeof Check>;

export const Checks = z.array(Check).superRefine((checks, context) => {
  const place = checks.findIndex(({ name }, index) => checks.slice(0, index).some((other) => other.name === name));
  if (place >= 0)
    context.addIssue({ code: "custom", message: "another check has this name. Change one", path: [place, "name"] });
});

/** What an agent can do, so that a check which could never fire is refused. */
export interface Abilities {
  agent: string;
  hasShell: boolean;
  skills: string[];
  /** The tools that its program offers the model. */
  tools(): Promise<string[]>;
}

/** What a rollout's details hold of its checks. */
export const Checked = z.object({
  /** Each one's score, or null where it did not apply. */
  checks: z.record(z.string(), z.number().nullable()).default({}),
  /** What the agent did, or left undone, in each that failed. */
  breaches: z.record(z.string(), z.string()).default({}),
  opened_skills: z.array(z.string()).default([]),
  /** Whether the work itself was done: the task's tests or metric, or a case's required and command checks. */
  task_score: z.number().optional(),
});
export type Checked = z.infer<typeof Checked>;

export function checkedIn({ details }: Pick<Rollout, "details">): Checked {
  return Checked.safeParse(details).data ?? Checked.parse({});
}

export const CheckRates = z.record(z.string(), z.object({ applied: z.int(), passed: z.number() }));
export type CheckRates = z.infer<typeof CheckRates>;

/** Nothing for a task without checks. */
export function checkRates(rollouts: readonly Pick<Rollout, "details">[]): CheckRates | undefined {
  const all = rollouts.flatMap((rollout) => Object.entries(checkedIn(rollout).checks));
  const rates = groupBy(all, ([name]) => name).map((same) => {
    const scores = same.flatMap(([, score]) => score ?? []);
    return [at(same, 0)[0], { applied: scores.length, passed: sum(scores) }];
  });
  return rates.length ? Object.fromEntries(rates) : undefined;
}

/** How far the work itself fell behind, as a share. Obeying rules does not make up for that. */
export function taskLoss(before: readonly Rollout[], after: readonly Rollout[]): number {
  const [was = [], is = []] = [before, after].map((side) => side.flatMap((one) => checkedIn(one).task_score ?? []));
  return was.length && is.length ? mean(was) - mean(is) : 0;
}
