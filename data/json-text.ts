import { endOfValue } from "../core/json-scan.js";

/** A stretch of JSON text, and where it starts. */
export interface Span {
  text: string;
  start: number;
}

const BETWEEN = " \t\r\n,:";

/** The values that stand side by side from `from` to `to`. It finds their bounds and checks nothing else. */
export function* valuesIn(text: string, from = 0, to = text.length): Generator<Span> {
  for (let start = from; start < to; ) {
    if (BETWEEN.includes(text.charAt(start))) start++;
    else {
      const end = endOfValue(text, start);
      yield { text: text.slice(start, end), start };
      start = end;
    }
  }
}

/** The items of a JSON array as they were written, or an object's keys and values in turn. */
export function itemsOf(json: string): Span[] {
  const text = json.trimEnd();
  return [...valuesIn(text, text.search(/\S/) + 1, text.length - 1)];
}

/** The members of a valid JSON object, each as it was written. */
export function membersOf(json: string): Map<string, string> {
  const items = itemsOf(json).map((item) => item.text);
  return new Map(items.flatMap((key, index) => (index % 2 ? [] : [[JSON.parse(key), items[index + 1] ?? ""]])));
}
