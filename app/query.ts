import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import type { Database } from "../analysis/database.js";
import { InputError, messageOf, PromptgridError } from "../core/errors.js";
import { plural } from "../core/numbers.js";
import { validate } from "../core/validate.js";
import { type NoticeHook, Roots, requireJobs } from "./results.js";

const Options = z.strictObject({
  sql: z.string().trim().min(1, "give a query, such as: select * from jobs"),
  roots: Roots,
  includeConfidential: z.boolean().default(false),
});
export type QueryOptions = z.input<typeof Options> & NoticeHook;
export type QueryRow = Record<string, unknown>;
/** Runs SQL over the views `jobs`, `scores`, `candidates`, `rollouts` and `checks`. */
export function query(options: QueryOptions): Promise<QueryRow[]> {
  return withResults(options, async (database, sql) => {
    const { columns, rows } = await database.select(sql);
    const all: QueryRow[] = [];
    for await (const chunk of rows) all.push(...chunk.map((row) => namedRow(columns, row)));
    return all;
  });
}

/** Lends `work` the views, the query as checked, and a folder for temporary files. */
export async function withResults<T>(
  { onNotice: notice = () => {}, ...given }: QueryOptions,
  work: (database: Database, sql: string, scratch: string) => Promise<T>,
): Promise<T> {
  const { sql, roots, includeConfidential } = validate(Options, given, "query");
  const jobs = requireJobs(roots, notice);
  for (const label of ["non-conformant", "simulated"]) {
    const count = jobs.filter((job) => job.label === label).length;
    if (count) notice(`The views hold ${plural(count, `${label} job`)}. The label column tells which.`);
  }
  const { withDatabase } = await import("../analysis/database.js");
  const scratch = mkdtempSync(join(tmpdir(), "promptgrid-query-"));
  const needs = (view: string): boolean => sql.toLowerCase().includes(view);
  try {
    return await withDatabase(jobs, { includeConfidential, notice, needs, scratch }, (database) =>
      work(database, sql, scratch).catch((error: unknown) => {
        if (error instanceof PromptgridError || (error instanceof Error && "syscall" in error)) throw error;
        const hint =
          'The views are jobs, scores, candidates, rollouts and checks. "describe jobs" lists the columns of one.';
        throw new InputError(`${messageOf(error).trimEnd()}\n${hint}`);
      }),
    );
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

export function namedRow(columns: readonly string[], row: readonly unknown[]): QueryRow {
  return Object.fromEntries(columns.map((column, index) => [column, row[index]]));
}
