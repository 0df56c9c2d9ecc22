import type { z } from "zod";
import type { Candidate, Components, Team } from "./candidate.js";
import type { Finish, Message, Sampling } from "./chat.js";
import type { ComponentDescriptor } from "./component.js";
import type { MeasuredGain, Objective, WeighedEdit } from "./job.js";
import type { Random } from "./random.js";
import type { Entry, Rollout } from "./rollout.js";

/** A row as a method sees it: its public view, with no gold answer. */
export interface Example {
  id: string;
  input: string;
}

export interface RunOptions {
  /** Runs with the same key give each row the same request seeds, whatever the candidate. */
  seedKey?: string;
  /** Runs the team with only these of its players. */
  active?: readonly string[];
}

export interface AskOptions extends Sampling {
  /** `task` is a plain call to the model under study. The default is the reflection model. */
  model?: "reflection" | "task";
}

/** A reply with its thinking removed. Unless `finish` is `stop`, the text is incomplete. */
export interface Reply {
  text: string;
  finish: Finish;
}

/** What a child changes in its first parent. */
export interface Changes {
  components?: Components;
  demonstrations?: Record<string, string>;
  /** With a new team, `components` must hold all of that team's texts. */
  team?: Team;
  /** The reply that the texts came from. One that was cut off is never a candidate. */
  reply?: Reply;
  /** Why no texts could be read from that reply. The proposal is then refused. */
  unreadable?: string;
}

export interface Verdict {
  accepted: boolean;
  reason: string;
  /** The candidate's mean, if the method has one that compares across candidates. The progress line shows it. */
  score?: number;
  /** True when `score` comes from a model, and was not measured. It is then kept, but not shown as progress. */
  isEstimate?: boolean;
}

/**
 * All that a method can do. Every paid call is journaled under its scope and its count within that scope,
 * so a method that depends on nothing else is resumed by running it again. A method must not catch errors.
 */
export interface Lab {
  readonly task: { name: string; description: string; contract: string };
  readonly train: readonly Example[];
  readonly validation: readonly Example[];
  /** The baseline: the texts and team that the search starts from. */
  readonly seed: Candidate;
  /** Baselines of other teams that the method may switch to. Empty unless the topology is `auto`. */
  readonly alternatives: readonly Candidate[];
  readonly objective: Objective;
  /** With `--from`, the budgets of the searches that this one goes on from, smallest first. Their calls are free to repeat. */
  readonly earlierBudgets: readonly number[];

  readonly random: Random;
  readonly budget: number;
  /** Rollouts left. It may be read only when nothing is in flight. */
  readonly remaining: number;

  /** The components of a candidate that this job may edit, roles first. */
  editable(candidate: Candidate): string[];
  /** What a component is, and what an edit of it must respect. */
  describe(component: string): ComponentDescriptor;
  /** One charged rollout per row, concurrently, in row order. Asking for more than `remaining` is an error. */
  run(candidate: Candidate, rows: readonly Example[], options?: RunOptions): Promise<Rollout[]>;
  transcript(rollout: Rollout): Promise<Entry[]>;
  /** The real fix of a coding task's train row, for reflection to read. No other row has one. */
  fixOf(row: string): string | undefined;
  /** An uncharged model call. A request too long for the model's window loses its middle. */
  ask(messages: string | Message[], options?: AskOptions): Promise<Reply>;
  /** One vector per text, from the embedding model. */
  embed(texts: readonly string[]): Promise<number[][]>;
  /** Checks a new candidate and records its lineage. A refused one is recorded with the reason, and gives nothing. */
  propose(parents: readonly Candidate[], changes: Changes): Candidate | undefined;
  /** Why `propose` would refuse these changes, if it would. It records nothing. */
  refusal(parent: Candidate, changes: Changes): string | undefined;
  /** Records what the method made of a candidate. */
  judge(candidate: Candidate, verdict: Verdict): void;
  /** Tells the user something about the search, and keeps it with the job. */
  note(text: string): void;
  /** A lab for one concurrent branch, with its own call counter and random stream. */
  scope(label: string | number): Lab;
}

export interface SearchResult {
  incumbent: Candidate;
  stopReason: string;
  /** For a method that weighs edits one by one, what it made of each. */
  edits?: WeighedEdit[];
  /** For a method that measures it, the incumbent's gain on rows that suggested none of its changes. */
  gain?: MeasuredGain;
}

/** The size of a job, known before anything is paid for. */
export interface Problem {
  budget: number;
  train: number;
  validation: number;
  team: Team;
}

export interface Method<Settings = unknown> {
  /** Validates a `grid.yaml` variant's keys, and fills in the defaults. */
  settings: z.ZodType<Settings>;
  /** True when the method leaves tool texts alone. */
  rolesOnly?: boolean;
  /** True when it calls `lab.embed`, so that the embedding model is required, and part of the identity. */
  embeds?: boolean;
  /** True when it can search for the cheapest texts, by `lab.objective`. */
  lowersCost?: boolean;
  /** The smallest budget that buys one proposal, and about how many this budget buys. */
  plan?(problem: Problem, settings: Settings): { minimum: number; proposals: number };
  /** Why the method cannot work on this problem. */
  unfit?(problem: Problem, settings: Settings): string | undefined;
  search(lab: Lab, settings: Settings): Promise<SearchResult>;
}
