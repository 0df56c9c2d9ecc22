import type { Candidate } from "./candidate.js";
import type { Api, Chat } from "./chat.js";
import type { ComponentDescriptor } from "./component.js";
import type { Answer, Details, Entry } from "./rollout.js";
import type { Episode, EpisodeOptions, Limits } from "./task.js";

/** A mistake that an agent is told of once, before it stops. */
export type Reminder = "call_as_text" | "nothing_changed";

/** What a program that speaks to the model itself must be told of it. */
export interface ModelFacts {
  id: string;
  api: Api;
  provider?: string;
  window?: number;
  /** The user's limit on requests at once. */
  atOnce?: number;
}

/** What a team is given for one rollout. It cannot reach the row's gold answer. */
export interface Stage {
  candidate: Candidate;
  row: { id: string; input: string };
  contract: string;
  limits: Limits;
  /** The root of this rollout's request seeds. */
  seed: number;
  /** In a masked run, the players that take part. */
  active?: readonly string[];
  /** Collects the reminders that agents are given. On a task without tools they get none. */
  reminders?: Set<Reminder>;
  chat: Chat;
  /** The model behind `chat`. */
  model?: ModelFacts;
  /** Opens a private copy of the row. It is closed when the rollout ends. */
  open(options: EpisodeOptions): Promise<Episode>;
  sameAnswer(a: string, b: string): boolean;
}

export interface TeamResult {
  answer: Answer;
  outcome: string;
  transcript: Entry[];
  details?: Details;
  trace?: Details;
}

export interface InstructionFile {
  path: string;
  text: string;
  isSkill: boolean;
  /** `later`: when the agent works near it. `opened`: if the agent chooses to read it. */
  loads: "always" | "later" | "opened" | "never";
  /** The bytes after which the program cuts it off. */
  limit?: number;
  /** What the model sees of a skill before it opens it. */
  listing?: string;
}

/** A topology, fitted to one task. */
export interface Topology {
  /** The baseline: the texts and team that a search starts from. */
  seed: Candidate;
  /** Baselines of other teams that a method may switch to. */
  alternatives?: Candidate[];
  /** Everything besides the candidate that can change a rollout, such as a hash of an agent's code. */
  identity?: Record<string, unknown>;
  /** For a program that speaks to the model itself, the APIs that it can speak. */
  apis?: readonly Api[];
  run(stage: Stage): Promise<TeamResult>;
  /** The variables that its role templates are given, where they are known. */
  variables?: readonly string[];
  /** For a program that reads the texts by rules of its own. By default a text is literal, or Jinja if its baseline is. */
  describe?(component: string, baselineText: string): ComponentDescriptor;
  /** The file on this machine that each text came from. */
  origins?: Record<string, string>;
  /** The files on this machine that the agent's program is made of. */
  sources?: readonly string[];
  /** For a program that does not load all that it is given: what it loads of a candidate, and in words what it does not. */
  loaded?(candidate: Candidate): { identity: unknown; unread: string[] };
  /** For an agent that reads a project's instructions, each file of them and how it loads. */
  instructions?: InstructionFile[];
  /** For a program with tools of its own, their names. */
  tools?(): Promise<string[]>;
  /** The agent with none of the project's instructions, where that takes more than removing its texts. */
  bare?: Candidate;
  /** True when the agent has a dollar limit of its own, so that the price can change a score. */
  stopsAtCost?: boolean;
  close?(): Promise<void>;
}
