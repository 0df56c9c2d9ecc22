import { CsvError, type Options, parse } from "csv-parse/sync";
import { InputError } from "../core/errors.js";
import { maxBy } from "../core/lists.js";
import { head } from "../core/text.js";
import { columnKey, type DataRecord } from "./record.js";

const DELIMITERS = [",", "\t", ";", "|"];
/** How many rows are looked at to find the delimiter and the header. */
const SAMPLE_ROWS = 60;
const LENIENT: Options = { relax_column_count: true, record_delimiter: ["\r\n", "\n", "\r"] };

interface Layout {
  delimiter: string;
  /** The header's index among the rows. What stands above it is a title. */
  header: number;
  /** Whether a space follows each delimiter, as when a table is typed. */
  ltrim: boolean;
  fit: number;
}

/** Reads CSV or TSV. Every cell stays text. `wanted` columns settle which row is the header. `columns` stand for one. */
export function* tableRecords(
  text: string,
  path: string,
  wanted: readonly string[],
  columns?: string[],
): Generator<DataRecord> {
  const declared = /^"?sep=(.)"?[\r\n]/i.exec(text)?.[1];
  const layouts = (declared ? [declared] : DELIMITERS).map((delimiter) => layoutOf(text, delimiter, wanted));
  const { delimiter, header, ltrim } = maxBy(layouts, (layout) => layout.fit);
  let line = 1;
  const rows = parseRows(text, path, { ...LENIENT, delimiter, ltrim }).map((row) => {
    const place = `${path}, line ${line}`;
    line += 1 + lineBreaks(row);
    return { row, place };
  });
  const fix = `Put double quotes round any cell that holds ${JSON.stringify(delimiter)}.`;
  yield* recordsOf(columns ? [{ row: columns, place: path }, ...rows] : rows.slice(header), wanted, fix);
}

/** The same for a workbook's sheet. `where` goes before a row's number. */
export function sheetRecords(
  cells: string[][],
  where: string,
  wanted: readonly string[],
  columns?: string[],
): Generator<DataRecord> {
  const rows = cells.map((row, index) => ({ row, place: `${where} ${index + 1}` }));
  const header = cells.indexOf(headerIn(cells.slice(0, SAMPLE_ROWS), wanted).header);
  return recordsOf(
    columns ? [{ row: columns, place: where }, ...rows] : rows.slice(header),
    wanted,
    "Name each column.",
  );
}

/** The first row is the header. */
function* recordsOf(
  rows: { row: string[]; place: string }[],
  wanted: readonly string[],
  fix: string,
): Generator<DataRecord> {
  const { row: heading = [], place: top = "" } = rows[0] ?? {};
  const names = columnNames(heading, wanted, top);
  const lastExample = rows.findLastIndex(({ row }) => extent(row) && !addsUp(row, TOTAL));
  for (const [index, { row, place }] of rows.entries()) {
    // Files that were joined repeat their header.
    if (!extent(row) || row.every((cell, column) => cell === heading[column])) continue;
    if (extent(row) > extent(heading) && row.length > heading.length) {
      throw new InputError(
        `${place}: this row has ${extent(row)} cells, but the header has ${extent(heading)}. ${fix}`,
      );
    }
    const cells = names.flatMap((name, column) => (name ? [[name, row[column] ?? ""]] : []));
    const isTotal = (index > lastExample && lastExample > 0) || addsUp(row, /^(sub|grand)[ -]?total/i);
    yield { cells: Object.fromEntries(cells), place, ...(isTotal && { isTotal }) };
  }
}

const TOTAL =
  /^(?:(?:grand|sub)[ -]?)?(?:totals?|sum|average|mean|count|summe|gesamt|totale|totaal|razem|итого|合计|总计|合計):?$/i;

/** Whether a row holds such a word, and otherwise only figures. */
function addsUp(row: string[], word: RegExp): boolean {
  const filled = row.map((cell) => cell.trim()).filter(Boolean);
  return (
    filled.some((cell) => word.test(cell)) && filled.every((cell) => word.test(cell) || /^=|^[^\p{L}]*$/u.test(cell))
  );
}

function headerIn(rows: string[][], wanted: readonly string[]): { header: string[]; matched: number } {
  const filled = rows.filter(extent);
  const keys = new Set(wanted.map(columnKey));
  const matches = (row: string[]): number => new Set(row.map(columnKey).filter((key) => keys.has(key))).size;
  const usual = filled.map(extent).sort((a, b) => a - b)[Math.floor(filled.length / 2)] ?? 0;
  const named = filled.length ? maxBy(filled, matches) : [];
  // The last column of a wide table may have no name.
  const least = usual - Number(usual > 4 && !keys.size);
  const widest = filled.find((row) => extent(row) >= least) ?? [];
  const header = matches(named) > Math.min(1, keys.size - 1) && keys.size ? named : widest;
  return { header, matched: matches(header) };
}

function layoutOf(text: string, delimiter: string, wanted: readonly string[]): Layout {
  const options = { ...LENIENT, delimiter, relax_quotes: true, skip_records_with_error: true, to: SAMPLE_ROWS };
  const rows: string[][] = parse(head(text, 2 ** 20), options);
  const filled = rows.filter(extent);
  const { header, matched } = headerIn(rows, wanted);
  const index = rows.indexOf(header);
  const body = rows.slice(index).filter(extent);
  const even = body.filter((row) => row.length === header.length).length / Math.max(1, body.length);
  const later = header.slice(1, extent(header));
  return {
    delimiter,
    header: index,
    ltrim: later.length > 0 && later.every((name) => name.startsWith(" ")),
    // Among delimiters that split evenly, a header's own words favour the right one: names are short and come first.
    fit: extent(header) < 2 ? 0 : matched + even + (body.length / filled.length + extent(header) / 100) / 2,
  };
}

/** Quotes inside an unquoted cell, as in `5" disk`, are text. A quote that swallows the following rows is a fault. */
function parseRows(text: string, path: string, options: Options): string[][] {
  try {
    return parse(text, options) as string[][];
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
  }
  const rows: string[][] = [];
  let line = 1;
  const unclosed = (): InputError =>
    new InputError(`${path}, line ${line}: a cell opens with " and is not closed. Inside quotes, write " as "".`);
  const on_record = (row: string[]): undefined => {
    if (row.some((cell) => cell.startsWith('"') && /[\r\n]/.test(cell))) throw unclosed();
    line += 1 + lineBreaks(row);
    rows.push(row);
  };
  try {
    parse(text, { ...options, relax_quotes: true, on_record });
  } catch (error) {
    throw error instanceof CsvError ? unclosed() : error;
  }
  return rows;
}

function columnNames(header: string[], wanted: readonly string[], place: string): string[] {
  const names = header.map((name) => name.trim());
  return names.map((name, column) => {
    if (!name || names.indexOf(name) === column) return name;
    if (!wanted.some((one) => columnKey(one) === columnKey(name))) return `${name} (${column + 1})`;
    throw new InputError(`${place}: two columns are named "${name}". Rename one.`);
  });
}

/** How many cells a row has, not counting empty ones at its end. */
function extent(row: string[]): number {
  return row.findLastIndex((cell) => cell.trim()) + 1;
}

function lineBreaks(row: string[]): number {
  return row.reduce((count, cell) => count + (cell.match(/\r\n?|\n/g)?.length ?? 0), 0);
}
