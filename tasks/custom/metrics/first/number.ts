import type { z } from "zod";
import { InputError } from "../../../../core/errors.js";
import { head } from "../../../../core/text.js";
import type { PlacedRow } from "../../rows.js";
import type { NumberSettings } from "../../task-file.js";
import { type Metric, verdict } from "../metric.js";

type Mark = "." | ",";

const GROUPED = { ".": /^[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?$/, ",": /^[1-9]\d{0,2}(\.\d{3})+(,\d+)?$/ };
const IN_REPLY = /(?<![\w.])-?\p{Sc}?(?:\d+(?:[.,]\d+|[ \u00a0\u202f]\d{3}(?!\d))*|\.\d+)(?:e[+-]?\d+|\/\d+)?/giu;
const LONGEST_ANSWER = 2000;

/** A number as people write it. Whole numbers are exact however long. */
function parseNumber(written: string, mark: Mark): number | bigint | undefined {
  const text = written.replace(/[\s\p{Sc}%'’]/gu, "").replace("−", "-");
  const [, sign = "", digits = "", rest = ""] = /^([+-]?)([\d.,]{1,400})(e[+-]?\d+|\/\d+)?$/i.exec(text) ?? [];
  const other = mark === "." ? "," : ".";
  const bare = GROUPED[mark].test(digits) ? digits.replaceAll(other, "") : digits;
  if (!/\d/.test(bare) || bare.includes(other)) return undefined;
  if (!rest && /^\d{16,}$/.test(bare)) return BigInt(sign + bare);
  const decimal = sign + bare.replace(",", ".");
  const value = rest.startsWith("/") ? Number(decimal) / Number(rest.slice(1)) : Number(decimal + rest);
  return Number.isFinite(value) ? value : undefined;
}

/** The last number of an answer, not counting remarks in brackets. */
function numberIn(answer: string): number | bigint | undefined {
  const text = answer
    .slice(-LONGEST_ANSWER)
    .replaceAll("−", "-")
    .replace(/\\d?frac\{(\d+)\}\{(\d+)\}/g, "$1/$2")
    .replace(/\{,\}/g, ",")
    .replace(/(?<=[a-z])\^\d/gi, "");
  const last = (text.replace(/\([^()]*\)/g, "").match(IN_REPLY) ?? text.match(IN_REPLY))?.at(-1) ?? "";
  return parseNumber(last, ".") ?? parseNumber(last, ",");
}

export function number({ tolerance, decimal }: z.infer<typeof NumberSettings>, rows: readonly PlacedRow[]): Metric {
  const cells = rows.flatMap(({ row, place }) => row.expected.map((text) => ({ text, place })));
  const needs = (mark: Mark, other: Mark): boolean =>
    cells.some(({ text }) => parseNumber(text, mark) !== undefined && parseNumber(text, other) === undefined);
  const [point, comma] = [needs(".", ","), needs(",", ".")];
  const mark = decimal ?? (comma && !point ? "," : ".");
  const bad = cells.find(({ text }) => parseNumber(text, mark) === undefined);
  if (bad) {
    const fault = `"${head(bad.text, 60)}" is not a number with "${mark}" as its decimal mark`;
    throw new InputError(`${bad.place}: ${fault}. Correct it, or choose another metric.`);
  }
  const unsure = decimal || point || comma ? undefined : cells.find(({ text }) => text.includes(","));
  if (unsure) {
    throw new InputError(
      `${unsure.place}: the comma in "${unsure.text}" could mark thousands or decimals. ` +
        'Say which mark is the decimal one, as in metric: { number: { decimal: "." } }',
    );
  }
  const near = (given: number | bigint, wanted: number | bigint | undefined): boolean =>
    typeof given === "bigint" && typeof wanted === "bigint"
      ? Math.abs(Number(given - wanted)) <= tolerance
      : Math.abs(Number(given) - Number(wanted)) <= tolerance * (1 + 1e-9);
  return {
    answer: "line",
    form: "The answer is one number.",
    identity: mark,
    key: (answer) => String(numberIn(answer) ?? answer),
    example: (row) => String(parseNumber(row.expected[0] ?? "", mark)),
    score(row, answer) {
      const given = numberIn(answer);
      if (given === undefined) return verdict(false, row, "The answer holds no number.");
      return verdict(
        row.expected.some((text) => near(given, parseNumber(text, mark))),
        row,
      );
    },
  };
}
