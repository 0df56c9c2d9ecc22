import { readFileSync, statSync } from "node:fs";
import { XMLParser } from "fast-xml-parser";
import { unzipSync } from "fflate";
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
  const merged = mergedIn(path);
  return sheets
    .map(({ sheet, data }) => ({
      name: sheet,
      rows: filledDown(
        data.map((row) => row.map(textOf)),
        merged.get(sheet),
      ),
    }))
    .filter(({ rows }) => rows.some((row) => row.some(Boolean)));
}

/** Each sheet's merged ranges, such as B2:B4. The workbook's reader does not give them. */
function mergedIn(path: string): Map<string, string[]> {
  const files = unzipSync(readFileSync(path), { filter: ({ name }) => /workbook\.xml|worksheets\/[^/]*$/.test(name) });
  const parser = new XMLParser({ ignoreAttributes: false, attributeNamePrefix: "", removeNSPrefix: true });
  const textAt = (name: string): string => Buffer.from(files[name] ?? []).toString();
  const links: Record<string, string>[] = [
    parser.parse(textAt("xl/_rels/workbook.xml.rels")).Relationships?.Relationship ?? [],
  ].flat();
  const sheets: Record<string, string>[] = [
    parser.parse(textAt("xl/workbook.xml")).workbook?.sheets?.sheet ?? [],
  ].flat();
  return new Map(
    sheets.map(({ name = "", id }) => {
      const xml = textAt(`xl/${links.find(({ Id }) => Id === id)?.Target?.replace(/^\/xl\//, "")}`);
      return [name, xml.match(/(?<=mergeCell ref=")[^"]+/g) ?? []];
    }),
  );
}

/** A cell that is merged over several rows belongs to each of them. */
function filledDown(rows: string[][], ranges: string[] = []): string[][] {
  for (const [, letters = "", first, last] of ranges.map((range) => /^([A-Z]+)(\d+):[A-Z]+(\d+)$/.exec(range) ?? [])) {
    const column = [...letters].reduce((number, letter) => 26 * number + letter.charCodeAt(0) - 64, 0) - 1;
    for (const row of rows.slice(Number(first), Number(last)))
      if (row.some(Boolean)) row[column] = rows[Number(first) - 1]?.[column] ?? "";
  }
  return rows;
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
