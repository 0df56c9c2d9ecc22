import { z } from "zod";
import { Communication } from "../core/candidate.js";
import { isRecord } from "../core/json.js";
import type { Plan } from "../core/plan.js";
import type { OnProgress } from "../core/progress.js";
import { Phase } from "../core/rollout.js";
import type { MethodDefinition, TaskDefinition, TopologyDefinition } from "./define.js";

const urls = z.array(z.url({ protocol: /^https?$/ })).min(1);

/** A name from the grid, a built-in name, the path of a file, or a definition in code, which `choose` checks. */
export function nameOr<Definition>(): z.ZodType<string | Definition, string | Definition> {
  return z.custom((value) => typeof value === "string" || isRecord(value), "Give a name, a path or a definition");
}

/** What to run on: the options that every rollout depends on. */
export const SetupOptions = z.object({
  dataset: nameOr<TaskDefinition>(),
  topology: nameOr<TopologyDefinition>().default("single"),
  /** A name from the grid, a server's model ID, or `sim`. The default is the grid's first. */
  model: z.string().optional(),
  /** The path of `grid.yaml`. */
  grid: z.string().optional(),
  /** The model's dollars for a million tokens, in and out. */
  price: z.tuple([z.number().min(0), z.number().min(0)]).optional(),
  teamSize: z.int().optional(),
  communication: Communication.optional(),
  taskEndpoints: urls.optional(),
  reflectionModel: z.string().optional(),
  reflectionEndpoint: urls.optional(),
  embeddingModel: z.string().optional(),
  embeddingEndpoint: urls.optional(),
  sandbox: z.string().optional(),
  maxSteps: z.int().positive().optional(),
  maxAgentTokens: z.int().positive().optional(),
  /** Dollars after which one rollout must stop. Unlike the caps below, it is part of a job's identity. */
  maxRolloutCost: z.number().positive().optional(),
  /** The task's own settings, by their `grid.yaml` names, such as `data` or `hints`. */
  task: z.record(z.string(), z.unknown()).default({}),
});
export type SetupOptions = z.output<typeof SetupOptions>;

/** The message does not repeat the URL, which may hold a password. */
export const QueueUrl = z
  .string()
  .refine(
    (url) => /^rediss?:\/\/[^/]+(\/\d*)?$/.test(url) && URL.canParse(url),
    "Give a URL such as redis://localhost:6379",
  );

/** How to carry the work out. */
export const ExecutionOptions = z.object({
  concurrency: z.int().positive().optional(),
  maxSandboxes: z.int().positive().optional(),
  /** Caps on all spending, that of earlier runs included. Reaching one pauses. */
  maxCost: z.number().min(0).optional(),
  maxTokens: z.int().min(0).optional(),
  /** A folder where jobs share validate and test rollouts. */
  evaluationCache: z.string().optional(),
  /** The Valkey or Redis server through which workers take the rollouts. */
  queue: QueueUrl.optional(),
  exclude: z.array(z.string()).optional(),
  /** Skips the check that the user's own scorer still gives its stored scores. */
  trustScores: z.boolean().optional(),
  /** Spends without asking, in a terminal too. */
  yes: z.boolean().optional(),
  /** Says what would run, and calls no model. */
  dryRun: z.boolean().default(false),
});
export type ExecutionOptions = z.output<typeof ExecutionOptions>;

/** The points that a search for cost may lose. */
export const DEFAULT_MARGIN = 2;
/** The loss that a comparison still counts as no worse. */
export const COMPARISON_MARGIN = 5;

/** How often each row runs on each side, at most. The default is the task's, which is 1 but for cases. */
export const Repeats = z.int().min(1).max(100).optional();

export const ConfirmOptions = z.object({
  /** Ends each job with a comparison of its baseline and what it deployed, on rows that its search did not see. */
  confirm: z.boolean().default(false),
  /** The loss in points that still counts as no worse. The default is that of a job's objective, or 5. */
  margin: z.number().min(0).max(100).optional(),
  /** The most rows that a comparison may run. */
  maxRows: z.int().positive().optional(),
  repeats: Repeats,
});
export type ConfirmOptions = z.output<typeof ConfirmOptions>;

export const JobOptions = z.strictObject({
  ...ConfirmOptions.shape,
  ...SetupOptions.shape,
  ...ExecutionOptions.shape,
  method: nameOr<MethodDefinition>().default("pool"),
  seed: z.int().default(0),
  /** The job's folder. The default is `runs/<method>/<dataset>/<topology>/<model>/<seed>`. */
  out: z.string().optional(),
  budget: z.int().min(0).optional(),
  /** With `cost`, the search looks for the cheapest texts that keep the score within `margin`. */
  objective: z.enum(["score", "cost"]).optional(),
  /** A smaller job of the same cell, whose paid work is used again. */
  from: z.string().optional(),
  phase: Phase.optional(),
  allowAnyCell: z.boolean().default(false),
});
export type JobOptions = z.output<typeof JobOptions>;

export interface PlanHook {
  /** Gets the plan before anything is paid for. If it throws, nothing is. `mayAsk` is false under a cap, or with `yes`. */
  onPlan?(plan: Plan, mayAsk: boolean): void | Promise<void>;
}

export interface Hooks {
  onProgress?: OnProgress;

  /** When it aborts, nothing new starts, what is running finishes, and the call rejects with `Paused`. */
  signal?: AbortSignal;
}
