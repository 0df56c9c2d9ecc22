// What a cell holds or points at, and a model must get as it is: pictures, and promptfoo's `file://` variables.

import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { relative, resolve } from "node:path";
import { InputError } from "../core/errors.js";
import { isRecord } from "../core/json.js";
import { unique } from "../core/lists.js";
import { head } from "../core/text.js";
import { readText } from "../system/input.js";
import { markPicture } from "../system/pictures.js";
import { columnKey, type DataRecord } from "./record.js";

const DATA_URI = /data:(\w+)\/[\w.+-]+;base64,([\w+/=-]+)/g;
const PICTURE_FILE = /^[^\n]{1,1000}\.(png|jpe?g|gif|webp|bmp|tiff?|heic)$/i;
const CODE = /\.([cm]?[jt]s|py)(:\w+)?$/;

/** The record with a mark for each picture in these columns, and the text of each file. `dir` holds the data file. */
export function attach(record: DataRecord, columns: readonly string[], dir: string): DataRecord {
  const keys = columns.map(columnKey);
  const changed = Object.entries(record.cells).flatMap(([name, cell]) => {
    const value = keys.includes(columnKey(name)) ? attached(cell, record.place, dir) : cell;
    return value === cell ? [] : [[name, value]];
  });
  return changed.length ? { ...record, cells: { ...record.cells, ...Object.fromEntries(changed) } } : record;
}

/** The very same value, if it holds neither. */
function attached(value: unknown, place: string, dir: string): unknown {
  if (typeof value === "string")
    return value.startsWith("file://") || PICTURE_FILE.test(value)
      ? fromFile(value, place, dir)
      : inlined(value, place);
  // The hub's image columns, and Anthropic's parts.
  const encoded =
    isRecord(value) &&
    (("path" in value && value.bytes) || (String(value.media_type).startsWith("image/") && value.data));
  if (typeof encoded === "string") return markPicture(Buffer.from(encoded, "base64"), place);
  if (isRecord(value) && value.bytes === null && typeof value.path === "string")
    return fromFile(`file://${value.path}`, place, dir);
  if (typeof value !== "object" || !value) return value;
  const entries = Object.entries(value).map(([key, inner]) => [key, attached(inner, place, dir), inner]);
  if (entries.every(([, now, before]) => now === before)) return value;
  return Array.isArray(value) ? entries.map(([, now]) => now) : Object.fromEntries(entries);
}

function inlined(text: string, place: string): string {
  return text.replace(DATA_URI, (uri, kind: string, data: string) => {
    if (kind === "image" && (uri === text.trim() || /^(iVBOR|\/9j\/|R0lG|UklG)/.test(data)))
      return markPicture(Buffer.from(data, "base64"), place);
    if (uri !== text.trim()) return uri;
    throw new InputError(
      `${place}: this cell holds ${kind} data. Only text and pictures can be sent, so leave that column out of input.`,
    );
  });
}

/** A data file may come from a stranger, so it reaches nothing hidden, and nothing outside the project. */
function fromFile(cell: string, place: string, dir: string): string {
  const [name, roots] = [cell.replace(/^file:\/\//, "").trim(), unique([dir, "."].map((root) => realpathSync(root)))];
  const path = roots.map((root) => resolve(root, name)).find((one) => existsSync(one) && statSync(one).isFile());
  if (!path && name === cell.trim()) return cell;
  const refuse = (fault: string): never => {
    throw new InputError(`${place}: ${head(cell, 200)} ${fault}.`);
  };
  if (CODE.test(name)) refuse("is a script that promptfoo would run. Put the text that it gives in its place");
  if (!path) return refuse(`names no file in ${dir}. Correct it`);
  if (!roots.some((root) => !/(^|\/)\./.test(relative(root, realpathSync(path)))))
    refuse("is hidden, or outside the project. Copy it beside the data");
  return PICTURE_FILE.test(name) ? markPicture(readFileSync(path), place) : readText(path);
}
