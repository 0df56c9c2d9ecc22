import { InputError } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import type { Notice } from "../../core/progress.js";
import type { Row } from "../../core/task.js";
import { conceal } from "../../sandbox/bubblewrap.js";
import { columnKey } from "../data/record.js";
import { readRecords } from "../data/records.js";
import { isUrl, remoteFile } from "../data/remote.js";
import { Cells, RowTemplate, SLOT } from "./cells.js";
import { RowFilter } from "./filter.js";
import type { TaskSettings } from "./settings.js";

export interface CustomRow extends Row {
  input: string;
  /** Every answer that counts as right. There is none when the task has no `expected`. */
  expected: string[];
  /** All columns, kept for the user's own scorer. */
  cells?: Record<string, unknown>;
}

/** A row, with where it stands in the data. */
export interface PlacedRow {
  row: CustomRow;
  place: string;
  /** Equal for inputs that differ only in case or white space. */
  key: string;
  /** Its split as the data gives it, by a column or by its file. */
  split?: string;
}

/** What the metric needs of each row. */
export interface RowNeeds {
  /** Whether a list in the expected column holds alternatives, and is not itself the answer. */
  alternatives: boolean;
  cells: boolean;
}

export async function readRows(settings: TaskSettings, needs: RowNeeds, notice: Notice): Promise<PlacedRow[]> {
  const { path, data, id, splitColumn } = settings;
  const input = new RowTemplate(settings.input, `${path}: input`);
  const expected = settings.expected ? new RowTemplate(settings.expected, `${path}: expected`) : undefined;
  const shown = input.columns.find((column) => settings.expected && columnKey(column) === columnKey(settings.expected));
  if (shown) throw new InputError(`${path}: input shows the model its expected answer. Remove {{${shown}}} from it.`);

  const filter = new RowFilter(settings.where ?? {});
  const named = [...input.columns, ...(expected?.columns ?? []), ...filter.columns, id, splitColumn];
  const wanted = named.filter((name) => name !== undefined);
  const rows: PlacedRow[] = [];
  for (const { source, split } of data) {
    const file = isUrl(source) ? await remoteFile(source, notice) : source;
    conceal(file);
    let empty = true;
    const onGuess = (_encoding: string, words: string): void =>
      notice(`${words}, or name its code page as encoding in ${path}.`);
    for await (const record of readRecords(file, wanted, { encoding: settings.encoding, onGuess })) {
      const cells = new Cells(record);
      if (empty && !rows.length) warnOfColumnIn(settings, cells, notice);
      empty = false;
      if (!filter.keeps(cells)) continue;
      const text = filled(input.fill(cells), cells, "input");
      const row = {
        id: id ? filled(cells.text(id), cells, `ID (${id})`) : hash(text).slice(0, 12),
        input: text,
        expected: expected ? answersIn(cells, expected, needs) : [],
        ...(needs.cells && { cells: cells.all() }),
      };
      const key = text.toLowerCase().replace(/\s{2,}|[^\S ]/g, " ");
      rows.push({ row, key, place: cells.place, split: splitColumn ? cells.text(splitColumn) : split });
    }
    if (empty) throw new InputError(`${file} has no rows. Add some below its header.`);
  }
  filter.requireAllSeen(path);
  input.requireAllSeen();
  expected?.requireAllSeen();
  if (!rows.length) throw new InputError(`${path}: no row meets all the conditions of where. Loosen them.`);
  if (id) requireDistinctIds(rows);
  return rows;
}

/** The prompt is literal text, so a user who expects a row's cell in it would pay for a search without one. */
function warnOfColumnIn({ prompt, path }: TaskSettings, cells: Cells, notice: Notice): void {
  const [slot] = [...prompt.matchAll(SLOT)].find(([, name = ""]) => cells.has(name.trim())) ?? [];
  if (slot) notice(`${path}: the prompt is sent as written, so ${slot} is not filled in. A row's cells go in input.`);
}

function answersIn(cells: Cells, template: RowTemplate, { alternatives }: RowNeeds): string[] {
  const column = template.soleColumn(cells);
  const value = column && alternatives ? cells.value(column) : undefined;
  const listed = Array.isArray(value) && value.length > 0 && value.every((item) => typeof item !== "object");
  const answers = listed ? value.map((item) => String(item).trim()) : [template.fill(cells)];
  return answers.map((answer) => filled(answer, cells, `expected answer${column ? ` (${column})` : ""}`));
}

function filled(text: string, cells: Cells, what: string): string {
  if (text) return text;
  throw new InputError(`${cells.place}: this row's ${what} is empty. Fill it in, or remove the row.`);
}

function requireDistinctIds(rows: readonly PlacedRow[]): void {
  const places = new Map<string, string>();
  for (const { row, place } of rows) {
    const first = places.get(row.id);
    if (first) {
      throw new InputError(
        `${place}: the ID "${row.id}" is used already, at ${first}. Change one, or remove id from the task.`,
      );
    }
    places.set(row.id, place);
  }
}
