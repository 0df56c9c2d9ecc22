import { dirname } from "node:path";
import { InputError } from "../../core/errors.js";
import { isRecord } from "../../core/json.js";
import { unique } from "../../core/lists.js";
import { suggest } from "../../core/text.js";
import { attach } from "../../data/attachments.js";
import { labelStudioCells } from "../../data/label-studio.js";
import { columnKey, type DataRecord } from "../../data/record.js";
import { isWorkbook, readRecords } from "../../data/records.js";
import { structureIn, unpack } from "../../data/unpack.js";
import { unreadable } from "../../system/input.js";
import { Cells } from "../../tasks/custom/cells.js";
import { isChat } from "../../tasks/custom/chat.js";
import type { TaskFile } from "../../tasks/custom/task-file.js";
import { type Ask, askOne } from "./ask.js";
import { isPicture } from "./names.js";

/** A data file's columns, with the fields of nested ones as further columns. */
export class Table {
  /** Those of the file itself. */
  readonly columns: string[];
  readonly rows: Cells[];
  readonly #nested: string[];
  readonly #all: string[];
  readonly #texts = new Map<string, string[]>();

  private constructor(
    readonly path: string,
    records: DataRecord[],
    readonly reading: Pick<TaskFile, "encoding" | "sheet" | "columns">,
    readonly notes: string[],
  ) {
    this.columns = unique(records.flatMap(({ cells }) => Object.keys(cells)));
    this.#nested = this.columns.filter((column) => {
      const filled = records.map(({ cells }) => cells[column]).filter((cell) => cell != null && cell !== "");
      return (
        filled.some((cell) => typeof cell === "object") ||
        (filled.length > 0 && filled.every((cell) => typeof structureIn(cell) === "object"))
      );
    });
    const unpacked = records.map((record) => (this.#nested.length ? unpack(record, this.#nested) : record));
    this.#all = unique(unpacked.flatMap(({ cells }) => Object.keys(cells)));
    this.rows = unpacked.map((record) => new Cells(record));
  }

  static async read(path: string, given: { sheet?: string; columns?: string[] }, ask: Ask): Promise<Table> {
    const reading: Table["reading"] = { sheet: given.sheet ?? (await sheetOf(path, ask)), columns: given.columns };
    const [records, notes]: [DataRecord[], string[]] = [[], []];
    const onGuess = (name: string): void => {
      reading.encoding = name;
      notes.push(`${path} is not Unicode. It was read as ${name}, which the task file says under encoding.`);
    };
    for await (const record of readRecords(path, [], { ...reading, onGuess })) {
      const plain = labelStudioCells(record.cells);
      if (plain === null || record.isTotal) continue;
      const own = plain ? { place: record.place, cells: plain } : record;
      records.push(
        attach(
          own,
          Object.keys(own.cells).filter((column) => isPicture(column) || isChat(own.cells[column])),
          dirname(path),
        ),
      );
    }
    if (!records.length) throw new InputError(`${path} has no rows. Add some below its header.`);
    const table = new Table(path, records, reading, notes);
    if (!given.columns) table.#requireHeader();
    return table;
  }

  /** Empty where a row lacks the column. */
  texts(column: string): string[] {
    const texts = this.#texts.get(column) ?? this.rows.map((row) => (row.has(column) ? row.text(column) : ""));
    this.#texts.set(column, texts);
    return texts;
  }

  values(column: string): unknown[] {
    return this.rows.flatMap((row) => (row.has(column) && row.text(column) ? [row.value(column)] : []));
  }

  /** The fields of a column of objects. */
  fieldsOf(column: string): string[] {
    const values = this.values(column);
    const objects = values.filter(isRecord);
    return objects.length > values.length / 2
      ? unique(objects.flatMap(Object.keys)).map((key) => `${column}.${key}`)
      : [];
  }

  has(name: string): boolean {
    return this.#all.includes(name);
  }

  column(name: string): string {
    const column = this.has(name) ? name : this.#all.find((one) => columnKey(one) === columnKey(name));
    if (!column) throw new InputError(`${this.path} has no column "${name}". ${suggest(name, this.#all)}`);
    return column;
  }

  /** What a task must unpack to read these columns as this table does. */
  packed(used: readonly string[]): string[] {
    const isText = (column: string): boolean => this.values(column).some(Array.isArray);
    return this.#nested.filter((column) =>
      used.some((name) => name.startsWith(`${column}.`) || (name === column && isText(column))),
    );
  }

  /** A first row whose cells come again below it is data. */
  #requireHeader(): void {
    const recurs = (column: string): boolean => this.texts(column).filter((text) => text === column).length > 1;
    const isSentence = (column: string): boolean => column.split(" ").length > 6 || /^[\d.]+$/.test(column);
    if (!this.columns.some(recurs) || !(this.columns.every(recurs) || this.columns.some(isSentence))) return;
    throw new InputError(
      `${this.path} seems to have no header. Name its ${this.columns.length} columns, as in --columns question,A,B,C,D,answer`,
    );
  }
}

async function sheetOf(path: string, ask: Ask): Promise<string | undefined> {
  const isExcel = await isWorkbook(path).catch((error: unknown) => {
    throw unreadable(path, error);
  });
  if (!isExcel) return undefined;
  const names = (await (await import("../../data/excel.js")).sheetsOf(path)).map(({ name }) => name);
  return names.length > 1 ? askOne(ask, "--sheet", `Which sheet of ${path} holds the examples?`, names) : names[0];
}

/** The last part of a nested column's name. */
export function leafOf(column: string): string {
  return column.replace(/^.+\.(?=[^.\s]+$)/, "");
}
