import { statSync } from "node:fs";
import { resolve } from "node:path";
import {
  DuckDBArrayValue,
  type DuckDBConnection,
  DuckDBDecimalValue,
  DuckDBInstance,
  DuckDBListValue,
  DuckDBMapValue,
  DuckDBStructValue,
  type DuckDBValue,
} from "@duckdb/node-api";
import { at, mean } from "../core/lists.js";
import { plural } from "../core/numbers.js";
import { addSpent, spentOn } from "../core/spent.js";
import { byGroup } from "../core/trials.js";
import { readAsset } from "../system/assets.js";
import { linesOf } from "../system/line-file.js";
import { WorkFolder } from "../system/work-folder.js";
import { type FoundJob, isConfidential, unlessBroken } from "./jobs.js";
import { lineageOf } from "./lineage.js";
import { JobRecord, type ReadOptions } from "./record.js";
import { points } from "./statistics.js";
import { workLineOf } from "./works.js";

type Row = Record<string, string | number | boolean | null | undefined>;

/** Room for a journal's longest rollout line. Longer lines hold embeddings, which no view reads. */
const LONGEST_LINE = 4 * 2 ** 20;

export interface Selected {
  columns: string[];
  /** In chunks of about two thousand. */
  rows: AsyncIterable<unknown[][]>;
}

export interface Database {
  select(sql: string): Promise<Selected>;
  writeParquet(sql: string, file: string): Promise<void>;
}

/**
 * An in-memory database with the views of `views.sql`, for as long as `work` runs. `needs` says which views the query
 * may use, so that the files behind the others are not read.
 */
export async function withDatabase<T>(
  jobs: readonly FoundJob[],
  options: ReadOptions & { needs(view: string): boolean; scratch: string },
  work: (database: Database) => Promise<T>,
): Promise<T> {
  const settings = { autoinstall_known_extensions: "false", memory_limit: "2GB", temp_directory: options.scratch };
  const instance = await DuckDBInstance.create(":memory:", settings);
  const connection = await instance.connect();
  try {
    await connection.run(readAsset("analysis/sql/tables.sql"));
    const fill = async (table: string, rowsOf: (job: FoundJob) => Row[]): Promise<void> => {
      const columns = (await connection.run(`from files.${table}`)).columnNames();
      const appender = await connection.createAppender(table, "files");
      for (const job of jobs) {
        for (const row of rowsOf(job)) {
          for (const value of columns.map((column) => (column === "job" ? job.dir : row[column]))) {
            // As text, so that no number passes through a narrower type on its way in.
            if (value === null || value === undefined) appender.appendNull();
            else appender.appendVarchar(String(value));
          }
          appender.endRow();
        }
      }
      appender.closeSync();
    };
    await fill("jobs", (job) => [jobRow(job)]);
    if (options.needs("scores")) await fill("scores", scoreRows);
    if (options.needs("candidates")) await fill("candidates", (job) => candidateRows(new JobRecord(job, options)));
    if (["rollouts", "checks"].some(options.needs)) await fill("journals", (job) => journalRows(job, options));
    await connection.run(await linesView(connection));
    await connection.run(readAsset("analysis/sql/views.sql"));
    return await work({
      select: (sql) => select(connection, sql),
      async writeParquet(sql, file) {
        await connection.run(`create temporary table result as ${sql}`);
        await connection.run(`copy result to ${sqlText(file)} (format parquet)`);
      },
    });
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

async function select(connection: DuckDBConnection, sql: string): Promise<Selected> {
  // Whole, and not streamed, so that a query which fails late has printed nothing.
  const result = await connection.run(sql);
  async function* rows(): AsyncGenerator<unknown[][]> {
    for await (const chunk of result.yieldRows()) yield chunk.map((row) => row.map(plain));
  }
  return { columns: result.deduplicatedColumnNames(), rows: rows() };
}

/** A DuckDB value as JSON can hold it. Dates, and whole numbers too large to be exact, become text. */
function plain(value: DuckDBValue): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof DuckDBDecimalValue) return value.toDouble();
  if (value instanceof DuckDBListValue || value instanceof DuckDBArrayValue) return value.items.map(plain);
  if (value instanceof DuckDBMapValue) {
    return Object.fromEntries(value.entries.map((entry) => [String(entry.key), plain(entry.value)]));
  }
  if (!(value instanceof DuckDBStructValue)) return String(value);
  return Object.fromEntries(Object.entries(value.entries).map(([name, item]) => [name, plain(item)]));
}

