import type { Attempt, Rollout } from "./rollout.js";

export type Line = Record<string, unknown>;

export interface Resolutions {
  resolved: number;
  official_resolved: number;
  /** The rows where the hardened verdict is not the official one. */
  differences: { instance_id: string; resolved: boolean; reason: string }[];
  /** Where test kits graded every row, so that no official harness had a say. */
  kits?: string[];
}

/** What a benchmark with a harness of its own adds to the summary of `run`. */
export interface OfficialSummary extends Partial<Resolutions> {
  official_command?: string;
  /** The release of the harness that the command needs, if the latest will not do. */
  official_requires?: string;
}

/** The files that `run` writes for a benchmark whose own tools read them. */
export interface TaskOutputs {
  /** The field of a result or a prediction that names its row. */
  idField: string;
  /** How many rows to run when none are chosen, where all would be slow to get ready. */
  firstTry?: number;
  /** A row's own fields in `results.jsonl`. */
  result(rollout: Rollout): Line;
  prediction(row: string, attempt: Attempt, model: string): Line;
  writeRow(dir: string, rollout: Rollout, attempt: Attempt): void;
  summary(rollouts: readonly Rollout[], predictionsPath: string): OfficialSummary;
}
