// LiveCodeBench's own comparisons (Jain et al., 2024). Neither has any tolerance.
import { decimalKey } from "../programs/numbers.js";
import { parseJson, parseLiteral } from "../python/parse.js";
import { strip, words } from "../python/text.js";
import { equal, untupled } from "../python/values.js";

/** Line by line, equal as text or as exact decimals. */
export function compareOutput(got: string, expected: string): boolean {
  const [left, right] = [strip(got).split("\n"), strip(expected).split("\n")];
  return left.length === right.length && left.every((line, index) => sameLine(line, right[index] ?? ""));
}

function sameLine(got: string, expected: string): boolean {
  if (strip(got) === strip(expected)) return true;
  const [left, right] = [words(got).map(decimalKey), words(expected).map(decimalKey)];
  return left.length === right.length && left.every((key, index) => key !== undefined && key === right[index]);
}

export function compareResult(returned: string, expected: string): boolean {
  const [got, wanted] = [parseLiteral(returned), parseJson(expected)];
  return got !== undefined && wanted !== undefined && equal(untupled(got), wanted);
}
