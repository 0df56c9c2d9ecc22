// The MATH dataset's own rule (`is_equiv`; Hendrycks et al., 2021). It rewrites text and evaluates nothing.

const REPLACEMENTS = [
  ["\n", ""],
  ["\\!", ""],
  ["\\\\", "\\"],
  ["tfrac", "frac"],
  ["dfrac", "frac"],
  ...["\\left", "\\right", "^{\\circ}", "^\\circ", "\\$"].map((text) => [text, ""]),
] as [string, string][];

/** What the last `\boxed{…}` holds, or nothing if it never closes. */
export function lastBoxed(text: string): string {
  const open = text.lastIndexOf("\\boxed{");
  if (open < 0) return "";
  const start = open + "\\boxed{".length;
  for (let [index, depth] = [start, 1]; index < text.length; index++) {
    if (text[index] === "{") depth++;
    if (text[index] === "}" && --depth === 0) return text.slice(start, index);
  }
  return "";
}

export function equivalent(a: string, b: string): boolean {
  const [left, right] = [normalize(a), normalize(b)];
  return left === undefined || right === undefined ? a === b : left === right;
}

/** Undefined where the official code raises an error, and so falls back on the raw texts. */
export function normalize(answer: string): string | undefined {
  const plain = REPLACEMENTS.reduce((text, [from, to]) => text.replaceAll(from, to), answer);
  const [unitless = "", ...units] = plain.split("\\text{ ");
  if (units.length > 1) return undefined;
  const text = unitless
    .replaceAll("\\%", "")
    .replaceAll("\\%", "")
    .replace(/(^| |\{)\./g, (_dot, before) => `${before}0.`);
  const rooted = braceRoots(text.replace(/^[^=]{0,2}=(?=[^=]*$)/u, ""));
  const braced = rooted === undefined ? undefined : braceFractions(rooted.replaceAll(" ", ""));
  if (braced === "0.5") return "\\frac{1}{2}";
  return braced?.replace(/^(0|-?[1-9]\d*)\/(0|-?[1-9]\d*)$/, "\\frac{$1}{$2}");
}

function braceRoots(text: string): string | undefined {
  const [first = "", ...pieces] = text.split("\\sqrt");
  if (pieces.includes("")) return undefined;
  return [first, ...pieces.map((piece) => piece.replace(/^[^{]/u, "{$&}"))].join("\\sqrt");
}

function braceFractions(text: string): string | undefined {
  const [first = "", ...pieces] = text.split("\\frac");
  const odd = pieces.find((piece) => /^[^{]?$/u.test(piece));
  if (odd !== undefined) return odd ? text : undefined;
  const brace = (_start: string, top: string, bottom = ""): string => `{${top}}${bottom && `{${bottom}}`}`;
  return [first, ...pieces.map((piece) => piece.replace(/^([^{])([^{])?/u, brace))].join("\\frac");
}
