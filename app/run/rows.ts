import { z } from "zod";
import { InputError } from "../../core/errors.js";
import { unique } from "../../core/lists.js";
import type { Task } from "../../core/task.js";
import { suggest } from "../../core/text.js";

/** Which rows to work on: `only`, or else a stretch of a split. */
export const RowChoice = z.object({
  split: z.string().optional(),
  only: z.array(z.string()).min(1).optional(),
  offset: z.int().min(0).default(0),
  limit: z.int().positive().optional(),
});
export type RowChoice = z.output<typeof RowChoice>;

export function requireRow(task: Task, known: ReadonlySet<string>, id: string, place: string): void {
  if (!known.has(id)) throw new InputError(`${place}: ${task.name} has no row "${id}". ${suggest(id, [...known])}`);
}

export function chooseRows(
  task: Task,
  { only, split = "test", offset, limit }: RowChoice,
  admitted?: ReadonlySet<string>,
): string[] {
  const splits: Task["splits"] = { all: task.rows.map((row) => row.id), ...task.splits };
  const ids = only ?? (Object.hasOwn(splits, split) ? splits[split] : undefined);
  if (!ids) throw new InputError(`${task.name} has no split "${split}". ${suggest(split, Object.keys(splits))}`);
  const chosen = unique(ids)
    .filter((id) => admitted?.has(id) ?? true)
    .slice(offset, limit && offset + limit);
  const source = only ? "--only" : `The ${split} split`;
  if (!chosen.length) {
    const fix = ids.length ? `--offset ${offset} leaves none` : "pass --split all, or --only with IDs";
    throw new InputError(`${source} has ${ids.length} rows of ${task.name}: ${fix}.`);
  }
  const known = new Set(splits.all);
  for (const id of chosen) requireRow(task, known, id, source);
  return chosen;
}
