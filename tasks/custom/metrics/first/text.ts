import { InputError } from "../../../../core/errors.js";
import { unique } from "../../../../core/lists.js";
import { head, suggest } from "../../../../core/text.js";
import type { PlacedRow } from "../../rows.js";
import { type Metric, verdict } from "../metric.js";
import { plain } from "./answer.js";

export function exact(caseSensitive: boolean): Metric {
  const key = (text: string): string => plain(text, caseSensitive);
  return {
    answer: "line",
    key,
    score: (row, answer) => verdict(row.expected.map(key).includes(key(answer)), row),
  };
}

export function contains(caseSensitive: boolean): Metric {
  const key = (text: string): string => plain(text, caseSensitive);
  return {
    answer: "line",
    key,
    score: (row, answer) =>
      verdict(
        row.expected.some((part) => holds(key(answer), key(part))),
        row,
      ),
  };
}

/** Scripts that put spaces between words. */
const WORD = /^[\p{Script=Latin}\p{Script=Cyrillic}\p{Script=Greek}\d]{2}$/u;

/** Whether `part` stands in `text` whole: "no" is not in "know", nor "5" in "15" or "5.5". */
function holds(text: string, part: string): boolean {
  const joined = (index: number): boolean =>
    index > 0 &&
    (WORD.test(text.slice(index - 1, index + 1)) || /\d[.,]\d/.test(text.slice(Math.max(0, index - 2), index + 2)));
  for (let start = text.indexOf(part); start >= 0; start = text.indexOf(part, start + 1)) {
    if (!joined(start) && !joined(start + part.length)) return true;
  }
  return false;
}

/** Word overlap as SQuAD defines it: without case, punctuation or articles. */
export function f1(): Metric {
  return {
    answer: "line",
    key: (answer) => words(answer).join(" "),
    score(row, answer) {
      const score = Math.max(...row.expected.map((expected) => overlap(answer, expected)));
      return { ...verdict(score === 1, row, `Word overlap (F1) is ${score.toFixed(2)}.`), score };
    },
  };
}

function words(text: string): string[] {
  return text
    .normalize()
    .toLowerCase()
    .replace(/[\p{P}$+<=>^`|~]/gu, "")
    .replace(/[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]/gu, " $& ")
    .split(/\s+/)
    .filter((word) => word && !["a", "an", "the"].includes(word));
}

function overlap(answer: string, expected: string): number {
  const [given, wanted] = [words(answer), words(expected)];
  if (!wanted.length) return Number(plain(answer) === plain(expected));
  const left = new Map<string, number>();
  for (const word of wanted) left.set(word, (left.get(word) ?? 0) + 1);
  let shared = 0;
  for (const word of given) {
    if (left.get(word)) shared++;
    left.set(word, Math.max(0, (left.get(word) ?? 0) - 1));
  }
  return (2 * shared) / (given.length + wanted.length);
}

/** One label of a set. Labels that the task file lists are shown to the model; those found in the data are not. */
export function choice(listed: string[] | undefined, rows: readonly PlacedRow[], caseSensitive: boolean): Metric {
  const bare = (text: string): string => plain(text, caseSensitive).replace(/^[([]([^()[\]]+)[)\]]$/, "$1");
  const labels = new Set((listed ?? unique(rows.flatMap(({ row }) => row.expected))).map(bare));
  for (const { row, place } of rows) {
    const stray = row.expected.find((label) => !labels.has(bare(label)));
    if (stray === undefined) continue;
    throw new InputError(`${place}: "${head(stray, 80)}" is not among the choices. ${suggest(stray, listed ?? [])}`);
  }
  const chosen = (answer: string): string | undefined => {
    const text = bare(answer);
    const said = text.replace(/^(?:the (?:correct |right )?answer is|option|choice) /i, "");
    // A label may be followed by its gloss, as in "B) Paris", but not by a second label.
    const [lead = "", gloss = ""] = said.replace(/^[([]/, "").split(/[)\].:] | [-–—] | \(/, 2);
    const hedged = labels.has(bare(gloss)) || /^(or|and) /i.test(gloss);
    return [text, bare(said), hedged ? "" : bare(lead)].find((label) => labels.has(label));
  };
  return {
    answer: "line",
    form: listed && `The answer is exactly one of: ${listed.join(", ")}.`,
    // Any row's label can change how an answer is read.
    identity: listed ? undefined : [...labels].sort(),
    key: (answer) => chosen(answer) ?? bare(answer),
    score(row, answer) {
      const label = chosen(answer);
      if (label === undefined) return verdict(false, row, "The answer is not one of the choices.");
      return verdict(row.expected.map(bare).includes(label), row);
    },
  };
}
