import { attempt, Cursor, parseLiteral, readLiteral } from "../python/parse.js";
import { type Dict, equalityKey, toLiteral, type Value } from "../python/values.js";

/** No reply holds more calls than this by design, and each failed reading may cross the rest of it. */
const MAX_CANDIDATES = 200;

export interface ApiCall {
  name: string;
  arguments: Dict;
}

/** The last `[Name(key=value, …)]` in a text that reads as a Python call with keyword arguments only. */
export function parseCall(text: string): ApiCall | undefined {
  for (const start of [...text.matchAll(/\[ {0,9}([A-Za-z_]\w{0,99}) {0,9}\(/g)].slice(-MAX_CANDIDATES).reverse()) {
    const cursor = new Cursor(text, start.index + start[0].length);
    const pairs = attempt(() => cursor.items(")", () => readArgument(cursor)));
    const given = new Map(pairs);
    if (pairs?.length === given.size && cursor.take("]")) return { name: start[1] ?? "", arguments: unpacked(given) };
  }
  return undefined;
}

/** A bare word is a string. */
function readArgument(cursor: Cursor): [Value, Value] {
  const key = cursor.match(/[A-Za-z_]\w*/y) ?? cursor.fail();
  cursor.expect("=");
  const word = cursor.match(/(?!(?:True|False|None)\b)[\p{L}_][\p{L}\p{N}_]*(?=\s*[,)])/uy);
  return [key, word ?? readLiteral(cursor)];
}

/** The dialogues often hold a list as a string, so such a string is read again on both sides. */
export function unpacked(given: Dict): Dict {
  const unpack = (value: Value): Value =>
    typeof value === "string" && /^[[{(]/.test(value) ? (parseLiteral(value) ?? value) : value;
  return new Map([...given].map(([key, value]) => [key, unpack(value)]));
}

export function callText({ name, arguments: given }: ApiCall): string {
  return `[${name}(${[...given].map(([key, value]) => `${key}=${toLiteral(value)}`).join(", ")})]`;
}

export function voteKey(text: string): string {
  const call = parseCall(text);
  return call ? call.name + equalityKey(call.arguments) : text.toLowerCase();
}
