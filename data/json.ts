import { InputError, messageOf } from "../core/errors.js";
import { isTooDeep, MAX_NESTING } from "../core/json.js";
import { head } from "../core/text.js";
import { type Line, MAX_TEXT_BYTES, tooLarge } from "./bytes.js";
import { itemsOf, type Span, valuesIn } from "./json-text.js";
import type { DataRecord } from "./record.js";

/** Keys under which a document such as `{ "data": [...] }` keeps its rows. */
const WRAPPERS = ["data", "rows", "records", "examples", "items", "instances"];

/** Reads JSON Lines a line at a time, or else one JSON document. The content says which, since names often mislead. */
export async function* jsonRecords(lines: AsyncIterable<Line>, path: string): AsyncGenerator<DataRecord> {
  let opening: Line[] | undefined = [];
  let [filled, size] = [0, 0];
  for await (const line of lines) {
    const text = line.text.trim();
    if (!opening) {
      if (text) yield toRecord(text, `${path}, line ${line.number}`);
      continue;
    }
    opening.push(line);
    if (text && ++filled === 2 && opening.every(couldBeRow)) {
      for (const { text, number } of opening) if (text.trim()) yield toRecord(text.trim(), `${path}, line ${number}`);
      opening = undefined;
    }
    size += line.text.length + 1;
    if (opening && size > MAX_TEXT_BYTES) throw tooLarge(path);
  }
  if (opening) yield* documentRecords(opening.map((line) => line.text).join("\n"), path);
}

function couldBeRow(line: Line): boolean {
  const text = line.text.trim();
  return !text || (text.startsWith("{") && text.endsWith("}"));
}

/** A list of rows, an object that wraps one, or rows side by side as `jq` prints them. */
function* documentRecords(text: string, path: string): Generator<DataRecord> {
  const values = [...valuesIn(text)];
  const [only] = values;
  const list = only && values.length === 1 ? listIn(only) : undefined;
  if (list && !list.text.endsWith("]")) throw new InputError(`${path} ends inside its list of rows. Is it cut short?`);
  const rows = list ? itemsOf(list.text).map((item) => ({ ...item, start: item.start + list.start })) : values;
  let [line, nextBreak] = [1, text.indexOf("\n")];
  for (const [index, row] of rows.entries()) {
    for (; nextBreak >= 0 && nextBreak < row.start; line++) nextBreak = text.indexOf("\n", nextBreak + 1);
    yield toRecord(row.text, `${path}, line ${line}${list ? ` (row ${index + 1})` : ""}`);
  }
}

function listIn(document: Span): Span | undefined {
  if (document.text.startsWith("[")) return document;
  if (!document.text.startsWith("{")) return undefined;
  const items = itemsOf(document.text);
  const list = items.find(
    (item, index) =>
      index % 2 && WRAPPERS.includes(items[index - 1]?.text.slice(1, -1) ?? "") && /^\[\s*\{/.test(item.text),
  );
  return list && { text: list.text, start: document.start + list.start };
}

function toRecord(raw: string, place: string): DataRecord {
  let cells: unknown;
  try {
    cells = JSON.parse(raw);
  } catch (error) {
    throw new InputError(
      `${place}: this is not valid JSON (${head(messageOf(error), 200)}). Correct or remove the row.`,
    );
  }
  if (!cells || typeof cells !== "object" || Array.isArray(cells)) {
    throw new InputError(`${place}: a row must be an object such as {"question": "…"}, not ${head(raw, 40)}`);
  }
  if (isTooDeep(cells)) {
    throw new InputError(`${place}: this row nests lists or objects over ${MAX_NESTING} deep. Flatten or remove it.`);
  }
  return { cells: cells as Record<string, unknown>, place, raw };
}
