import { isMap, isSeq, LineCounter, parseDocument } from "yaml";
import { InputError } from "../core/errors.js";
import { isRecord } from "../core/json.js";
import type { DataRecord } from "./record.js";

const MAX_CHARACTERS = 20 * 2 ** 20;

/** A list of rows, alone or under `tests` as promptfoo has it. Every cell stays text. */
export function* yamlRecords(text: string, path: string): Generator<DataRecord> {
  if (text.length > MAX_CHARACTERS) throw new InputError(`${path} is over 20 MiB. Save it as JSON Lines.`);
  const lineCounter = new LineCounter();
  const document = parseDocument(text.replace(/\r\n?/g, "\n"), {
    schema: "failsafe",
    merge: true,
    lineCounter,
    prettyErrors: false,
  });
  const placeOf = (offset = 0): string => `${path}, line ${lineCounter.linePos(offset).line}`;
  const [fault] = document.errors;
  if (fault) throw new InputError(`${placeOf(fault.pos[0])}: this is not valid YAML (${fault.message}). Correct it.`);
  const list = isMap(document.contents) ? document.contents.get("tests", true) : document.contents;
  if (!isSeq(list)) throw new InputError(`${path} holds no list of rows. Give one, alone or under tests.`);
  for (const item of list.items) {
    const cells: unknown = isMap(item) && item.toJS(document);
    if (!isMap(item) || !isRecord(cells))
      throw new InputError(`${path}: each row must be a mapping, such as "- question: …". Correct those that are not.`);
    yield { cells, place: placeOf(item.range?.[0]) };
  }
}
