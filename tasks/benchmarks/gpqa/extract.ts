import { lastMatch } from "../shared/reply.js";

// A capital must end its word. A small letter must end its phrase, or "the answer is a ring" would be A.
const LETTER = String.raw`([A-D](?![\p{L}\p{N}])|[a-d](?=[)\]}]|[.,]? {0,9}$))`;
const LEAD = String.raw`(?:[\s:=(\[{$"']|\\[(\[]|\\(?:boxed|text|textbf|mathbf|mathrm)|[Oo]ption|[Cc]hoice){0,40}`;
const ANSWER = String.raw`\b(?:[Aa]nswer|ANSWER)\b`;
const IS = String.raw`\s{1,9}(?:is|IS|(?:would|should|must) be)(?: (?:therefore|thus|clearly|likely|most likely))?\b`;

/** From the surest way of naming a letter to the weakest. */
const RULES = [
  String.raw`(?:${ANSWER}(?:"? {0,9}[:=]|${IS})|\\boxed)${LEAD}${LETTER}`,
  `${ANSWER}${LEAD}${LETTER}`,
  String.raw`\b(?:[Oo]ption|[Cc]hoice|OPTION|CHOICE)\b(?:${IS})?${LEAD}${LETTER}`,
  String.raw`^ {0,9}\(?([A-D])\)?(?:\.| {0,9}$)`,
  // A reply that is one line, and repeats an option.
  String.raw`(?<![^])\(?([A-D])\) [^\n]*(?![^])`,
].map((source) => new RegExp(source, "gmu"));

/** The letter that a reply settles on, or nothing. */
export function extractLetter(reply: string): string {
  const text = reply.replace(/[*_`]/g, "").trim();
  for (const rule of RULES) {
    const letter = lastMatch(text, rule);
    if (letter) return letter.toUpperCase();
  }
  return "";
}
