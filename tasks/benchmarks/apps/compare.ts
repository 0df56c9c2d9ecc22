// The comparisons of APPS's own scorer (Hendrycks et al., 2021).
import type { Compare } from "../programs/judge.js";
import { roundToThree, toFloat } from "../programs/numbers.js";
import { parseJson, parseLiteral } from "../python/parse.js";
import { splitLines, strip, words } from "../python/text.js";
import { equal, Group, untupled, type Value } from "../python/values.js";

/** The later rules ignore order and repeats, and let 1000001 pass for 1000000. A pass with other tokens is `lenient`. */
export function compareOutput(got: string, expected: string): ReturnType<Compare> {
  const lines = splitLines(got);
  const trimmed = lines.map((line) => strip(line));
  if ([lines, trimmed].some((version) => strip(version.join("\n")) === strip(expected))) return true;
  const [left, right] = [lines.filter(Boolean), expected.split("\n").filter(Boolean)];
  const tokens = [left.map(words).filter((line) => line.length), right.map(words)] as const;
  const passes =
    lines.join("\n") === right.map((line) => strip(line)).join("\n") ||
    (left.length === right.length && left.every((line, index) => close(line, right[index] ?? ""))) ||
    sameSets(...tokens) ||
    sameRoundedSets(...tokens);
  return passes && (words(got).join(" ") === words(expected).join(" ") || "lenient");
}

/** numpy's `allclose`. */
function close(got: string, expected: string): boolean {
  const [a, b] = [toFloat(strip(got)), toFloat(strip(expected))];
  return a === b || (Number.isFinite(b) && Math.abs(a - b) <= 1e-8 + 1e-5 * Math.abs(b));
}

/** Equal as sets of lines, each a set of tokens. */
function sameSets(got: Value[][], expected: Value[][]): boolean {
  const setOf = (items: Value[]): Group => new Group("set", items);
  return equal(setOf(got.map(setOf)), setOf(expected.map(setOf)));
}

function sameRoundedSets(got: string[][], expected: string[][]): boolean {
  const rounded = (lines: string[][]): number[][] => lines.map((line) => line.map(toFloat).map(roundToThree));
  const [left, right] = [rounded(got), rounded(expected)];
  return !left.flat().some(Number.isNaN) && sameSets(left, right);
}

/** Some rows wrap the expected value in a list, so its first element passes too. */
export function compareResult(returned: string, expected: string): ReturnType<Compare> {
  const [result, parsed] = [parseLiteral(returned), parseJson(expected)];
  if (result === undefined || parsed === undefined) return false;
  const [got, wanted] = [untupled(result), withIntegerKeys(parsed)];
  if (equal(got, wanted)) return true;
  if (!Array.isArray(wanted) || wanted[0] === undefined) return false;
  const tuples = Array.isArray(got) && got[0] instanceof Group;
  return equal(tuples ? got.map(untupled) : got, wanted[0]) && (wanted.length === 1 || "lenient");
}

/** JSON turned whole-number keys into text. The scorer turns them back, and leaves that dictionary alone in a list. */
function withIntegerKeys(expected: Value): Value {
  const first = Array.isArray(expected) ? expected[0] : expected;
  if (!(first instanceof Map) || ![...first.keys()].every((key) => /^[+-]?\d+$/.test(String(key)))) return expected;
  return [new Map([...first].map(([key, value]) => [BigInt(String(key)), value]))];
}
