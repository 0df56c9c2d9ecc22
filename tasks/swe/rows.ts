import type { z } from "zod";
import type { CodingRow, RowNotes } from "../../coding/row.js";
import { Notes, RowFields } from "../../coding/row.js";
import { InputError } from "../../core/errors.js";
import { validate } from "../../core/validate.js";

import { inSweBenchForm } from "./sets.js";

export function toRow(cells: unknown, place: string): CodingRow {
  const fields = validate(RowFields, inSweBenchForm(cells, place), place);
  return { id: fields.instance_id, ...fields };
}

/** A job's identity holds a hash of each row, so the fields that decide no grade are kept beside the rows. */
export async function readRows(path: string): Promise<{ rows: CodingRow[]; notes: RowNotes }> {
  const { readRecords } = await import("../../data/records.js");
  const rows = new Map<string, CodingRow>();
  const notes = new Map<string, z.infer<typeof Notes>>();
  for await (const { cells, place } of readRecords(path)) {
    const row = toRow(cells, place);
    if (rows.has(row.id)) throw new InputError(`${place}: ${row.id} is there twice. Keep one.`);
    rows.set(row.id, row);
    notes.set(row.id, Notes.parse(cells));
  }
  if (!rows.size) throw new InputError(`${path} holds no rows.`);
  return { rows: [...rows.values()], notes };
}
