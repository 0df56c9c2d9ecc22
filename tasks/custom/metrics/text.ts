import { unique } from "../../../core/lists.js";
import { foldsFor, lower, mentionsOf, sameText, wordsOf } from "../reading/words.js";
import { expectedText, layersOf, unwrapped } from "../reading/wrapping.js";
import type { PlacedRow } from "../rows.js";
import { type Metric, verdict } from "./metric.js";

/** With this many rows for each distinct answer, the answers are classes. */
const ROWS_PER_CLASS = 3;

function keyOf(caseSensitive: boolean): (answer: string) => string {
  return (answer) => (caseSensitive ? unwrapped(answer) : lower(unwrapped(answer)));
}

function isSame(answer: string, expected: string, caseSensitive: boolean): boolean {
  const wanted = expectedText(expected);
  // Spaces mean nothing in a formula.
  const tight = (text: string): string => (/[\\^=]|^[([]-?\d/.test(wanted) ? text.replaceAll(" ", "") : text);
  return layersOf(answer).some((layer) => sameText(tight(layer), tight(wanted), caseSensitive));
}

export function exact(caseSensitive: boolean, rows: readonly PlacedRow[]): Metric {
  const key = keyOf(caseSensitive);
  const classes = new Map(unique(rows.flatMap(({ row }) => row.expected)).map((label) => [key(label), label]));
  const hasClasses = classes.size <= rows.length / ROWS_PER_CLASS && rows.every(({ row }) => row.expected.length === 1);
  return {
    answer: "line",
    key,
    score(row, answer) {
      const right = row.expected.some((expected) => isSame(answer, expected, caseSensitive));
      if (!hasClasses) return verdict(right, row);
      const wanted = row.expected.flatMap((label) => classes.get(key(label)) ?? []);
      const given = right ? wanted : [classes.get(key(answer)) ?? []].flat().filter((one) => !wanted.includes(one));
      return { ...verdict(right, row), details: { labels: { expected: wanted, given } } };
    },
  };
}

export function contains(caseSensitive: boolean): Metric {
  const holds = (answer: string, expected: string): boolean => {
    const [part, [text = ""]] = [expectedText(expected), layersOf(answer)];
    const bare = text.replace(/(?<!\w)_+|_+(?!\w)/g, "");
    return foldsFor(caseSensitive, part, text).some((fold) =>
      unique([text, bare]).some((one) => mentionsOf(fold(part), fold(one)).length),
    );
  };
  return {
    answer: "line",
    key: keyOf(caseSensitive),
    score: (row, answer) =>
      verdict(
        row.expected.some((expected) => holds(answer, expected)),
        row,
      ),
  };
}

export function f1(): Metric {
  return {
    answer: "line",
    key: (answer) => wordsOf(lower(unwrapped(answer))).join(" "),
    score(row, answer) {
      const score = Math.max(...row.expected.map((expected) => overlap(answer, expected)));
      return { ...verdict(score === 1, row, `Word overlap (F1) is ${score.toFixed(2)}.`), score };
    },
  };
}

function overlap(answer: string, expected: string): number {
  if (isSame(answer, expected, false)) return 1;
  const [given, wanted] = [unwrapped(answer), expectedText(expected)];
  return Math.max(...foldsFor(false, given, wanted).map((fold) => f1Of(wordsOf(fold(given)), wordsOf(fold(wanted)))));
}

export function f1Of(given: readonly string[], wanted: readonly string[]): number {
  const left = new Map<string, number>();
  for (const word of wanted) left.set(word, (left.get(word) ?? 0) + 1);
  let shared = 0;
  for (const word of given) {
    if (left.get(word)) shared++;
    left.set(word, Math.max(0, (left.get(word) ?? 0) - 1));
  }
  return shared && (2 * shared) / (given.length + wanted.length);
}
