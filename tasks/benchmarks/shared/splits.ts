import { createHash } from "node:crypto";
import { z } from "zod";
import { InputError } from "../../../core/errors.js";
import { sum, unique } from "../../../core/lists.js";
import type { Row, Splits } from "../../../core/task.js";
import { readAsset } from "../../../system/assets.js";
import { readYaml } from "../../../system/input.js";
import type { CommonSettings } from "../../declared.js";
import { sampleSplits } from "../../split-counts.js";
import { type Pool, Text } from "./rows.js";

const NAMES = ["train", "validation", "test"] as const;
type Name = (typeof NAMES)[number];
type Lists = Record<Name, string[]>;

const Ids = z.array(Text).default([]);
const ListsFile = z.object({ train: Ids, validation: Ids, test: Ids });

/** MAS-PromptBench's ID lists for a task. */
export function publishedSplits(task: string): Lists {
  return ListsFile.parse(JSON.parse(readAsset(`tasks/benchmarks/${task}/splits.json`)));
}

/** IDs in the order in which MAS-PromptBench deals them to train and validation. */
export function inSplitOrder(task: string, ids: readonly string[]): string[] {
  const salt = task === "lcb" ? "livecodebench" : task;
  const keyed = ids.map((id) => ({ id, key: createHash("sha256").update(`0|${salt}|${id}`).digest("hex") }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ id }) => id);
}

/**
 * The rows that pass `keep`, and their splits. A published ID never changes its split, whatever part of the data is
 * at hand, so no published test row is ever trained on.
 */
export function withSplits<R extends Row>(
  task: string,
  pool: Pool<R>,
  settings: CommonSettings,
  keep: (row: R) => boolean = () => true,
): Pool<R> & { splits: Splits } {
  const rows = pool.rows.filter(keep);
  if (!rows.length) throw new InputError(`No row of ${task} passes the filters given. Leave one out.`);
  const all = rows.map((row) => row.id);
  const present = new Set(all);
  const { splits } = settings;
  const lists = typeof splits === "string" ? readLists(splits, pool.rows) : publishedSplits(task);
  const found = mapLists((name) => lists[name].filter((id) => present.has(id)));
  const listed = new Set(Object.values(lists).flat());
  const spare = all.filter((id) => !listed.has(id));
  if (typeof splits === "object") {
    return { rows, splits: { ...sampleSplits(found, spare, splits), all }, warnings: pool.warnings };
  }
  if (splits || NAMES.every((name) => found[name].length === lists[name].length)) {
    return { rows, splits: { ...found, all }, warnings: pool.warnings };
  }
  const filled = fillEmpty(task, found, lists, spare);
  return { rows, splits: { ...filled, all }, warnings: [...pool.warnings, describe(lists, found, filled)] };
}

function mapLists(list: (name: Name) => string[]): Lists {
  return { train: list("train"), validation: list("validation"), test: list("test") };
}

function readLists(path: string, rows: readonly Row[]): Lists {
  const file = readYaml(path, ListsFile);
  const known = new Set(rows.map((row) => row.id));
  if (!Object.values(file).flat().length) throw new InputError(`${path} needs lists named ${NAMES.join(", ")}.`);
  return mapLists((name) => {
    const unknown = file[name].find((id) => !known.has(id));
    if (unknown === undefined) return unique(file[name]);
    throw new InputError(
      `${path}: ${name}: the data has no row "${unknown}". Remove it, or pass the data that has it.`,
    );
  });
}

/** Deals spare rows to the empty splits by the published rule: the first to test, the rest in hash order. */
function fillEmpty(task: string, found: Lists, published: Lists, spare: string[]): Lists {
  const empty = (["test", "validation", "train"] as const).filter((name) => !found[name].length);
  const sizes = { train: 0, validation: 0, test: 0 };
  let left = spare.length;
  for (const [index, name] of empty.entries()) {
    const share = published[name].length / sum(empty.slice(index).map((later) => published[later].length));
    sizes[name] = Math.min(left, published[name].length, Math.max(1, Math.round(left * share)));
    left -= sizes[name];
  }
  const rest = inSplitOrder(task, spare.slice(sizes.test));
  const dealt = {
    test: spare.slice(0, sizes.test),
    train: rest.slice(0, sizes.train),
    validation: rest.slice(sizes.train, sizes.train + sizes.validation),
  };
  return mapLists((name) => [...found[name], ...dealt[name]]);
}

function describe(published: Lists, found: Lists, filled: Lists): string {
  const held = NAMES.map((name) => `${found[name].length} of ${published[name].length} ${name}`);
  const made = NAMES.filter((name) => filled[name].length > found[name].length);
  const empty = NAMES.filter((name) => !filled[name].length);
  return [
    `Only part of the published splits is in use (${held.join(", ")} rows), so scores do not compare with published ones.`,
    made.length && `Other rows fill ${made.map((name) => `${name} (${filled[name].length})`).join(", ")}.`,
    empty.length && `No row is left for ${empty.join(" or ")}: choose your own splits with --splits FILE.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** How many test rows share a key, such as their dialogue, with a row that a method may see. */
export function sharedWithTest<R extends Row>(rows: readonly R[], splits: Splits, key: (row: R) => string): number {
  const keys = new Map(rows.map((row) => [row.id, key(row)]));
  const seen = new Set([...(splits.train ?? []), ...(splits.validation ?? [])].map((id) => keys.get(id)));
  return (splits.test ?? []).filter((id) => seen.has(keys.get(id))).length;
}
