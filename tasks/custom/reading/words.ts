// Case and words, in any script.

type Fold = (text: string) => string;

export const lower: Fold = (text) => text.toLowerCase().replaceAll("ß", "ss").replaceAll("ς", "σ");
const turkish: Fold = (text) => lower(text.toLocaleLowerCase("tr"));
const greek: Fold = (text) => text.toLocaleUpperCase("el");

/** The ways to ignore case that could make these texts equal. Turkish pairs I with ı, and Greek capitals drop accents. */
export function foldsFor(caseSensitive: boolean, ...texts: string[]): Fold[] {
  if (caseSensitive) return [String];
  const isTurkish = texts.some((text) => /[İı]/.test(text));
  const isGreekCapitals = texts.some((text) => /[Α-Ω]{2}/.test(text) && text === text.toUpperCase());
  return [lower, ...(isTurkish ? [turkish] : []), ...(isGreekCapitals ? [greek] : [])];
}

export function sameText(a: string, b: string, caseSensitive: boolean): boolean {
  return a === b || foldsFor(caseSensitive, a, b).some((fold) => fold(a) === fold(b));
}

const IDEOGRAPHS = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}";
const UNSPACED = "\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
/** A letter or digit of a script that puts spaces round its words. Korean joins particles to them. */
const LETTER = `(?:(?![${IDEOGRAPHS}${UNSPACED}\\p{sc=Hangul}ー])[\\p{L}\\p{M}\\p{N}_])`;
/** Two texts that meet at a NUL, where that lies inside one word or number. */
const JOINED = new RegExp(
  `${LETTER}(?:-?\\0|\\0-)${LETTER}|n\\0't\\b|\\d(?:[.,/:]\\0|\\0[.,/:])\\d|(?<![\\d.])[-−–.]\\0\\d`,
  "u",
);
const NEGATED =
  /(?:(?<!\p{L})(?:not|no|non|never|neither|nor|nicht|keine?|pas|não|не)|n't|rather than|instead of) (?:an? |the )?[*_`"']*$|(?:[不非未无無没沒]|不是|没有|ไม่)$/iu;

/** Where `part` stands in `text` as whole words, and is not denied. "no" is not in "know", nor "5" in "-5" or "5.5". */
export function mentionsOf(part: string, text: string): number[] {
  const found: number[] = [];
  const isJoined = (index: number): boolean =>
    JOINED.test(`${text.slice(Math.max(0, index - 2), index)}\0${text.slice(index, index + 3)}`);
  for (let start = text.indexOf(part); part && start >= 0; start = text.indexOf(part, start + 1)) {
    if (!isJoined(start) && !isJoined(start + part.length) && !NEGATED.test(text.slice(Math.max(0, start - 20), start)))
      found.push(start);
  }
  return found;
}

const segmenter = new Intl.Segmenter("und", { granularity: "word" });
const PIECE = new RegExp(
  `(?<run>[${UNSPACED}]{1,200})|(?<own>[${IDEOGRAPHS}]|(?<![\\p{L}\\d])-?\\d+(?:[./:]\\d+)+|(?<![\\p{L}\\d])-\\d+)|[\\p{P}$+<=>^\`|~]`,
  "gu",
);

/** SQuAD's words, without punctuation or articles. A number keeps its sign and point, and unspaced scripts are split. */
export function wordsOf(text: string): string[] {
  return text
    .replaceAll("−", "-")
    .replace(/(?<=\d),(?=\d{3}(?!\d))/g, "")
    .replace(/(?<=\d),(?=\d)/g, ".")
    .replace(PIECE, (_piece, run?: string, own?: string) =>
      run ? ` ${[...segmenter.segment(run)].map(({ segment }) => segment).join(" ")} ` : own ? ` ${own} ` : "",
    )
    .split(/\s+/)
    .filter((word) => word && !["a", "an", "the"].includes(word));
}
