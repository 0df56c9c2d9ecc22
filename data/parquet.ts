import type { SchemaElement } from "hyparquet";
import { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects, parquetSchema } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import type { DataRecord } from "./record.js";

/** Reads one row group at a time. */
export async function* parquetRecords(path: string): AsyncGenerator<DataRecord> {
  const file = await asyncBufferFromFile(path);
  const metadata = await parquetMetadataAsync(file);
  const columns = parquetSchema(metadata).children.map((child) => child.element);
  let done = 0;
  for (const group of metadata.row_groups) {
    const rowEnd = done + Number(group.num_rows);
    for (const row of await parquetReadObjects({ file, metadata, compressors, rowStart: done, rowEnd })) {
      const cells = Object.fromEntries(columns.map((column) => [column.name, toCell(row[column.name], column)]));
      yield { cells, place: `${path}, row ${++done}` };
    }
  }
}

/** A cell as its writer saw it: the library gives decimals and 32-bit floats as doubles, and dates as instants. */
function toCell(value: unknown, { type, converted_type, scale }: SchemaElement): unknown {
  if (value instanceof Date && converted_type === "DATE") return value.toISOString().slice(0, 10);
  if (typeof value !== "number") return toJson(value);
  if (converted_type === "DECIMAL") return value.toFixed(scale ?? 0);
  const short = Number(value.toPrecision(7));
  return toJson(type === "FLOAT" && Math.fround(short) === value ? short : value);
}

function toJson(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === "number") return Number.isFinite(value) ? value : null;
  if (value == null || typeof value !== "object") return value ?? null;
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (Array.isArray(value)) return value.map(toJson);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, toJson(item)]));
}
