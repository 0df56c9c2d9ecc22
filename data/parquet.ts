import { isUtf8 } from "node:buffer";
import type { SchemaElement } from "hyparquet";
import { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects, parquetSchema } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { z } from "zod";
import { isRecord, parseOrNothing } from "../core/json.js";
import type { DataRecord } from "./record.js";

/** Reads one row group at a time. */
export async function* parquetRecords(path: string): AsyncGenerator<DataRecord> {
  const file = await asyncBufferFromFile(path);
  const metadata = await parquetMetadataAsync(file);
  const columns = parquetSchema(metadata).children.map((child) => child.element);
  const classes = classNamesIn(metadata.key_value_metadata?.find(({ key }) => key === "huggingface")?.value);
  let done = 0;
  for (const group of metadata.row_groups) {
    const rowEnd = done + Number(group.num_rows);
    for (const row of await parquetReadObjects({ file, metadata, compressors, utf8: false, rowStart: done, rowEnd })) {
      const cells = Object.fromEntries(columns.map((column) => [column.name, toCell(row[column.name], column)]));
      for (const [column, names] of classes) {
        const [cell, nameOf] = [cells[column], (code: unknown): string | null => names[Number(code ?? -1)] ?? null];
        if (Array.isArray(cell)) cells[`${column}_names`] ??= cell.map(nameOf);
        else cells[`${column}_name`] ??= nameOf(cell);
      }
      yield { cells, place: `${path}, row ${++done}` };
    }
  }
}

const ClassLabel = z.object({ names: z.array(z.string()) });
const Features = z.object({ info: z.object({ features: z.record(z.string(), z.unknown()) }) });

/** The hub stores a label as a number, and the names beside the rows. */
function classNamesIn(metadata = ""): [column: string, names: string[]][] {
  return Object.entries(Features.safeParse(parseOrNothing(metadata)).data?.info.features ?? {}).flatMap(
    ([column, feature]) => {
      const label = ClassLabel.safeParse([isRecord(feature) ? (feature.feature ?? feature) : feature].flat()[0]).data;
      return label ? [[column, label.names]] : [];
    },
  );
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
  if (value instanceof Uint8Array) return Buffer.from(value).toString(isUtf8(value) ? "utf8" : "base64");
  if (Array.isArray(value)) return value.map(toJson);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, toJson(item)]));
}
