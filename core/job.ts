import { z } from "zod";
import { Candidate } from "./candidate.js";
import { Usage } from "./chat.js";
import { CheckRates } from "./checks.js";
import { Attempt, Details } from "./rollout.js";

export const Cell = z.object({
  method: z.string(),
  dataset: z.string(),
  topology: z.string(),
  model: z.string(),
  seed: z.int(),
});
export type Cell = z.infer<typeof Cell>;

export function cellId({ method, dataset, topology, model, seed }: Cell): string {
  return [method, dataset, topology, model, seed].join("/");
}

const ids = z.array(z.string());

/** What a search is for. With `cost`, it is the cheapest texts whose score is at most `margin` points lower. */
export const Objective = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("score") }),
  z.object({ kind: z.literal("cost"), margin: z.number() }),
]);
export type Objective = z.infer<typeof Objective>;

/** An edit puts `after` in the place of `before`. Either may be empty. */
export const WeighedEdit = z.object({
  component: z.string(),
  before: z.string(),
  after: z.string(),
  kept: z.boolean(),
  /** The rows whose rollouts suggested it, in these or other words. */
  rows: ids,
  /** The rollouts that ran with it. */
  tried: z.int(),
  /** The method's estimates, which lean high for the edits that it kept. */
  effect_pp: z.number(),
  error_pp: z.number(),
  cost_ratio: z.number().optional(),
});
export type WeighedEdit = z.infer<typeof WeighedEdit>;

/** What a search's result gained over the baseline on rows that suggested none of it, with one standard error. */
export const MeasuredGain = z.object({ gain_pp: z.number(), error_pp: z.number(), rows: z.int() });
export type MeasuredGain = z.infer<typeof MeasuredGain>;

/** B's cost over A's, on the same rows. */
const CostRatio = z.object({ ratio: z.number(), unit: z.enum(["dollars", "tokens"]) });
export type CostRatio = z.infer<typeof CostRatio>;

/** `job.json`. `cell`, `settings`, `splits` and `seed` are its identity. */
export const JobFile = z.object({
  schema: z.literal("promptgrid/job@1"),
  cell: Cell,
  settings: z.looseObject({
    budget: z.number(),
    objective: Objective.optional(),
    earlier_budgets: z.array(z.int()).optional(),
    repeats: z.int().optional(),
  }),
  splits: z.object({ train: ids, validation: ids, test: ids }),
  /** The baseline. */
  seed: Candidate,

  /** The file that each text came from, as a path from the folder that the job was run in. */
  origins: z.record(z.string(), z.string()).optional(),
  simulated: z.boolean(),
  nonconformance_reasons: z.array(z.string()),
  /** The seeds that the grid asks of this configuration. */
  expected_seeds: z.array(z.int()),
  /** Whether the rows' text must stay out of reports. */
  confidential: z.boolean(),
  warnings: z.array(z.string()),
});
export type JobFile = z.infer<typeof JobFile>;

export function jobIdentity({ cell, settings, splits, seed }: JobFile): object {
  const { id: _derived, ...texts } = seed;
  return { cell, settings, splits, seed: texts };
}

/** `checks.json`: the rows that passed their check, each with the environment that was built for it, or null. */
export const ChecksFile = z.object({
  schema: z.literal("promptgrid/checks@1"),
  rows: z.record(z.string(), Details.nullable()),
});
export type ChecksFile = z.infer<typeof ChecksFile>;

/** `state.json`: the latest command on work that is not finished. */
export const StateFile = z.object({
  schema: z.literal("promptgrid/state@1"),
  started_at: z.iso.datetime(),
  /** The rollouts that were finished by then. */
  rollouts_before: z.int(),
  max_cost: z.number().optional(),
  max_tokens: z.number().optional(),
  /** Why the command left it unfinished. It is missing while the command runs, and after it was killed. */
  stopped: z.enum(["cap", "unauthorized", "server", "outage", "disk", "request", "phase", "error"]).optional(),
});
export type StateFile = z.infer<typeof StateFile>;

