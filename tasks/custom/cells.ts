import { InputError, messageOf } from "../../core/errors.js";
import { render, variablesOf } from "../../core/template.js";
import { suggest } from "../../core/text.js";
import { membersOf } from "../../data/json-text.js";
import { columnKey, type DataRecord } from "../../data/record.js";
import { picturesIn } from "../../system/pictures.js";

/** A row's cells as a task file names them: whatever their case and spacing, and with numbers as they were written. */
export class Cells {
  #written: Map<string, string> | undefined;

  constructor(private readonly record: DataRecord) {}

  get place(): string {
    return this.record.place;
  }

  get isTotal(): boolean {
    return this.record.isTotal ?? false;
  }

  /** The text, with each slot that names a column filled in. */
  filledInto(text: string): string {
    return text.replace(SLOT, (slot, name: string) => {
      const column = [name.trim(), `vars.${name.trim()}`].find((one) => this.has(one));
      return column ? this.text(column) : slot;
    });
  }

  has(name: string): boolean {
    return this.#column(name) !== undefined;
  }

  /** The cell as JSON. A number that a double would change, such as 1.50 or a long ID, is text. */
  value(name: string): unknown {
    const value = this.record.cells[this.#required(name)];
    if (typeof value === "string") return value.replace(/\r\n?/g, "\n").normalize();
    return typeof value === "number" && this.text(name) !== String(value) ? this.text(name) : value;
  }

  /** The cell as text. A list or an object is JSON. */
  text(name: string): string {
    const column = this.#required(name);
    const value = this.record.cells[column];
    if (typeof value === "string") return String(this.value(name)).trim();
    if (value == null) return "";
    const plain = JSON.stringify(value);
    if (
      Array.isArray(value) &&
      value.length &&
      value.every((item) => typeof item === "string" && picturesIn(item).length)
    )
      return value.join("\n");
    if (typeof value !== "number" && !/\d{16}|\de\+/.test(plain)) return plain;
    this.#written ??= this.record.written ?? (this.record.raw ? membersOf(this.record.raw) : undefined);
    return this.#written?.get(column) ?? plain;
  }

  all(): Record<string, unknown> {
    return Object.fromEntries(Object.keys(this.record.cells).map((name) => [name, this.value(name)]));
  }

  missing(name: string): InputError {
    const known = Object.keys(this.record.cells);
    return new InputError(`${this.place}: there is no column "${name}". ${suggest(name, known)}`);
  }

  #required(name: string): string {
    const column = this.#column(name);
    if (column === undefined) throw this.missing(name);
    return column;
  }

  #column(name: string): string | undefined {
    if (Object.hasOwn(this.record.cells, name)) return name;
    const key = columnKey(name);
    const [found, rival] = Object.keys(this.record.cells).filter((column) => columnKey(column) === key);
    if (!rival) return found;
    throw new InputError(`${this.place}: both "${found}" and "${rival}" could be the column "${name}". Rename one.`);
  }
}

export const SLOT = /\{\{([^{}]*)\}\}/g;

/** A text that is made from each row. A slot may be any column's name; anything more is Jinja. */
export class RowTemplate {
  /** The columns that it may read. */
  readonly columns: string[];
  readonly #slots: string[];
  readonly #variables: string[] | InputError;
  readonly #plain: boolean;
  /** Variables that no row has had yet, each with the fault to report if none ever does. */
  #unseen: Map<string, InputError> | undefined;

  constructor(
    private readonly text: string,
    private readonly source: string,
  ) {
    // A bare name stands for its column.
    if (!/\{[{%]/.test(text)) this.text = `{{${text}}}`;
    this.#slots = [...this.text.matchAll(SLOT)].map((match) => match[1]?.trim() ?? "");
    this.#plain = !/\{[{%#]/.test(this.text.replace(SLOT, ""));
    try {
      this.#variables = variablesOf(this.text);
    } catch (error) {
      this.#variables = new InputError(
        `${source}: the template does not parse (${messageOf(error)}). Check its braces.`,
      );
    }
    this.columns = [...this.#slots, ...(Array.isArray(this.#variables) ? this.#variables : [])];
  }

  /** The one column that it is, if it is nothing more. */
  soleColumn(cells: Cells): string | undefined {
    const [slot = "", other] = this.#slots;
    return other === undefined && !this.text.replace(SLOT, "").trim() && cells.has(slot) ? slot : undefined;
  }

  fill(cells: Cells): string {
    const unknown = this.#slots.find((slot) => !cells.has(slot));
    if (this.#plain && unknown === undefined) {
      return this.text.replace(SLOT, (_slot, name: string) => cells.text(name.trim())).trim();
    }
    const variables = this.#variables;
    const isName = /^[\p{L}\p{N}_ ]+$/u.test(unknown ?? "") && !/ (if|or) /.test(unknown ?? "");
    if (this.#plain && unknown && isName) throw cells.missing(unknown);
    if (!Array.isArray(variables)) throw variables;
    this.#unseen ??= new Map(variables.map((name) => [name, cells.missing(name)]));
    const present = variables.filter((name) => cells.has(name));
    for (const name of present) this.#unseen.delete(name);
    try {
      return render(this.text, Object.fromEntries(present.map((name) => [name, cells.value(name)]))).trim();
    } catch (error) {
      const absent = variables.find((name) => !cells.has(name));
      if (absent) throw cells.missing(absent);
      throw new InputError(`${cells.place}: ${this.source} cannot be filled from this row: ${messageOf(error)}`);
    }
  }

  /** Jinja lets a row lack a field. One that every row lacks is a slip. */
  requireAllSeen(): void {
    for (const error of this.#unseen?.values() ?? []) throw error;
  }
}
