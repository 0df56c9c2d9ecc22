import { InputError, PromptgridError } from "../core/errors.js";
import type { Decoding } from "../system/decode.js";
import { decodeText } from "../system/decode.js";
import { unreadable } from "../system/input.js";
import { linesOf, openBytes, wholeBytes } from "./bytes.js";
import { jsonRecords } from "./json.js";
import type { DataRecord } from "./record.js";

export type { DataRecord };

export interface Reading extends Decoding {
  /** A workbook's sheet. */
  sheet?: string;
  /** The columns of a table that has no header. */
  columns?: string[];
}

/** Files that are often mistaken for data, by how they start. */
const NOT_DATA: [start: RegExp, reason: string][] = [
  [/^\xd0\xcf\cQ\xe0/, "is an old or encrypted workbook. Save it as .xlsx with no password, or as CSV UTF-8"],
  [/^version https:\/\/git-lfs/, "is a Git LFS pointer, not the data. Run `git lfs pull`"],
  [/^\s*<(!doctype|html)/i, "is a web page, not the data. Download the raw file"],
];

/**
 * The rows of a CSV, TSV, JSON or JSON Lines file, gzipped or not, or of a Parquet, Excel or YAML file.
 * JSON Lines and Parquet are streamed. The `wanted` columns, which the caller needs, help to find a table's header.
 */
export async function* readRecords(
  path: string,
  wanted: readonly string[] = [],
  { sheet, columns, ...decoding }: Reading = {},
): AsyncGenerator<DataRecord> {
  try {
    const plain = await startOf(path, false);
    const gzipped = plain.startsWith("\x1f\x8b");
    const start = gzipped ? await startOf(path, true) : plain;
    const wrong = NOT_DATA.find(([pattern]) => pattern.test(start));
    if (wrong) throw new InputError(`${path} ${wrong[1]}.`);
    if (plain.startsWith("PAR1") && !/\.[ct]sv$/i.test(path)) {
      yield* (await import("./parquet.js")).parquetRecords(path);
    } else if (await isWorkbook(path)) {
      const [{ chooseSheet, sheetsOf }, { sheetRecords }] = await Promise.all([
        import("./excel.js"),
        import("./table.js"),
      ]);
      const { name, rows } = chooseSheet(await sheetsOf(path), sheet, path);
      yield* sheetRecords(rows, `${path}, sheet ${name}, row`, wanted, columns);
    } else if (isJson(path, start)) {
      yield* jsonRecords(
        linesOf(() => openBytes(path, gzipped), path, decoding),
        path,
      );
    } else {
      const text = decodeText(await wholeBytes(openBytes(path, gzipped), path), path, decoding);
      if (/\.ya?ml(\.gz)?$/i.test(path)) yield* (await import("./yaml.js")).yamlRecords(text, path);
      else yield* (await import("./table.js")).tableRecords(text, path, wanted, columns);
    }
  } catch (error) {
    throw error instanceof PromptgridError ? error : unreadable(path, error);
  }
}

export async function isWorkbook(path: string): Promise<boolean> {
  return (await startOf(path, false)).startsWith("PK\x03\x04");
}

async function startOf(path: string, gzipped: boolean): Promise<string> {
  for await (const chunk of openBytes(path, gzipped)) return (chunk as Buffer).toString("latin1", 0, 1024);
  return "";
}

/** A cached download may have no extension, so then the first character decides. */
function isJson(path: string, start: string): boolean {
  const extension = /\.(\w+)(\.gz)?$/i.exec(path.replace(/\.gz$/i, ""))?.[1]?.toLowerCase() ?? "";
  if (["csv", "tsv", "yaml", "yml"].includes(extension)) return false;
  return ["json", "jsonl", "ndjson"].includes(extension) || /^[^!-~]*[[{]/.test(start);
}
