import type { z } from "zod";
import { InputError } from "../../../core/errors.js";
import { head } from "../../../core/text.js";
import { numberIn } from "../reading/number.js";
import { inPlainDigits, type Mark, type Quantity, quantitiesIn, unitNamed } from "../reading/quantity.js";
import { expectedText } from "../reading/wrapping.js";
import type { PlacedRow } from "../rows.js";
import type { NumberSettings } from "../task-file.js";
import { type Metric, verdict } from "./metric.js";

/** A cell that is one number, with at most a currency or a unit. */
export function quantityOf(cell: string, mark: Mark): Quantity | undefined {
  const text = /\p{Nd}|[¼-¾]/u.test(cell) ? inPlainDigits(expectedText(cell)).replace(/^([-+]) /, "$1") : "";
  const [only, other] = quantitiesIn(text, [mark]);
  const isAll = only?.start === 0 && /^ ?(?:\p{Sc}|[\p{L}°/]+(?:\^\d)?)?$/u.test(text.slice(only.end));
  return isAll && !other && Number.isFinite(Number(only.value)) ? only : undefined;
}

/** The decimal mark that these cells show, if they do. */
export function markOf(cells: readonly string[]): Mark | undefined {
  const marked = cells.filter((text) => /[.,]/.test(text));
  const needs = (mark: Mark, other: Mark): boolean =>
    marked.some((text) => quantityOf(text, mark) && !quantityOf(text, other));
  return needs(".", ",") ? "." : needs(",", ".") ? "," : undefined;
}

export function number({ tolerance, decimal }: z.infer<typeof NumberSettings>, rows: readonly PlacedRow[]): Metric {
  const cells = rows.flatMap(({ row, place }) => row.expected.map((text) => ({ text, place })));
  const shown = decimal ?? markOf(cells.map(({ text }) => text));
  const mark = shown ?? ".";
  const marks: Mark[] = [mark, mark === "." ? "," : "."];
  const bad = cells.find(({ text }) => !quantityOf(text, mark));
  if (bad) {
    const fault = `"${head(bad.text, 60)}" is not a number with "${mark}" as its decimal mark`;
    throw new InputError(`${bad.place}: ${fault}. Correct it, or choose another metric.`);
  }
  const unsure = shown ? undefined : cells.find(({ text }) => text.includes(","));
  if (unsure) {
    throw new InputError(
      `${unsure.place}: the comma in "${unsure.text}" could mark thousands or decimals. ` +
        'Say which mark is the decimal one, as in metric: { number: { decimal: "." } }',
    );
  }
  const near = (given: number | bigint, wanted: number | bigint): boolean =>
    typeof given === "bigint" && typeof wanted === "bigint"
      ? Math.abs(Number(given - wanted)) <= tolerance
      : Math.abs(Number(given) - Number(wanted)) <= tolerance * (1 + 1e-9) + 2 * Number.EPSILON * fractional(wanted);

  function agree(given: Quantity, wanted: Quantity | undefined, question: string): boolean {
    if (!wanted) return false;
    const [own, other] = [wanted.unit && unitNamed(given.unit), wanted.unit && unitNamed(wanted.unit)];
    if (own && other && own !== other) return false;
    const { value, isPercent, unscaled } = given;
    const readings = [
      value,
      ...(isPercent === wanted.isPercent ? [] : [isPercent ? Number(value) / 100 : Number(value) * 100]),
      // To "How many million?", "1.5 million" says 1.5.
      ...(unscaled && question.toLowerCase().includes(unscaled.word.toLowerCase()) ? [unscaled.value] : []),
    ];
    return readings.some((reading) => near(reading, wanted.value));
  }

  return {
    answer: "line",
    form: "The answer is one number.",
    identity: mark,
    key(answer) {
      const given = numberIn(answer, marks);
      return typeof given === "string" ? answer : String(given.value);
    },
    score(row, answer) {
      const given = numberIn(answer, marks, row.input);
      if (typeof given === "string") return verdict(false, row, given);
      return verdict(
        row.expected.some((text) => agree(given, quantityOf(text, mark), row.input)),
        row,
      );
    },
  };
}

/** The size of a number that may have been rounded on its way here. A large whole one has not. */
function fractional(value: number | bigint): number {
  return Math.abs(Number(value)) < 1e12 ? Math.abs(Number(value)) : 0;
}
