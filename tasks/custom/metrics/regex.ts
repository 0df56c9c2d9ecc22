import { InputError } from "../../../core/errors.js";
import { compilePattern, patternFault } from "../../../core/pattern.js";
import { matchedInTime } from "../../../system/matching.js";
import type { CustomRow, PlacedRow } from "../rows.js";
import type { Metric } from "./metric.js";

function requireValid(pattern: string, place: string): void {
  const fault = patternFault(pattern);
  if (fault) throw new InputError(`${place}: ${fault}`);
}

/** The reply must match the task's pattern or, without one, a pattern in the row's expected column. */
export function regex(shared: string | undefined, rows: readonly PlacedRow[], path: string): Metric {
  const patternsOf = (row: CustomRow): string[] => (shared ? [shared] : row.expected);
  if (shared) requireValid(shared, `${path}: metric.regex`);
  else for (const { row, place } of rows) for (const pattern of row.expected) requireValid(pattern, place);

  const matches = (source: string, answer: string, id: string): boolean =>
    matchedInTime(`Row ${id}: the pattern ${source}`, () => compilePattern(source).test(answer));
  return {
    answer: "reply",
    score(row, answer) {
      const patterns = patternsOf(row);
      if (patterns.some((pattern) => matches(pattern, answer, row.id))) return { score: 1, feedback: "Correct." };
      return { score: 0, feedback: `The reply does not match the pattern: ${patterns.join(" or ")}` };
    },
  };
}
