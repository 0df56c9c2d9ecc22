import type { Chat, Message } from "./chat.js";
import type { Abilities, Check } from "./checks.js";
import type { TaskOutputs } from "./outputs.js";
import type { Answer, Attempt, Details, Grade } from "./rollout.js";
import type { Tool, ToolDefinition } from "./tool.js";
import type { Mount, Workspace } from "./workspace.js";

/** Plain JSON, with no path of this machine in it: a job's identity holds a hash of its rows. */
export interface Row {
  id: string;
}

/** ID lists by name. A job needs `train`, `validation` and `test`. */
export type Splits = Record<string, string[]>;

/** Bounds on one agent: its requests, and the tokens they use in all. */
export interface Limits {
  steps: number;
  tokens: number;
}

export interface EpisodeOptions {
  /** True when the answer passes between agents as text, and false when one agent works alone. */
  relayed: boolean;
  /** Further folders that the agent needs in the workspace, such as tool bundles. */
  mounts?: Mount[];
}

/** One agent's, or one cooperating team's, private copy of a row. It holds no gold answer. */
export interface Episode {
  /** The first user message. It contains the row's public view. */
  message: string;
  /** The conversation that `message` tells as one text. An agent that can take turns is given these in its place. */
  turns?: Message[];
  tools: Tool[];
  /** Values for the role templates. */
  variables?: Record<string, unknown>;
  /** Replaces the task's contract for this episode. */
  contract?: string;
  workspace?: Workspace;
  /** Asks the answering agent for one more reply, without tools, when its conversation lacks an answer. */
  followUp?(conversation: readonly Message[]): string | undefined;
  /** Whether there is nothing to submit yet, although an agent with these tools could make something. */
  isUntouchedBy?(tools: readonly string[]): Promise<boolean>;
  /** What is submitted, given the answering agent's conversation. */
  answer(conversation: readonly Message[]): Promise<Answer>;
  close?(): Promise<void>;
}

/** A way through a row: tool calls in order, then a reply. `shell` does the same work with bash alone. */
export interface Solution {
  calls: { name: string; arguments: Record<string, unknown> }[];
  reply: string;
  shell?: string;
}

/** What rows need before they can run, such as images, builds or packages. */
export interface Preparation<R extends Row = Row> {
  /** What to say about running these rows here, such as the disk that they need. */
  needs?(rows: readonly R[]): Promise<string[]>;
  /** True when getting them ready takes long. Every command then says what they need, and not `doctor` alone. */
  isSlow?: boolean;
  /** Why some of these rows cannot run, if only a change of identity could mend that. */
  lacks?(rows: readonly R[]): string | undefined;
  /** Why checking all of these rows ahead of their use would cost too much, if it would. */
  tooManyToCheck?(rows: readonly R[]): string | undefined;
  /** Told which rows are about to run, so that slow downloads can start early. */
  expect?(rows: readonly R[]): void;
  /** What was built for a row. Work that has begun refuses another. */
  environment?(row: R): Promise<Details | undefined>;
}

export interface Scoring {
  judge: Chat;
  seed: number;
  /** How the answer came about, where an agent gave it. */
  attempt?: Pick<Attempt, "transcript" | "trace">;
}