function sqlText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** Journals are read as plain lines, because DuckDB's JSON reader drops a line that holds half a surrogate pair. */
async function linesView(connection: DuckDBConnection): Promise<string> {
  const paths = (await connection.runAndReadAll("select path from files.journals")).getRows();
  const files = paths.map(([path]) => sqlText(String(path).replace(/[*?[]/g, "[$&]")));
  const source = files.length
    ? `read_csv([${files.join(", ")}], columns = {line: varchar}, delim = chr(1), quote = '', escape = '', header = false,
        auto_detect = false, hive_partitioning = false, ignore_errors = true, filename = true,
        max_line_size = ${LONGEST_LINE}, buffer_size = ${2 * LONGEST_LINE})`
    : "(select '' as line, '' as filename limit 0)";
  return `create view files.lines as from ${source}`;
}

function jobRow({ cell, label, result, confirmation, parts }: FoundJob): Row {
  const standing = { ...cell, label, simulated: label === "simulated", protocol_conformant: label === "conformant" };
  if (!result) return { ...standing, status: "unfinished" };
  const { optimization, selection, test, team, usage } = result;
  const [baseline_mean, deployed_mean] = [
    mean(byGroup(test.baseline_scores, test.groups)),
    mean(byGroup(test.deployed_scores, test.groups)),
  ];
  return {
    ...standing,
    status: "completed",
    fallback_reason: selection.fallback_reason,
    baseline_validation_score: selection.baseline_validation_score,
    incumbent_validation_score: selection.incumbent_validation_score,
    ...addSpent([spentOn([usage?.total]), ...parts.map((part) => workLineOf(part, () => {}).paid)]),
    used_tokens: spentOn([result.used]).tokens,
    used_cost: spentOn([result.used]).cost,
    confirmed_verdict: confirmation?.verdict,
    confirmed_rows: confirmation?.rows,
    confirmed_delta_pp: confirmation?.delta_pp,
    test_rows: test.example_ids.length,
    baseline_mean,
    deployed_mean,
    delta_pp: points(deployed_mean - baseline_mean),
    budget: optimization.budget.maximum,
    charged: optimization.budget.charged,
    stop_reason: optimization.stop_reason,
    team: team?.name,
    team_size: team?.size,
  };
}

function scoreRows({ result }: FoundJob): Row[] {
  if (!result) return [];
  const { example_ids, baseline_scores, deployed_scores } = result.test;
  return example_ids.map((row_id, row) => ({
    row_id,
    baseline: at(baseline_scores, row),
    deployed: at(deployed_scores, row),
  }));
}

function candidateRows(record: JobRecord): Row[] {
  const { steps } = lineageOf(record);
  return steps.map(({ number, candidate: id, parents, changes, ...step }) => {
    const candidate = record.candidate(id);
    return {
      ...step,
      step: number,
      candidate: id,
      parents: JSON.stringify(parents.map((parent) => at(steps, parent).candidate)),
      changed: JSON.stringify(changes.map(({ component }) => component)),
      incumbent: step.incumbent && record.incumbent !== undefined,
      components: candidate && JSON.stringify(record.textsOf(candidate), wellFormed),
    };
  });
}

function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === "string" ? value.replace(/\p{Cs}/gu, "\ufffd") : value;
}

function journalRows({ dir }: FoundJob, { includeConfidential, notice }: ReadOptions): Row[] {
  const folder = new WorkFolder(dir);
  // Reading the first entry checks the journal's version. Destructuring then closes the file.
  const readable = unlessBroken(notice, () => {
    const [first] = folder.entries();
    return first;
  });
  if (!readable) return [];
  const withheld = !includeConfidential && isConfidential(unlessBroken(notice, () => folder.read("job")));
  const overlong = countOverlong(folder.journalPath);
  if (overlong) {
    notice?.(
      `${folder.journalPath}: the rollouts view lacks ${plural(overlong, "rollout")} of over 4 MiB. Keep a scorer's details smaller.`,
    );
  }
  return [{ path: resolve(folder.journalPath), withheld }];
}

/** DuckDB would drop these lines without a word. */
function countOverlong(journal: string): number {
  let count = 0;
  if (statSync(journal).size < LONGEST_LINE) return count;
  for (const line of linesOf(journal))
    if (line.length > LONGEST_LINE / 3 && Buffer.byteLength(line) >= LONGEST_LINE && line.includes('"type":"rollout"'))
      count++;
  return count;
}
