// The options of a multiple-choice row.

import { InputError } from "../../core/errors.js";
import { isRecord } from "../../core/json.js";
import { unique } from "../../core/lists.js";
import { head } from "../../core/text.js";
import { structureIn } from "../../data/unpack.js";
import type { Cells } from "./cells.js";
import type { TaskFile } from "./task-file.js";

export const LETTERS = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];

export interface Option {
  letter: string;
  /** What the data calls it, such as "1" or its column. */
  name: string;
  text: string;
}

export type OptionKey = Exclude<NonNullable<TaskFile["expected_as"]>, "solution">;

export function optionsOf(cells: Cells, source: string | string[]): Option[] {
  const named = Array.isArray(source)
    ? source.map((column): [string, unknown] => [column, cells.has(column) ? cells.text(column) : ""])
    : pairsIn(structureIn(cells.value(source)));
  const filled = named.slice(0, named.findLastIndex(([, text]) => text !== "") + 1);
  if (filled.length < 2 || filled.length > LETTERS.length || filled.some(([, text]) => typeof text === "object"))
    throw new InputError(`${cells.place}: this row needs from 2 to 26 options, each a text. Correct it, or remove it.`);
  const texts = filled.map(([, text]) => String(text).trim());
  const own = (index: number): RegExp => new RegExp(`^\\(?${LETTERS[index]}(?:\\) ?|[.:] )`, "i");
  const isLettered = texts.every((text, index) => own(index).test(text));
  return filled.map(([name], index) => ({
    name,
    letter: LETTERS[index] ?? "",
    text: texts[index]?.replace(isLettered ? own(index) : "", "") ?? "",
  }));
}

/** A list of texts or of `{ label, text }`, two lists under those keys, or texts by their labels. */
function pairsIn(value: unknown): [name: string, text: unknown][] {
  if (Array.isArray(value))
    return value.map((item) =>
      isRecord(item) ? [String(item.label ?? item.key ?? ""), item.text ?? item.value ?? {}] : ["", item],
    );
  if (!isRecord(value)) return [];
  const { label, text } = value;
  return Array.isArray(text)
    ? text.map((item, index) => [Array.isArray(label) ? String(label[index]) : "", item])
    : Object.entries(value).filter(([, item]) => item !== null);
}

function optionFor(answer: string, options: readonly Option[], key: OptionKey): Option | undefined {
  if (key === "text") return options.find(({ text }) => text === answer);
  if (key !== "letter") return /^\d+(\.0)?$/.test(answer) ? options[Number(answer) - Number(key.at(-1))] : undefined;
  const bare = answer.replace(/^\(|[).]$/g, "").toUpperCase();
  return options.find(({ name }) => name.toUpperCase() === bare) ?? options.find(({ letter }) => letter === bare);
}

/** The letters of the options that a cell names. Several are written as "ABD" or "1, 3". */
export function lettersFor(answer: string, options: readonly Option[], key: OptionKey): string[] | undefined {
  const isSeveral = key !== "text" && !optionFor(answer, options, key);
  const parts = isSeveral ? answer.split(/(?<=[A-Z])(?=[A-Z])|[\s,;|，、]+/) : [answer];
  const letters = parts.flatMap((part) => optionFor(part, options, key)?.letter ?? []);
  return unique(letters).length === parts.length ? letters : undefined;
}

export function requireLetters(answer: string, options: readonly Option[], key: OptionKey, place: string): string[] {
  const letters = lettersFor(answer, options, key);
  if (letters) return letters;
  throw new InputError(
    `${place}: "${head(answer, 60)}" names none of this row's options as ${key}. Correct it, or expected_as.`,
  );
}
