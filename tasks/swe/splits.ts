import { z } from "zod";
import { ONLINE_TESTS } from "../../coding/network.js";
import type { CodingRow, RowNotes } from "../../coding/row.js";
import type { CodingParts } from "../../coding/task.js";
import { InputError } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { unique } from "../../core/lists.js";
import type { Row, Splits } from "../../core/task.js";
import { suggest } from "../../core/text.js";
import { readAsset } from "../../system/assets.js";
import { readYaml } from "../../system/input.js";
import { sampleSplits } from "../split-counts.js";
import type { SharedSettings } from "./settings.js";

const Ids = z.array(z.string());
const SplitsFile = z.looseObject({ train: Ids.optional(), validation: Ids.optional(), test: Ids.optional() });

/** The fewest rows that are dealt into splits. Fewer are all for testing. */
const FEWEST_DEALT = 5;

/** The shipped lists or, for rows that are in none of them, splits by date. */
export function splitsFor(
  rows: readonly CodingRow[],
  notes: RowNotes,
  { splits, repo }: SharedSettings,
): ReturnType<typeof shippedSplits> {
  const shipped = shippedSplits(rows);
  const own = rows.filter((row) => !repo || repo.includes(row.repo));
  if (splits || own.length < FEWEST_DEALT || Object.values(shipped.splits).flat().length) return shipped;
  const dated = own.map(({ id }) => ({ id, time: notes.get(id)?.created_at?.getTime() ?? 0 }));
  const how = dated.every(({ time }) => time) ? "by date, with the newest as test" : "at random";
  const dealt = dealByDate(how === "at random" ? dated.map(({ id }) => ({ id, time: 0 })) : dated);
  return {
    splits: dealt,
    warnings: [
      `These rows are in no standard split, so they are dealt ${how}. Give your own with --splits, or run --split all.`,
    ],
  };
}

/** The newest two fifths are for testing, at most 300, and the quarter before them for validation, at most 50. */
export function dealByDate(
  rows: readonly { id: string; time: number }[],
): Record<"train" | "validation" | "test", string[]> {
  const ids = rows.toSorted((a, b) => b.time - a.time || (hash(a.id) < hash(b.id) ? -1 : 1)).map(({ id }) => id);
  const test = Math.min(300, Math.max(1, Math.round(ids.length * 0.4)));
  const held = test + Math.min(50, Math.round(ids.length / 4));
  return { train: ids.slice(held), validation: ids.slice(test, held), test: ids.slice(0, test) };
}

/** The shipped lists, less the IDs that these rows lack. */
export function shippedSplits(rows: readonly Row[]): { splits: Splits; warnings: string[] } {
  const { train, validation } = JSON.parse(readAsset("tasks/swe/swe_search_ids.json"));
  const test = JSON.parse(readAsset("tasks/swe/swe_eval_ids.json")).ids;
  const lists = Object.entries<string[]>({ train, validation, test });
  const known = new Set(rows.map((row) => row.id));
  const splits = Object.fromEntries(lists.map(([name, ids]) => [name, ids.filter((id) => known.has(id))]));
  const short = lists.filter(([name, ids]) => splits[name]?.length !== ids.length);
  const counts = short.map(([name, ids]) => `${splits[name]?.length} of ${ids.length} ${name}`).join(", ");
  const warning = `The data holds only ${counts} rows of the standard splits. Give your own with --splits, or run --split all.`;
  return { splits, warnings: short.length ? [warning] : [] };
}

/** Every list of IDs in the file is a split. `ids` stands for `test`, as in the shipped list. */
export function readSplits(path: string, rows: readonly Row[]): Splits {
  const lists = Object.entries(readYaml(path, SplitsFile)).filter(([, value]) => Ids.safeParse(value).success);
  const splits = Object.fromEntries(lists.map(([name, ids]) => [name === "ids" ? "test" : name, ids as string[]]));
  if (!lists.length) throw new InputError(`${path} holds no list of IDs. Give it train, validation and test.`);
  const known = new Set(rows.map((row) => row.id));
  for (const [name, ids] of Object.entries(splits)) {
    const missing = ids.find((id) => !known.has(id));
    if (missing !== undefined) {
      throw new InputError(`${path}: ${name}: "${missing}" is not in the data. ${suggest(missing, [...known])}`);
    }
  }
  return splits;
}

/** The task's splits, after `--splits` and `--repo`. */
export function chooseSplits(shipped: Splits, all: readonly CodingRow[], settings: SharedSettings): Splits {
  const { splits, repo, test_network } = settings;
  const repos = unique(all.map((row) => row.repo));
  const unknown = repo?.find((name) => !repos.includes(name));
  if (unknown !== undefined)
    throw new InputError(`--repo: the data has no rows of "${unknown}". ${suggest(unknown, repos)}`);
  const rows = all.filter((row) => !repo || repo.includes(row.repo));
  const given = { ...shipped, ...(typeof splits === "string" && readSplits(splits, all)) };
  const within = (ids: readonly string[]): Splits => {
    const kept = new Set(ids);
    return Object.fromEntries(Object.entries(given).map(([name, list]) => [name, list.filter((id) => kept.has(id))]));
  };
  if (typeof splits !== "object") return withDerivedSplits(within(rows.map((row) => row.id)), rows);
  // A sample need not hold rows that are known to fail.
  const usable = rows.map((row) => row.id).filter((id) => test_network || !ONLINE_TESTS.has(id));
  const listed = new Set([given.train, given.validation, given.test].flat());
  const spare = usable.filter((id) => !listed.has(id));
  return withDerivedSplits(sampleSplits(within(usable), spare, splits), rows);
}

/** Adds `all`, and `heldout`: every row that no search has seen. It stands in for a missing `test`. */
function withDerivedSplits(splits: Splits, rows: readonly Row[]): Splits {
  const all = rows.map((row) => row.id);
  const seen = new Set([...(splits.train ?? []), ...(splits.validation ?? [])]);
  const heldout = all.filter((id) => !seen.has(id));
  return { heldout, all, ...splits, test: splits.test?.length ? splits.test : heldout };
}

/** A source's rows, with the splits that the settings ask for. Its warnings are about its own splits. */
export function withChosenSplits(parts: CodingParts & { settings: SharedSettings }): CodingParts {
  const { splits, rows, settings, warnings } = parts;
  return { ...parts, splits: chooseSplits(splits, rows, settings), warnings: settings.splits ? [] : warnings };
}
