import { existsSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { InputError } from "../core/errors.js";
import { isRecord } from "../core/json.js";
import { Grade } from "../core/rollout.js";
import { lastReply, type Task, type TaskContext } from "../core/task.js";
import { suggest } from "../core/text.js";
import { validate } from "../core/validate.js";
import { concealUnlessNamed } from "../system/concealed.js";
import { readYaml } from "../system/input.js";
import { sourcesOf } from "../system/sources.js";
import { tasks } from "../tasks/registry.js";
import { REPO_TASK } from "../tasks/repo/task-file.js";
import { loadDefinition } from "./choice.js";
import type { TaskDefinition, TaskRow } from "./define.js";
import type { SetupSpec } from "./spec.js";

export async function openTask(
  { grid, dataset }: Pick<SetupSpec, "grid" | "dataset">,
  context: Omit<TaskContext, "dir">,
): Promise<Task> {
  const { given, base = given, settings, dir } = dataset;
  const path = resolve(dir, base);
  const defined = await loadDefinition(dataset);
  if (statSync(path, { throwIfNoEntry: false })?.isFile()) {
    // A module may read its rows from any file that it names.
    const named = defined ? Object.keys(sourcesOf(dirname(path), [path])) : [];
    concealUnlessNamed(
      path,
      named.map((file) => resolve(dirname(path), file)),
    );
  }
  if (defined) {
    const [setting] = Object.keys(settings);
    if (setting) throw new InputError(`${given} is defined in code, and has no setting "${setting}". Leave it out.`);
    return taskFrom(defined.definition, defined.code);
  }
  const builtIn = Object.hasOwn(tasks, base) ? tasks[base] : undefined;
  if (builtIn) return (await builtIn.load())(settings, { ...context, dir });
  if (!existsSync(path)) {
    const known = [...Object.keys(tasks), ...Object.keys(grid.datasets)];
    throw new InputError(`There is no dataset or task file "${base}". ${suggest(base, known)}`);
  }
  const kind = kindOfTask(path);
  if (kind === "cases") return (await import("../tasks/cases/index.js")).loadCases(path, settings, { ...context, dir });
  if (kind === "mined")
    return (await import("../tasks/repo/index.js")).loadRepoTask(path, settings, { ...context, dir });
  const { loadTaskFile } = await import("../tasks/custom/index.js");
  return loadTaskFile(path, settings, { ...context, dir });
}

/** A folder is a suite of cases, as is a file in skill-creator's forms. */
export function kindOfTask(path: string): "code" | "cases" | "mined" | "data" {
  if (statSync(path).isDirectory()) return "cases";
  if (/\.[cm]?[jt]s$/.test(path)) return "code";
  const content = readYaml(path, z.unknown());
  if (!isRecord(content)) return Array.isArray(content) && path.endsWith(".json") ? "cases" : "data";
  if (content.schema === REPO_TASK) return "mined";
  return String(content.schema).startsWith("promptgrid/cases@") || "cases" in content || "evals" in content
    ? "cases"
    : "data";
}

function taskFrom(definition: TaskDefinition, code: string): Task<TaskRow> {
  const { name, rows, splits, prompt, description = prompt, contract = "", tools = [], judged } = definition;
  const seen = new Set<string>();
  const repeated = rows.find(({ id }) => seen.size === seen.add(id).size);
  if (repeated) throw new InputError(`${name}: two rows have the ID "${repeated.id}". Give each its own.`);
  const saying = (reply: string): { calls: []; reply: string } => ({ calls: [], reply });
  return {
    name,
    description,
    rows,
    splits,
    prompt,
    contract,
    tools,
    judged,
    identity: { code },
    ownScorer: code,
    limits: { steps: 25, tokens: 500_000, ...definition.limits },
    view: (row) => row.input,
    gold: (row) => row.expected ?? "",
    reference: ({ expected }) =>
      expected === undefined ? undefined : { right: saying(expected), wrong: saying("unsure") },
    open: async (row) => ({
      message: row.input,
      tools: [...tools],
      answer: async (conversation) => {
        const reply = lastReply(conversation);
        return { text: definition.extract ? definition.extract(reply) : reply.trim() };
      },
    }),
    score: async (row, { text }, context) =>
      validate(Grade, await definition.score(row, text, context), `${name}: the score of row ${row.id}`),
  };
}
