/** One row of a data file. */
export interface DataRecord {
  /** By column. A table's cells are text; JSON and Parquet cells are JSON values. */
  cells: Record<string, unknown>;
  /** The file and the line or row, for messages. */
  place: string;
  /** True for a line of totals in a table. */
  isTotal?: boolean;
  /** For JSON and JSON Lines, the row as it was written, where 5.0 is not 5 and big integers are exact. */
  raw?: string;
  /** The same for each column, once it has been taken apart. */
  written?: Map<string, string>;
}

/** Column names that differ only in case, spaces, hyphens or underscores name one column. */
export function columnKey(name: string): string {
  return name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_\u200b-]+/g, "");
}
