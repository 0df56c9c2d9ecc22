// Which of an answer's numbers is the answer.

import { boxesIn } from "./latex.js";
import { inPlainDigits, type Mark, type Quantity, quantitiesIn } from "./quantity.js";
import { unwrapped } from "./wrapping.js";

const LONGEST_ANSWER = 2000;
const REASON = /,? (?:because|since)\b|,?因为/iu;
const SENTENCE_END = /(?<=[^\d\s.]{3}[.!?]|\d[.!?]|;) |。/u;
/** A number and at most its unit, before more is said. */
const TERSE = /^\S*\d\S*?(?: \p{L}+)?(?=[.;] |, (?:as|which)\b| - \p{L})/u;
/** What a result follows. After a sum, so does ", or". */
const EQUALS = /=|\bequals?\b|(?<=(?:\b(?:plus|minus|times|by|of)|[-+*x×/]) ?[^,]{1,30}), or\b/i;
const VERB = /\b(?:is|are|was|were|be|ha[sd]|have|(?:make|give|leave|cost|mean)s?)\b/i;
const REMARK = /\((?!or\b|maybe\b)[^()]*\)|± ?[\d.,]+(?<=\d ?± ?[\d.,]+)/gi;
/** What stands between two numbers that are a hedge, a range, a list or a sum. */
const JOINER =
  /^(?: ?[\p{L}°]+)?[ ,(]*(?:or|maybe|perhaps|oder|ou|или)\b(?: \p{L}+)? ?$|^ ?(?:, and|and|to|or|或者?|还是|到|至|[-~,、:+*x×÷]|)? ?$/iu;
const BOUND_BEFORE =
  /(?:[<>≤≥≠±√]|\\sqrt\{?|\b(?:not|n't|at (?:least|most)|(?:more|less|fewer|greater|smaller|larger) than|(?<!left )over|under|above|below|up to)|至少|最多|大于|小于|不是) ?$/i;
const BOUND_AFTER =
  /^(?:(?: \p{L}+)? (?:or|and) (?:more|less|fewer|higher|lower|above|below)\b|\+$| ?(?:[π√]|\\pi|\\sqrt)|以[上下])/iu;
const ASKS_FOR_BOUND = /\b(?:least|most|fewest|minimum|maximum|smallest|largest|greatest)\b|至少|最多/i;

/** The one number that an answer commits to, or why there is none. `question` tells restated numbers from new ones. */
export function numberIn(answer: string, marks: readonly Mark[], question = ""): Quantity | string {
  const has = (text: string): boolean => quantitiesIn(text, marks).length > 0;
  const tail = answer.slice(-LONGEST_ANSWER);
  const lines = tail.split("\n").map((line) => inPlainDigits(unwrapped(line)));
  const written = lines.filter(has);
  const isList = written.length > 1 && lines.every((line) => /^[-\d.,/ ]*$/.test(line));
  let text = isList ? written.join(", ") : written.at(-1);
  if (!text) return "The answer holds no number.";

  const [lead = ""] = text.split(REASON, 1);
  if (has(lead)) text = lead;
  const outside = text.replace(REMARK, "");
  if (has(outside)) text = outside;
  const sentence = TERSE.exec(text)?.[0] ?? text.split(SENTENCE_END).findLast(has) ?? text;
  const stressed = [...sentence.matchAll(/\*\*(.+?)\*\*/g), ...boxesIn(tail).map(({ content }) => ["", content])]
    .flatMap(([, inner = ""]) => quantitiesIn(inPlainDigits(inner), marks))
    .map(({ value }) => value);
  text = (sentence.split(EQUALS).findLast(has) ?? sentence).replace(/\*\*|[_`]|\$(?![\d-])/g, "").trim();

  const all = quantitiesIn(text, marks);
  const given = all.length > 1 ? quantitiesIn(inPlainDigits(question), marks).map(({ value }) => value) : [];
  const among = [
    all.filter(({ value }) => stressed.includes(value)),
    all.filter(({ value }) => !given.includes(value)),
    all,
  ].find((some) => some.length);
  const chosen = among?.find(({ start }) => start === 0 && !VERB.test(text)) ?? among?.at(-1);
  if (!chosen || !Number.isFinite(Number(chosen.value))) return "The answer holds no number that can be read.";
  return flawOf(chosen, all, text, question) ?? chosen;
}

function flawOf(chosen: Quantity, all: Quantity[], text: string, question: string): string | undefined {
  const place = all.indexOf(chosen);
  const share = ({ value, isPercent }: Quantity): number => Number(value) / (isPercent ? 100 : 1);
  const areRivals = (a: Quantity | undefined, b: Quantity | undefined): boolean =>
    Boolean(a && b && share(a) !== share(b) && JOINER.test(text.slice(a.end, b.start).replaceAll("$", "")));
  if (areRivals(all[place - 1], chosen) || areRivals(chosen, all[place + 1]))
    return "The answer gives several numbers, and not one.";
  const bound = BOUND_BEFORE.exec(text.slice(0, chosen.start))?.[0] ?? BOUND_AFTER.exec(text.slice(chosen.end))?.[0];
  const isAskedFor = /least|most|至少|最多/i.test(bound ?? "") && ASKS_FOR_BOUND.test(question);
  return bound && !isAskedFor ? "The answer is a bound or an expression, and not one number." : undefined;
}