export interface Task<R extends Row = Row> {
  name: string;
  /** What the task asks, in a sentence. */
  description: string;
  /** Everything besides rows and texts that can change a score: settings, scorer and tool versions, environment. */
  identity: Record<string, unknown>;
  rows: readonly R[];
  splits: Splits;
  /** The baseline of `role/solver`. */
  prompt: string;
  /** The file that holds the prompt, if one does. */
  promptFile?: string;
  /** The final-answer rule. The harness adds it outside the text that a method may edit. */
  contract: string;
  /** The tools that every row offers. Their texts are components. */
  tools: readonly ToolDefinition[];
  limits: Limits;
  /** The path of the task's team file. Without one it gets general roles. */
  teams?: string;
  /** What a reader of the results should know, such as a leak between splits. */
  warnings?: string[];
  /** True when each row brings tools of its own for the agent to work with. */
  rowTools?: boolean;
  /** True when `score` asks the judge, so that the judging model is part of the identity. */
  judged?: boolean;
  /** True when a rollout starts a sandbox, so that `--max-sandboxes` counts it. */
  sandboxed?: boolean;
  /** True when the rows must not be republished. Reports then leave their text out unless asked. */
  confidential?: boolean;
  /** For a scorer in the user's own code, a hash of what can be seen of it. Its stored answers are scored again. */
  ownScorer?: string;
  /** True when that hash covers all of the scorer, so that its stored scores need no checking. */
  isScorerKnown?: boolean;
  /** For a task with checks on what the agent did. `requireAble` refuses those that could never fire. */
  checks?: { shared: readonly Check[]; of(row: R): Check[]; requireAble(abilities: Abilities): Promise<void> };
  /** For a task that tests a project's instructions. With `skills`, the agent gets just those files, each by its path among skills. `home` is the project, where that is not the current folder. */
  instructions?: { skills?: Record<string, string>; home?: string };
  /** Whether these messages show all that the row asks, so that the rollout can end. */
  isDecided?(row: R, messages: readonly Message[]): boolean;
  /** The names that its episodes give to role templates. */
  variables?: string[];
  outputs?: TaskOutputs;

  /** How often a row runs in a test, unless the user says. */
  repeats?: number;
  /** The group of rows that it is not independent of, and its label where every label must have as many rows. */
  kinOf?(row: R): { group?: string; label?: string };
  /** Why no score on the row would mean anything, if that is so. It is then run only when it is named. */
  flawOf?(row: R): string | undefined;
  /** Whether instructions tell of the very change that the row asks for. */
  givesAway?(row: R, instructions: string): boolean;
  /** The row as anyone may see it: no gold answer, no hidden test. */
  view(row: R): string;
  /** The same as turns, for a row that is a conversation. */
  turns?(row: R): Message[] | undefined;
  /** The gold answer as text, so that a proposal which copies it can be refused. */
  gold?(row: R): string;
  /** For a judged task, an earlier reply to the row, if a person approved of it or turned it down. */
  rated?(row: R): { reply: string; isGood: boolean } | undefined;
  /** A right way through the row, and an ordinary wrong one. */
  reference?(row: R, options: EpisodeOptions): { right: Solution; wrong: Solution } | undefined;
  /** Throws if the row cannot be scored here. Called before money is first spent on it. */
  check?(row: R): Promise<void>;
  preparation?: Preparation<R>;
  open(row: R, options: EpisodeOptions): Promise<Episode>;
  /** A wrong answer is a score. A fault of the grader is thrown as an `Outage`. */
  score(row: R, answer: Answer, context: Scoring): Promise<Grade>;
  /** Whether two answers count as one in a vote. By default, when equal apart from white space. */
  sameAnswer?(a: string, b: string): boolean;

  close?(): Promise<void>;
}

export interface TaskContext {
  /** The folder that relative paths in the settings start from. */
  dir: string;
  /** `--sandbox`. Undefined picks the best one installed. */
  sandbox: string | undefined;
  /** False when no real model writes the code that will run, so that a missing sandbox need not be refused. */
  untrusted: boolean;
  /** When `dir` holds the files of an earlier commit: the root of its tree, and that of today's. */
  snapshot?: { tree: string; today: string };
  /** Tells the user something, such as that a download has begun. */
  notice(text: string): void;
}

/** `settings` holds a `grid.yaml` variant's keys and the task flags, in snake case. A task validates its own. */
export type TaskLoader = (settings: Record<string, unknown>, context: TaskContext) => Promise<Task>;

/** Whether its episodes are work in a repository. */
export function hasCheckout({ variables }: Task): boolean {
  return variables?.includes("working_dir") ?? false;
}

/** The text of the last assistant message. */
export function lastReply(conversation: readonly Message[]): string {
  return conversation.findLast((message) => message.role === "assistant")?.content ?? "";
}

/** Whether it has the rows that a job needs. */
export function hasSplits({ splits }: Task): boolean {
  return ["train", "validation", "test"].every((name) => splits[name]?.length);
}
