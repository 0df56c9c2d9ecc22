import { fileURLToPath } from "node:url";
import { z } from "zod";
import type { Components } from "../core/candidate.js";
import type { Chat } from "../core/chat.js";
import { hash } from "../core/hash.js";
import type { Lab, Method, SearchResult } from "../core/lab.js";
import type { Grade } from "../core/rollout.js";
import type { Limits, Splits } from "../core/task.js";
import type { Tool } from "../core/tool.js";
import type { Stage, TeamResult } from "../core/topology.js";
import { importedBy } from "../system/sources.js";

export interface Named {
  /** The name that results show. */
  name: string;
  /** Change it when a value that its functions close over changes. Their source and imports are known without it. */
  version?: string;
}

/** Plain JSON. `input` is what the agent is asked; every other field is hidden from it. */
export interface TaskRow {
  id: string;
  input: string;
  /** The right answer. It lets `--model sim` rehearse the task, and keeps proposals from copying it. */
  expected?: string;
}

export interface TaskDefinition<R extends TaskRow = TaskRow> extends Named {
  /** What the task asks, in a sentence. The default is the prompt. */
  description?: string;
  rows: readonly R[];
  /** The IDs of the `train`, `validation` and `test` rows. */
  splits: Splits;
  /** The baseline of `role/solver`. */
  prompt: string;
  /** The rule for the final answer, which no method may edit. */
  contract?: string;
  tools?: readonly Tool[];
  limits?: Partial<Limits>;
  /** Set it if `score` uses `judge`, so that the judging model is part of a job's identity. */
  judged?: boolean;
  /** The answer in a final reply. The default is the whole reply, trimmed. */
  extract?(reply: string): string;
  /** From 0 to 1. Throw an `Outage` for a fault that is not the answer's. */
  score(row: R, answer: string, context: { judge: Chat; seed: number }): Grade | Promise<Grade>;
}

export interface MethodDefinition<Settings = unknown> extends Named, Omit<Method<Settings>, "settings" | "search"> {
  /** Validates the keys of a `grid.yaml` variant. The default allows none. */
  settings?: Method<Settings>["settings"];
  search(lab: Lab, settings: Settings): Promise<SearchResult>;
}

export interface TopologyDefinition extends Named {
  /** The baseline of each `role/<role>` text. The task's tool texts are added to them. */
  components: Components;
  run(stage: Stage): Promise<TeamResult>;
}

/** A task in code. Pass it as `dataset`, or export it as a module's default and pass the module's path. */
export function defineTask<R extends TaskRow>(definition: TaskDefinition<R>): TaskDefinition<R> {
  return withImports(definition);
}

/** An optimizer in code. It must depend on nothing but what the lab returns: that is how it resumes. */
export function defineMethod<Settings = unknown>(definition: MethodDefinition<Settings>): MethodDefinition<Settings> {
  return withImports(definition);
}

/** A way of running agents, in code. */
export function defineTopology(definition: TopologyDefinition): TopologyDefinition {
  return withImports(definition);
}

/** A symbol's value survives `{ ...definition }`, and another copy of this package can read it. */
const IMPORTS = Symbol.for("promptgrid.imports");

/** A process loads a file's imports once. */
const importsByFile = new Map<string, string>();

/** Notes a hash of the scripts that the defining file imports. That file also holds what is free to change, such as a cap. */
function withImports<T extends object>(definition: T): T {
  const caller = /(?:file:\/\/)?\/[^()]*?\.[cm]?[jt]sx?(?=[?:])/.exec(new Error().stack?.split("\n")[3] ?? "")?.[0];
  const path = caller?.startsWith("file:") ? fileURLToPath(caller) : caller;
  if (path && !importsByFile.has(path)) importsByFile.set(path, hash(importedBy(path)));
  return { ...definition, [IMPORTS]: importsByFile.get(path ?? "") };
}

export function importsOf(definition: object): unknown {
  return Reflect.get(definition, IMPORTS) ?? null;
}

const code = z.custom((value) => typeof value === "function", "Give a function");
const named = { name: z.string().min(1), version: z.string().optional() };

/** What JavaScript callers, who have no compiler, are checked against. */
export const DEFINITION_SHAPES = {
  dataset: z.looseObject({
    ...named,
    rows: z.array(z.looseObject({ id: z.string(), input: z.string(), expected: z.string().optional() })),
    splits: z.record(z.string(), z.array(z.string())),
    prompt: z.string().min(1),
    score: code,
  }),
  method: z.looseObject({ ...named, search: code }),
  topology: z.looseObject({
    ...named,
    components: z
      .record(z.string(), z.string())
      .refine(
        (texts) => Object.keys(texts).some((name) => /^(role|tool|file)\//.test(name)),
        "List at least one role/<role>, tool/<tool> or file/<path>",
      ),
    run: code,
  }),
};