const Optimization = z.object({
  stop_reason: z.string(),
  budget: z.object({ maximum: z.number(), charged: z.number() }),
  /** Paid journal entries that the search did not ask for again. They are kept. */
  unused_entries: z.number().optional(),
  /** `refused` failed a check, and `kept` were accepted by the method. */
  proposals: z.object({ tried: z.int(), refused: z.int(), kept: z.int() }).optional(),
});

/** `optimization.json`, written when the search ends. */
export const OptimizationFile = Optimization.extend({
  schema: z.literal("promptgrid/optimization@1"),
  incumbent: Candidate,
  edits: z.array(WeighedEdit).optional(),
  gain: MeasuredGain.optional(),
});
export type OptimizationFile = z.infer<typeof OptimizationFile>;

const Selection = z.object({
  fallback_reason: z.enum(["validation_tie", "validation_regression", "tests_regression"]).nullable(),
  baseline_validation_score: z.number(),
  incumbent_validation_score: z.number(),
  /** Where the objective is cost, the incumbent's over the baseline's. */
  validation_cost: CostRatio.optional(),
});

/** `selection.json`, written before any test row runs. */
export const SelectionFile = Selection.extend({
  schema: z.literal("promptgrid/selection@1"),
  seed: Candidate,
  incumbent: Candidate,
  deployed: Candidate,
});
export type SelectionFile = z.infer<typeof SelectionFile>;

/** `result.json`. The optional fields may be missing from a file that another program wrote. */
export const ResultFile = z.object({
  schema: z.literal("promptgrid/result@1"),
  status: z.literal("completed"),
  protocol_conformant: z.boolean(),
  nonconformance_reasons: z.array(z.string()).optional(),
  simulated: z.boolean(),
  cell: Cell,
  /** A hash of the settings and splits. Seeds of one configuration must agree on it. */
  settings_id: z.string().optional(),
  expected_seeds: z.array(z.int()).optional(),
  /** Missing where it is the score. */
  objective: Objective.optional(),
  optimization: Optimization,
  selection: Selection,
  test: z.object({
    example_ids: ids,
    /** Where rows are not independent, the number of each one's group. The means count each group once. */
    groups: z.array(z.int()).optional(),
    /** The rows whose score differed between repeats. */
    flaky_ids: ids.optional(),
    baseline_scores: z.array(z.number()),
    deployed_scores: z.array(z.number()),
    baseline_mean: z.number(),
    deployed_mean: z.number(),
    delta_pp: z.number(),
    valid_for_aggregation: z.boolean(),
    /** What each side's test rollouts used in all. */
    baseline_usage: Usage.optional(),
    deployed_usage: Usage.optional(),
    /** Where the objective is cost, the deployed candidate's over the baseline's, with its 95% interval. */
    cost: CostRatio.extend({ ci95: z.tuple([z.number(), z.number()]).nullable() }).optional(),
    /** How many of each side's test rollouts ended in each way. */
    baseline_outcomes: z.record(z.string(), z.int()).optional(),
    deployed_outcomes: z.record(z.string(), z.int()).optional(),
    baseline_checks: CheckRates.optional(),
    deployed_checks: CheckRates.optional(),
  }),
  /** The deployed team. */
  team: z.object({ name: z.string(), topology: z.string(), size: z.number(), communication: z.string() }).optional(),
  excluded_ids: ids.optional(),
  /** Everything that this job paid for: `total`, and a part for each purpose. */
  usage: z.record(z.string(), Usage).optional(),
  /** What it would have paid alone. This counts the rollouts that it took from the evaluation cache too. */
  used: Usage.optional(),
  adjustments: z.array(z.string()).optional(),
  /** What to know before the scores or the cost are believed. These are in `warnings` too. */
  cautions: z.array(z.string()).optional(),
  warnings: z.array(z.string()).optional(),
});
export type ResultFile = z.infer<typeof ResultFile>;

/** `candidates/<id>.json`. */
export const CandidateFile = Candidate.extend({ schema: z.literal("promptgrid/candidate@1") });

/** `attempts/<rollout key>.json`, written before the attempt is graded. */
export const AttemptFile = Attempt.extend({ schema: z.literal("promptgrid/attempt@1") });
