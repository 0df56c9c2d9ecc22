import { parse } from "yaml";
import { isRecord, isTooDeep, parseOrNothing } from "../core/json.js";
import { itemsOf, membersOf } from "./json-text.js";
import { columnKey, type DataRecord } from "./record.js";

const LONGEST_LITERAL = 20_000;

/** A cell's object or list. In a table it is JSON text, or what Python prints. */
export function structureIn(cell: unknown): unknown {
  if (typeof cell !== "string" || !/^\s*[[{]/.test(cell)) return cell;
  const value = parseOrNothing(cell) ?? pythonLiteral(cell);
  return value && !isTooDeep(value) ? value : cell;
}

/** Without escapes, Python's lists of texts are YAML. NumPy prints them with no commas. */
function pythonLiteral(text: string): unknown {
  if (text.length > LONGEST_LITERAL || !/^\s*[[{]['"]/.test(text) || text.includes("\\")) return undefined;
  try {
    return parse(text.replace(/(?<=['"])\s+(?=['"])/g, ", "), { logLevel: "error" });
  } catch {
    return undefined;
  }
}

/** The record with a further column for each field of these columns, at any depth: `inputs.question`, `choices.0`. */
export function unpack(record: DataRecord, columns: readonly string[]): DataRecord {
  const keys = columns.map(columnKey);
  const cells = { ...record.cells };
  const written = record.raw ? membersOf(record.raw) : new Map<string, string>();
  const add = (name: string, value: unknown, json: string | undefined): void => {
    cells[name] = value;
    if (json !== undefined) written.set(name, json);
    if (isRecord(value)) {
      const members = json === undefined ? undefined : membersOf(json);
      for (const [key, field] of Object.entries(value)) add(`${name}.${key}`, field, members?.get(key));
    } else if (Array.isArray(value) && value.some(isRecord)) {
      const items = json === undefined ? undefined : itemsOf(json);
      for (const [index, item] of value.entries()) add(`${name}.${index}`, item, items?.[index]?.text);
    }
  };
  for (const [name, cell] of Object.entries(record.cells)) {
    if (!keys.includes(columnKey(name))) continue;
    const value = structureIn(cell);
    const ownText = typeof cell === "string" && parseOrNothing(cell) !== undefined ? cell.trim() : undefined;
    add(name, value, value === cell ? written.get(name) : ownText);
  }
  return { ...record, cells, written };
}
