import { InputError } from "../../../core/errors.js";
import { canonical } from "../../../core/hash.js";
import { endOfValue } from "../../../core/json-scan.js";
import { at } from "../../../core/lists.js";
import { head } from "../../../core/text.js";
import type { PlacedRow } from "../rows.js";
import { type Metric, verdict } from "./metric.js";

const STRING_OR_LONG_INTEGER = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<![\d.eE+-])-?\d{16,}(?![\d.eE])/g;
/** How many brackets that open no JSON are passed over, so that the search stays linear. */
const FALSE_STARTS = 50;

/** Equal for equal JSON values, whatever their layout and key order. Undefined for text that is not JSON. */
function canonicalJson(text: string): string | undefined {
  try {
    JSON.parse(text);
    const exact = text.replace(STRING_OR_LONG_INTEGER, (token) =>
      token[0] === '"' ? token : `{"\\u0000":"${token}"}`,
    );
    return canonical(JSON.parse(exact));
  } catch {
    return undefined;
  }
}

/** The reply itself, else the last value in it. A bracket in prose after a fenced block, as in "see [1]", is none. */
function jsonIn(reply: string, answerIn: (reply: string) => string): string | undefined {
  const parts = reply.split("```");
  const fenced = canonicalJson(parts.findLast((_part, index) => index % 2)?.replace(/^[a-z]*\n|^json/i, "") ?? "");
  if (!fenced) return canonicalJson(reply) ?? lastValue(reply) ?? canonicalJson(answerIn(reply));
  const rest = parts.length % 2 ? at(parts, -1) : "";
  const later = lastValue(rest) ?? canonicalJson(/^\W*(?:final )?answer\W*:(.*)$/im.exec(rest)?.[1] ?? "");
  return canonicalJson(reply) ?? (later && (later[0] !== "[" || /(^|:)[\s*]*\[/m.test(rest)) ? later : fenced);
}

function lastValue(reply: string): string | undefined {
  const opener = /[[{]/g;
  let found: string | undefined;
  for (let match = opener.exec(reply), misses = 0; match && misses < FALSE_STARTS; match = opener.exec(reply)) {
    const end = endOfValue(reply, match.index);
    const value = canonicalJson(reply.slice(match.index, end));
    if (value === undefined) misses++;
    else found = value;
    // What lies inside a broken value is not the answer.
    if (value !== undefined || /^.\s*["[{]/.test(reply.slice(match.index, match.index + 80))) opener.lastIndex = end;
  }
  return found;
}

export function json(rows: readonly PlacedRow[], answerIn: (reply: string) => string): Metric {
  for (const { row, place } of rows) {
    const [text = ""] = row.expected;
    if (canonicalJson(text) !== undefined) continue;
    throw new InputError(`${place}: the expected answer is not JSON: ${head(text, 80)}\nJSON needs double quotes.`);
  }
  return {
    answer: "reply",
    form: "End your reply with the answer as one JSON value.",
    key: (answer) => jsonIn(answer, answerIn) ?? answer,
    score(row, answer) {
      const given = jsonIn(answer, answerIn);
      if (given === undefined) return verdict(false, row, "The reply holds no valid JSON.");
      return verdict(given === canonicalJson(row.expected[0] ?? ""), row);
    },
  };
}
