// The grammar of one number, as people write it.

import { unstyled } from "./latex.js";
import { spelledAsDigits } from "./numerals.js";
import { tidy } from "./wrapping.js";

export type Mark = "." | ",";

export interface Quantity {
  /** Whole numbers are exact however long. */
  value: number | bigint;
  /** Its value without a word such as "million", and that word. */
  unscaled?: { value: number; word: string };
  isPercent: boolean;
  /** The word that follows it. */
  unit: string;
  start: number;
  end: number;
}

const SCALES: [word: string, factor: number][] = [
  ["hundred|百", 1e2],
  ["thousand|tausend|тыс(?:яч[аи]?)?|千", 1e3],
  ["万|萬|만", 1e4],
  ["lakhs?", 1e5],
  ["million(?:en|s)?|mill[oó]n(?:es)?|milion[ie]|milh(?:ão|ões)|mio|mln|mn|млн|миллион(?:а|ов)?|百万", 1e6],
  ["crores?|千万", 1e7],
  ["亿|億|억", 1e8],
  ["billion|milliard(?:en?|s)?|mrd|bn|млрд", 1e9],
  ["trillion|万亿|兆", 1e12],
];
const GROUPED = { ".": /^[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?$/, ",": /^[1-9]\d{0,2}(\.\d{3})+(,\d+)?$/ };

const SIGN = "(?<sign>(?<![\\d-])[-+]|minus |negative |负)?";
const MONEY = "(?:(?<money>\\p{Sc} ?|(?:rs\\.?|usd|eur|gbp|inr|chf) ?)(?<inner>-)?)?";
const DIGITS = "(?<digits>\\d{1,3}(?:[ ']\\d{3}(?![\\d/]))+(?:[.,]\\d+)?|\\d+(?:[.,]\\d+)*|(?<!\\p{L})\\.\\d+)";
const FRACTION = "(?: (?:and )?(?<top>\\d+)/(?<bottom>\\d+)| ?/ ?(?<divisor>\\d+(?:\\.\\d+)?))?";
const POWER = "(?:(?:e| ?[x×*·] ?10\\^)(?<exponent>[-+]?\\d+)|\\^(?<power>[-+]?\\d+))?";
const SCALE = `(?: ?(?<scale>(?:${SCALES.flatMap(([words]) => words.split(/\|(?![^(]*\))/))
  .sort((a, b) => b.length - a.length)
  .join("|")})(?![a-zа-я米克瓦]))|(?<letter>[kmb])\\b)?`;
const PERCENT = "(?<percent> ?(?:%|per ?cent\\b))?";
const QUANTITY = new RegExp(`(?<![a-z\\d_^]|\\^-)${SIGN}${MONEY}${DIGITS}${FRACTION}${POWER}${SCALE}${PERCENT}`, "giu");

const SYMBOLS: [RegExp, string][] = [
  [/[−‐‑–]/g, "-"],
  [/⁄/g, "/"],
  [/(?<!\d ?)%(\d[\d.,]*\d|\d)/g, "$1%"],
  [/(?<=\d)[’٬]/g, "'"],
  [/٫/g, "."],
  [/\\frac\{(-?[\d.]+)\}\{([\d.]+)\}/g, " $1/$2"],
  [/- (?=[\d.]+\/)/g, "-"],
  [/\^\{([^{}]*)\}/g, "^$1"],
  [/\\(?:times|cdot)\b/g, "×"],
  [/\\(?:leq?|lt)\b|<=/g, "≤"],
  [/\\(?:geq?|gt)\b|>=/g, "≥"],
  [/\\neq?\b|!=/g, "≠"],
  [/\\pm\b|\+\/-/g, "±"],
  [/\\approx\b|[≈→⇒]|[-=]>/g, "="],
  [/\^?\\circ\b/g, "°"],
  [/\\[()[\]]/g, " "],
  [/ {2,}/g, " "],
];

/** A text with one way of writing each digit, sign and fraction. */
export function inPlainDigits(text: string): string {
  const raised = tidy(unstyled(text))
    .replace(/[⁻⁰¹²³⁴-⁹]+/g, (power) => `^${power.normalize("NFKC")}`)
    .replace(/[¼-¾⅐-⅞]/g, (fraction) => ` ${fraction.normalize("NFKC")}`);
  return spelledAsDigits(SYMBOLS.reduce((plain, [from, to]) => plain.replace(from, to), raised)).trim();
}

/** `marks` are the decimal marks to try, in order. */
export function quantitiesIn(plain: string, marks: readonly Mark[]): Quantity[] {
  return [...plain.matchAll(QUANTITY)].map(({ groups = {}, index: start, 0: whole }) => {
    const { sign = "+", money, inner, digits = "", top = 0, bottom = 1, divisor = 1, exponent = 0, power = 1 } = groups;
    const { scale, letter = "", percent } = groups;
    const end = start + whole.length;
    const bare = marks.map((mark) => withPoint(digits.replace(/[ ']/g, ""), mark)).find(Boolean) ?? "NaN";
    const minus = sign !== "+" || inner ? "-" : "";
    const face =
      Number(`${minus}1`) *
      ((Number(`${bare}e${exponent}`) + Number(top) / Number(bottom)) / Number(divisor)) ** Number(power);
    // 5m is metres, but $5m is millions. 300K is kelvins.
    const short = money || letter === "k" ? { k: 1e3, m: 1e6, b: 1e9 }[letter.toLowerCase()] : undefined;
    const factor = SCALES.find(([words]) => scale && new RegExp(`^(?:${words})$`, "iu").test(scale))?.[1] ?? short;
    const isLong = /^\d{16,400}$/.test(bare) && Math.abs(face) === Number(bare) && !factor;
    return {
      value: isLong ? BigInt(minus + bare) : factor ? Number((face * factor).toPrecision(15)) : face,
      unscaled: factor && scale ? { value: face, word: scale } : undefined,
      isPercent: Boolean(percent),
      unit: (!short && letter) || (/^ ?([\p{L}°/]+)/u.exec(plain.slice(end, end + 30))?.[1] ?? ""),
      start,
      end,
    };
  });
}

function withPoint(digits: string, mark: Mark): string | undefined {
  const other = mark === "." ? "," : ".";
  const bare = GROUPED[mark].test(digits) ? digits.replaceAll(other, "") : digits;
  return bare.includes(other) || bare.split(mark).length > 2 ? undefined : bare.replace(",", ".");
}

let units: Map<string, string> | undefined;

/** The unit that a word or symbol names, if `Intl` knows it. */
export function unitNamed(word: string): string | undefined {
  units ??= new Map(
    Intl.supportedValuesOf("unit").flatMap((unit) =>
      (["long", "short"] as const).flatMap((unitDisplay) => {
        const format = new Intl.NumberFormat("en", { style: "unit", unit, unitDisplay });
        return [1, 2].map((count) => [format.format(count).slice(1).trim(), unit] as const);
      }),
    ),
  );
  return units.get(word);
}
