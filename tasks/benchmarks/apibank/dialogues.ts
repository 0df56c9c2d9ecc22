import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { InputError } from "../../../core/errors.js";
import { validate } from "../../../core/validate.js";
import { itemsOf, membersOf } from "../../../data/json-text.js";
import { readRecords } from "../../../data/records.js";
import { parseJson } from "../python/parse.js";
import { type Dict, toJson, type Value } from "../python/values.js";
import { isFolder } from "../shared/rows.js";
import { type ApiCall, unpacked } from "./calls.js";

export type Level = 1 | 2 | 3;

/** A recorded call, and what it gave: `{api_name, input, output, exception}`. */
export interface Step extends ApiCall {
  result: Dict;
}

export interface Dialogue {
  /** The start of its rows' IDs. */
  id: string;
  level: Level;
  turns: (string | Step)[];
}

export const FOLDERS = { 1: "lv1-lv2-samples/level-1-given-desc", 2: "lv1-lv2-samples/level-2-toolsearcher" };
const LEVEL_3_FILES = ["test_data/level-3.json", "test-data/level-3.json", "level-3.json"];

const Fields = z.record(z.string(), z.unknown());
const Line = z.discriminatedUnion("role", [
  z.object({ role: z.enum(["User", "AI"]), text: z.string() }),
  z.object({ role: z.literal("API"), api_name: z.string(), param_dict: Fields.nullish(), result: Fields }),
]);
const Item = z.object({
  requirement: z.string(),
  apis: z.array(z.object({ api_name: z.string(), input: Fields.nullish(), output: Fields })),
});

export function level3File(root: string): string | undefined {
  return LEVEL_3_FILES.map((file) => join(root, file)).find(existsSync);
}

/** The dialogues of levels 1 and 2, one to a file, in the order of their names. */
export async function readDialogues(root: string, level: 1 | 2): Promise<Dialogue[]> {
  const folder = join(root, FOLDERS[level]);
  const dialogues: Dialogue[] = [];
  for (const file of isFolder(folder) ? readdirSync(folder).sort() : []) {
    if (!/^[^.].*\.jsonl$/.test(file)) continue;
    const turns: Dialogue["turns"] = [];
    for await (const { cells, raw = "{}", place } of readRecords(join(folder, file))) {
      const line = validate(Line, cells, place);
      if (line.role === "API") turns.push(step(raw, "param_dict", "result", place));
      else turns.push(`${line.role === "User" ? "USER" : "ASSISTANT"}: ${line.text}`);
    }
    dialogues.push({ id: `level-${level}::${file}`, level, turns });
  }
  return dialogues;
}

/** At level 3 one request is followed by all of its calls. */
export async function readLevel3(path: string): Promise<Dialogue[]> {
  const dialogues: Dialogue[] = [];
  for await (const { cells, raw = "{}", place } of readRecords(path)) {
    const { requirement } = validate(Item, cells, place);
    const steps = itemsOf(membersOf(raw).get("apis") ?? "[]").map(({ text }) => step(text, "input", "output", place));
    const id = `level-3::level-3.json::${dialogues.length}`;
    dialogues.push({ id, level: 3, turns: [`USER: ${requirement}`, ...steps] });
  }
  return dialogues;
}

/** Read from the text as it was written, so that 5.0 stays a float for the classes that compare it. */
function step(json: string, argumentsKey: string, resultKey: string, place: string): Step {
  const fields = parseJson(json);
  if (!(fields instanceof Map)) throw new InputError(`${place}: this call is nested too deeply.`);
  const given = (fields.get(argumentsKey) ?? new Map()) as Dict;
  return { name: String(fields.get("api_name")), arguments: unpacked(given), result: fields.get(resultKey) as Dict };
}

export function stepsOf(turns: Dialogue["turns"]): Step[] {
  return turns.filter((turn) => typeof turn !== "string");
}

/** A turn as the model reads it. */
export function turnText(turn: string | Step): string {
  if (typeof turn === "string") return turn;
  const shown = ["input", "output", "exception"].map((key): [Value, Value] => [
    key,
    withoutSearchText(turn.result.get(key) ?? null),
  ]);
  return `API: ${toJson(new Map([["api_name", turn.name], ...shown]))}`;
}

export function withoutSearchText(value: Value): Value {
  if (Array.isArray(value)) return value.map(withoutSearchText);
  return value instanceof Map ? new Map([...value].filter(([key]) => key !== "desc_for_search")) : value;
}
