import type { Candidate } from "../../core/candidate.js";
import type { Rollout } from "../../core/rollout.js";
import type { Edit } from "../shared/edits.js";

/** Whole texts that edits are made on: those that the search starts from, or a rewrite. */
export interface Stem {
  candidate: Candidate;
  /** What it is a rewrite of. */
  parent?: Draft;
  /** The rows that its writer saw, and those that suggested its parent. */
  rows: ReadonlySet<string>;
}

/** What runs: a stem with some of its edits. */
export interface Draft {
  stem: Stem;
  edits: readonly Edit[];
  candidate: Candidate;
}

export interface Trial extends Draft {
  rollout: Rollout;
  /** Whether the row had suggested some of the draft. Such a row flatters it. */
  isOwnRow: boolean;
}
