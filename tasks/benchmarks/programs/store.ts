import { appendFileSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import type { z } from "zod";
import { InputError } from "../../../core/errors.js";
import { hash } from "../../../core/hash.js";
import { isRecord, parseOrNothing } from "../../../core/json.js";
import type { Row, TaskContext } from "../../../core/task.js";
import { type DataRecord, readRecords } from "../../../data/records.js";
import { cachePath } from "../../../system/cache.js";
import { makeWhole, writeWhole } from "../../../system/files.js";
import { unreadable } from "../../../system/input.js";
import { cellsOf, type Pool, readPool } from "../shared/rows.js";
import { slimLines } from "./slim.js";

/** An index holds finished rows, so a change to how they are made needs a new version. */
const SCHEMA = "promptgrid/test-index@1";
/** A JSON Lines file over this size is indexed where it lies. Any other file's rows are copied to the cache. */
const LARGE_BYTES = 16 * 2 ** 20;

/** How a benchmark's records hold their tests. */
export interface Layout<S extends z.ZodObject, R> {
  task: string;
  cells: S;
  /** The columns that may be huge. While the index is made, such a cell may hold only its digest. */
  heavy: string[];
  /** As for `readPool`, with the cells that hold the tests beside the row. */
  toRow(cells: z.output<S>, record: DataRecord): { row: R; tests: string[] } | string;
}

/** A row that holds only a digest of its tests, which makes them part of a job's identity. */
export type Stored<R> = R & { tests: string };

export interface TestStore<R> extends Pool<Stored<R>> {
  testsOf(row: Row): Promise<string[]>;
}

/** Where a row's JSON lies. */
interface Span {
  path: string;
  offset: number;
  length: number;
}

type Located = DataRecord & { span: Span };
type Index<R> = Pool<Stored<R>> & { spans: [id: string, span: Span][] };

/** Reads files of gigabytes once. Later starts read a small index, and a row's tests wait on disk until it is scored. */
export async function storeTests<S extends z.ZodObject, R extends Row>(
  layout: Layout<S, R>,
  paths: string[],
  { notice }: TaskContext,
): Promise<TestStore<R>> {
  const stampAll = (): string => hash(SCHEMA, paths.map(stamp));
  const stamped = stampAll();
  const indexPath = cachePath("tasks", layout.task, `${stamped}.json`);
  const kept = parseOrNothing(existsSync(indexPath) ? readFileSync(indexPath, "utf8") : "") as Index<R> | undefined;
  const index = kept?.spans?.every(([, span]) => existsSync(span.path)) ? kept : await makeIndex(layout, paths, notice);
  if (index !== kept) writeWhole(indexPath, JSON.stringify({ schema: SCHEMA, ...index }));
  const spans = new Map(index.spans);
  return {
    rows: index.rows,
    warnings: index.warnings,
    async testsOf({ id }) {
      const span = spans.get(id) as Span;
      const intact = existsSync(span.path) && (!paths.includes(span.path) || stampAll() === stamped);
      const record = intact && toRecord(await readSpan(span), `Row ${id}`);
      const made = record && layout.toRow(cellsOf(record, layout.cells), record);
      if (typeof made === "object") return made.tests;
      if (made) throw new InputError(`Row ${id} has ${made}. Leave it out with --exclude ${id}`);
      throw new InputError(`${span.path} changed or vanished while the job ran. Run the same command again.`);
    },
  };
}

async function makeIndex<S extends z.ZodObject, R extends Row>(
  { task, cells, heavy, toRow }: Layout<S, R>,
  paths: string[],
  notice: TaskContext["notice"],
): Promise<Index<R>> {
  const spans = new Map<string, Span>();
  const read = (path: string, columns: string[]): AsyncIterable<Located> => {
    const file = stamp(path);
    if (file.size <= LARGE_BYTES || !path.endsWith(".jsonl"))
      return copied(path, columns, cachePath("tasks", task, `${hash(file)}.rows`));
    notice(`Indexing ${path}. This is done once.`);
    return inPlace(path, heavy);
  };
  const toStored = (values: z.output<S>, record: DataRecord): Stored<R> | string => {
    const made = toRow(values, record);
    if (typeof made === "string") return made;
    if (!spans.has(made.row.id)) spans.set(made.row.id, (record as Located).span);
    return { ...made.row, tests: hash(made.tests) };
  };
  return { ...(await readPool(paths, cells, toStored, read)), spans: [...spans] };
}

async function* inPlace(path: string, heavy: string[]): AsyncGenerator<Located> {
  for await (const { text, number, offset, length } of slimLines(path, heavy)) {
    if (text.trim()) yield { ...toRecord(text.trim(), `${path}, line ${number}`), span: { path, offset, length } };
  }
}

async function* copied(path: string, columns: string[], copy: string): AsyncGenerator<Located> {
  const spans = await makeWhole(copy, async (draft) => {
    const written: (Span & { place: string })[] = [];
    let offset = 0;
    writeFileSync(draft, "");
    for await (const { raw, cells, place } of readRecords(path, columns)) {
      const bytes = Buffer.from(raw ?? JSON.stringify(cells));
      appendFileSync(draft, bytes);
      written.push({ path: copy, offset, length: bytes.length, place });
      offset += bytes.length;
    }
    return written;
  });
  for (const { place, ...span } of spans) yield { ...toRecord(await readSpan(span), place), span };
}

async function readSpan({ path, offset, length }: Span): Promise<string> {
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(length), 0, length, offset).finally(() => file.close());
  return buffer.toString().trim();
}

function toRecord(raw: string, place: string): DataRecord {
  const cells = parseOrNothing(raw);
  if (isRecord(cells)) return { cells, place, raw };
  throw new InputError(`${place}: this is not a row of JSON Lines in UTF-8. Is the file cut short?`);
}

/** What changes when a file does. */
function stamp(path: string): { path: string; size: number; changed: number } {
  try {
    const { size, ctimeMs } = statSync(path);
    return { path, size, changed: ctimeMs };
  } catch (error) {
    throw unreadable(path, error);
  }
}
