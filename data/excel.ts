import { statSync } from "node:fs";
import readWorkbook from "read-excel-file/node";
import { InputError, messageOf } from "../core/errors.js";
import { suggest } from "../core/text.js";
import { columnKey } from "./record.js";

const MAX_BYTES = 50 * 2 ** 20;

export interface Sheet {
  name: string;
  rows: string[][];
}

/** The sheets that hold anything, with each cell as text. */
export async function sheetsOf(path: string): Promise<Sheet[]> {
  if (statSync(path).size > MAX_BYTES) throw new InputError(`${path} is over 50 MiB. Save its sheet as CSV UTF-8.`);
  const sheets = await readWorkbook(path, { trim: false, parseNumber }).catch((error: unknown) => {
    throw new InputError(
      `${path} is an archive, but no Excel workbook that can be read (${messageOf(error)}). Unpack it, or save it as .xlsx or CSV UTF-8.`,
    );
  });
  return sheets
    .map(({ sheet, data }) => ({ name: sheet, rows: data.map((row) => row.map(textOf)) }))
    .filter(({ rows }) => rows.some((row) => row.some(Boolean)));
}

export function chooseSheet(sheets: Sheet[], name: string | undefined, path: string): Sheet {
  const names = sheets.map((sheet) => sheet.name);
  const [sheet, other] = sheets.filter((one) => name === undefined || columnKey(one.name) === columnKey(name));
  if (sheet && !other) return sheet;
  if (!sheets.length) throw new InputError(`${path} has no rows. Add some below a header.`);
  if (name) throw new InputError(`${path} has no sheet "${name}" with rows. ${suggest(name, names)}`);
  throw new InputError(`${path} has several sheets: ${names.join(", ")}. Name one as sheet in the task.`);
}

/** Excel stores 17 digits, and shows 15. */
function parseNumber(stored: string): string {
  return /^-?\d+$/.test(stored) ? stored : String(Number(Number(stored).toPrecision(15)));
}

function textOf(cell: unknown): string {
  if (typeof cell === "boolean") return cell ? "TRUE" : "FALSE";
  if (!(cell instanceof Date)) return String(cell ?? "");
  // A time with no date is stored on Excel's day zero.
  const second = new Date(Math.round(cell.getTime() / 1000) * 1000);
  return second
    .toISOString()
    .replace(/^1899-12-3\dT|(T00:00:00)?\.000Z$/g, "")
    .replace("T", " ");
}
