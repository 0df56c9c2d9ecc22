import { createHash } from "node:crypto";
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import { InputError } from "../../../core/errors.js";
import type { Row, TaskContext } from "../../../core/task.js";
import { validate } from "../../../core/validate.js";
import { columnKey, type DataRecord } from "../../../data/record.js";
import { readRecords } from "../../../data/records.js";
import { hubFile } from "../../../data/remote.js";

/** Where a benchmark lies on the hub. */
export interface Source {
  repo: string;
  revision: string;
  files: string[];
  /** Files that are never taken from a local folder. */
  never?: RegExp;
}

/** A cell that holds text. JSON writes IDs and short answers as numbers too. */
export const Text = z.union([z.string(), z.number(), z.null()]).transform((cell) => String(cell ?? ""));

/** A cell that holds JSON text. A converted file may hold the value itself. */
export const JsonText = z
  .unknown()
  .optional()
  .transform((cell) => (typeof cell === "string" ? cell : cell == null ? "" : JSON.stringify(cell)));

/** Other names that copies of the benchmarks give to `id`. */
const ID_COLUMNS = ["problemid"];

export function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

/** The hub's files, or those that `--data` names: a file, a copy of the hub's folder, or a folder of data files. */
export async function dataFiles(
  source: Source,
  data: string | undefined,
  cells: z.ZodObject,
  { notice }: TaskContext,
): Promise<string[]> {
  const paths: string[] = [];
  if (!data) {
    for (const file of source.files) paths.push(await hubFile({ ...source, file }, notice));
    return paths;
  }
  if (!isFolder(data)) return [data];
  const copies = source.files.flatMap((file) => [join(data, file), join(data, basename(file))].find(existsSync) ?? []);
  if (copies.length) return copies;
  const needed = neededColumns(cells);
  for (const name of readdirSync(data).sort()) {
    if (!/^[^.].*\.(jsonl?|ndjson|[ct]sv|parquet)(\.gz)?$/i.test(name) || source.never?.test(name)) continue;
    for await (const record of readRecords(join(data, name), needed)) {
      const found = named(record, cells);
      if (needed.every((column) => column in found)) paths.push(join(data, name));
      break;
    }
  }
  if (paths.length) return paths;
  const wanted = `${basename(source.files[0] ?? "")}, nor another file with the columns ${needed.join(", ")}`;
  throw new InputError(`The folder ${data} has no ${wanted}. Point --data at the file or its folder.`);
}

function neededColumns(cells: z.ZodObject): string[] {
  return Object.keys(cells.shape).filter((column) => !cells.shape[column].safeParse(undefined).success);
}

/** A record's cells under the schema's names, whatever their case and spacing in the file. */
function named(record: DataRecord, { shape }: z.ZodObject): Record<string, unknown> {
  const byKey = new Map(Object.entries(record.cells).map(([name, cell]) => [columnKey(name), cell]));
  const keysOf = (column: string): string[] => [columnKey(column), ...(column === "id" ? ID_COLUMNS : [])];
  const found = Object.keys(shape).map((column) => [column, keysOf(column).find((key) => byKey.has(key))]);
  return Object.fromEntries(found.flatMap(([column, key]) => (key ? [[column, byKey.get(key)]] : [])));
}

/** A record's cells, checked. */
export function cellsOf<S extends z.ZodObject>(record: DataRecord, cells: S): z.output<S> {
  const found = named(record, cells);
  const parsed = cells.safeParse(found);
  if (parsed.success) return parsed.data;
  const needed = neededColumns(cells);
  const missing = needed.find((column) => !(column in found));
  if (missing) throw new InputError(`${record.place}: no column "${missing}". Each row needs ${needed.join(", ")}.`);
  return validate(cells, found, record.place);
}

export interface Pool<R> {
  rows: R[];
  warnings: string[];
}

/**
 * Streams files into rows. `toRow` returns the row, or what an unusable record lacks, such as "no tests",
 * or nothing for a record that is no part of the task.
 */
export async function readPool<S extends z.ZodObject, R extends Row>(
  paths: readonly string[],
  cells: S,
  toRow: (cells: z.output<S>, record: DataRecord) => R | string | undefined,
  read: (path: string, columns: string[]) => AsyncIterable<DataRecord> = readRecords,
): Promise<Pool<R>> {
  const rows = new Map<string, R>();
  const leftOut = new Map<string, number>();
  const needed = neededColumns(cells);
  for (const path of paths) {
    for await (const record of read(path, needed)) {
      const made = toRow(cellsOf(record, cells), record);
      const row = typeof made === "object" && rows.has(made.id) ? "the ID of an earlier row" : made;
      if (typeof row === "object") rows.set(row.id, row);
      else if (row) leftOut.set(row, (leftOut.get(row) ?? 0) + 1);
    }
  }
  const warnings = [...leftOut].map(([reason, count]) => `Rows left out because they have ${reason}: ${count}.`);
  if (!rows.size)
    throw new InputError(`No row of ${paths.join(", ")} belongs to this task. ${warnings.join(" ")}`.trim());
  return { rows: [...rows.values()], warnings };
}

/** The ID that MAS-PromptBench gives to a row that has none of its own. */
export function textId(task: string, text: string): string {
  return `${task}_${createHash("md5").update(text).digest("hex").slice(0, 10)}`;
}
