export interface Boxed {
  start: number;
  content: string;
}

/** Each whole `\boxed{…}`, outermost only. */
export function boxesIn(text: string): Boxed[] {
  const boxes: Boxed[] = [];
  let [depth, start, from] = [0, 0, 0];
  for (const { 0: token, index } of text.matchAll(/\\(?:boxed|fbox) ?\{|\\[{}]|[{}]/g)) {
    if (!depth && token.length > 2) [depth, start, from] = [1, index, index + token.length];
    else if (depth && token !== "\\{" && token.endsWith("{")) depth++;
    else if (depth && token === "}" && !--depth) boxes.push({ start, content: text.slice(from, index) });
  }
  return boxes;
}

const STYLE =
  /\\(?:boxed|fbox|text(?:bf|it|rm|tt|normal)?|math(?:rm|bf|it|tt)|mbox|operatorname) ?\{((?:[^{}]|\{[^{}]*\})*)\}/g;

/** LaTeX without what only styles it. */
export function unstyled(text: string): string {
  return text
    .replace(STYLE, "$1")
    .replace(STYLE, "$1")
    .replace(/\\(?:left|right|displaystyle)\b|\\!/g, "")
    .replace(/\\[,;: ]|\\q?quad\b/g, " ")
    .replace(/\\[dt]frac/g, "\\frac")
    .replace(/\\frac ?(\d) ?(\d)/g, "\\frac{$1}{$2}")
    .replace(/\\sqrt ?([\da-z])/g, "\\sqrt{$1}")
    .replace(/\{,\}/g, ",")
    .replace(/\\([%$_#&])/g, "$1");
}
