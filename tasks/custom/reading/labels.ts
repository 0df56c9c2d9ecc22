// Which labels an answer gives.

import { unique } from "../../../core/lists.js";
import { foldsFor, lower, mentionsOf, sameText } from "./words.js";
import { BRACKETS, expectedText, layersOf, tidy, unwrapped } from "./wrapping.js";

const LONGEST_ANSWER = 2000;
const LONGEST_LIST = 10_000;
const KIND = "(?:answer|option|choice|label|class|category|intent|sentiment|queue|topic)";
const INTRODUCTION = new RegExp(`^(?:(?:the )?(?:correct |right )?${KIND}(?: is:?|:)? |选项?|選項?)`, "i");
/** What parts a label from its gloss, as in "B) Paris". */
const GLOSS = new RegExp(
  `^(?:[)\\]】,:;!、。(]|\\.(?!\\w)| [-–—(]|—| is (?:the )?(?:correct|right|best)| ${KIND}$|$)`,
  "i",
);
const REASON = /,? (?:because|since)\b|,?因为/i;
const ALSO = /(?:\b(?:or|and|maybe|perhaps|possibly)|[/&+或和]|或者)[ ([]*$/i;
const STATES =
  /(?:\b(?:is|are|be|as|to|choose|pick|select|say|with|option|choice)(?: an?| the)?|'s|[:是为為选選]|选项)[ ([]*$/i;
const DOUBT = /\b(?:whether|if|unless|cannot|can't|unsure|unclear|either)\b|\?$/i;
const OPTION_LINE = /^ {0,8}\(?([A-Za-z])[).:] (.+)$/gm;

interface Mention {
  label: string;
  before: string;
  after: string;
}

/** A task's labels. Each is known by the first spelling that it was given in. */
export class Labels {
  readonly all: string[];
  readonly #byKey = new Map<string, string>();
  readonly #spaced: boolean;

  constructor(
    spellings: readonly string[],
    private readonly caseSensitive: boolean,
  ) {
    const keys = unique(spellings.map((label) => this.#fold(expectedText(label, BRACKETS))));
    // "card arrival" is card_arrival, unless that makes two labels one.
    this.#spaced = unique(keys.map(withSpaces)).length === keys.length;
    for (const label of spellings) if (!this.#byKey.has(this.#key(label))) this.#byKey.set(this.#key(label), label);
    this.all = [...this.#byKey.values()];
  }

  /** The label that a text is, and no more. */
  named(text: string): string | undefined {
    const layers = layersOf(text, BRACKETS);
    const label = layers.map((layer) => this.#byKey.get(this.#spacing(this.#fold(layer)))).find(Boolean);
    if (label || !layers.some((layer) => /[İIıΑ-Ω]/.test(layer))) return label;
    return this.all.find((one) => layers.some((layer) => sameText(layer, one, this.caseSensitive)));
  }

  /** The one label that an answer commits to. `question` may give the options' texts. */
  chosenIn(answer: string, question = ""): string | undefined {
    const lines = answer.split("\n").filter((line) => line.trim());
    if (lines.length < 2) return this.named(answer) ?? this.#inLine(answer.slice(-LONGEST_ANSWER), question);
    // A reply that goes through the options, or lists two, has chosen only if its end says which.
    const ends = [lines[0], lines[1], lines.at(-2), lines.at(-1)];
    const [first, second, before, last] = ends.map((line = "") => this.#leading(this.#plain(line), question));
    const whole = this.named(answer);
    if (whole || (last && before && last !== before && (lines.length === 2 || !this.named(lines.at(-1) ?? ""))))
      return whole;
    const closing = this.#inLine((lines.at(-1) ?? "").slice(-LONGEST_ANSWER), question);
    return closing ?? (second && second !== first ? undefined : first);
  }

  /** The items of an answer that lists labels. Options may come with their texts, or run together as in "ABD". */
  listedIn(answer: string, question = ""): string[] {
    const bare = this.#options(question)
      .flatMap(([label, text]) => [") ", ")", ". ", ": "].map((mark) => [label + mark + text, `${label})`] as const))
      .reduce((rest, [glossed, label]) => rest.replaceAll(glossed, label), answer.replace(/[^\n]+/g, tidy));
    return itemsIn(bare, (text) => Boolean(this.named(text))).flatMap((item) => {
      const letters = [...item.replace(/[\s().和]/g, "")];
      const isRun = letters.length && letters.every((one) => /[A-Z]/.test(one) && this.named(one));
      return isRun && !this.named(item) ? letters : item;
    });
  }

  #inLine(line: string, question: string): string | undefined {
    const text = this.#plain(line);
    const optionTexts = this.#options(question).filter(([, own]) => sameText(own, text, false));
    return this.#leading(text, question) ?? (optionTexts.length === 1 ? optionTexts[0]?.[0] : this.#stated(text));
  }

  #plain(line: string): string {
    return unwrapped(line.slice(0, LONGEST_ANSWER))
      .replace(/[*`"“”「」]|\\[()]|\$(?!\d)|(?<!\w)['_]+|['_]+(?!\w)/g, "")
      .replace(INTRODUCTION, "")
      .trim();
  }

  /** A label, and then a gloss or a reason that offers no second one. */
  #leading(line: string, question: string): string | undefined {
    const [text = ""] = line.split(REASON, 1);
    const [lead, ...others] = this.#mentions(text);
    if (!lead || !/^[([【]?$/.test(lead.before)) return this.named(text);
    const gloss = lead.after.replace(/^[\s)\]】,:;.、(–—-]+|[).]+$/g, "");
    const own = this.#options(question).filter(([, option]) => sameText(option, gloss, false));
    if (own.length) return own.some(([label]) => label === lead.label) ? lead.label : undefined;
    const isRival = ({ label, before, after }: Mention): boolean =>
      label !== lead.label &&
      (ALSO.test(before) || /^[)、:]|^\. /.test(after) || (/[,;、(] ?$/.test(before) && /^(?:[,;、)]|$)/.test(after)));
    return GLOSS.test(lead.after) &&
      !others.some((other) => isRival(other) && !isWord(other)) &&
      !this.#isOther(gloss, lead.label)
      ? lead.label
      : undefined;
  }

  #isOther(text: string, label: string): boolean {
    return (this.named(text) ?? label) !== label;
  }

  /** A last sentence such as "The review is positive". */
  #stated(line: string): string | undefined {
    const sentences = line.split(/(?<=\w\w[.!?]) |。/);
    const [sentence = ""] = (sentences.at(-1) ?? "").split(REASON, 1);
    const mentions = this.#mentions(sentence).filter((mention) => !isWord(mention));
    const stated = mentions.find(
      ({ before, after }) => (STATES.test(before) || (!before && sentences.length > 1)) && GLOSS.test(after),
    );
    const isSole = mentions.every(({ label }) => label === stated?.label);
    return isSole && !DOUBT.test(sentence) ? stated?.label : undefined;
  }

  /** In the order of the text. A label inside a longer one is not there. */
  #mentions(text: string): Mention[] {
    const found = foldsFor(this.caseSensitive, text, this.all.join("")).flatMap((fold) => {
      const folded = fold(text);
      return this.all.flatMap((label) => {
        const own = fold(expectedText(label, BRACKETS));
        return unique([own, this.#spacing(own)]).flatMap((spelling) =>
          mentionsOf(spelling, folded).map((start) => ({
            label,
            start,
            end: start + spelling.length,
            before: folded.slice(0, start),
            after: folded.slice(start + spelling.length),
          })),
        );
      });
    });
    let reach = 0;
    return found
      .sort((a, b) => a.start - b.start || b.end - a.end)
      .filter(({ start, end }) => {
        const isNew = start >= reach;
        reach = Math.max(reach, end);
        return isNew;
      });
  }

  #options(question: string): [label: string, text: string][] {
    return [...question.matchAll(OPTION_LINE)].flatMap(([, letter = "", text = ""]) => {
      const label = this.named(letter);
      return label ? [[label, expectedText(text)] as [string, string]] : [];
    });
  }

  #key(label: string): string {
    return this.#spacing(this.#fold(expectedText(label, BRACKETS)));
  }

  #fold(text: string): string {
    return this.caseSensitive ? text : lower(text);
  }

  #spacing(text: string): string {
    return this.#spaced ? withSpaces(text) : text;
  }
}

/** The article "a" or the pronoun "I", and not that option. */
function isWord({ label, after }: Mention): boolean {
  return /^\W*[ai]\W*$/i.test(label) && /^(?: (?!or\b|and\b|is\b)\p{L}|')/u.test(after);
}

function withSpaces(label: string): string {
  return label.replace(/(?<=\p{L})[_-]|_(?=\p{L})/gu, " ");
}

/** The items of a list, however it is written. `isItem` keeps together an item that holds a comma or an "and". */
export function itemsIn(answer: string, isItem: (text: string) => boolean): string[] {
  if (isItem(answer)) return [answer];
  const lines = answer
    .slice(-LONGEST_LIST)
    .replace(/^```\w*\n|\n```$/g, "")
    .split("\n")
    .map((line) => line.trim().replace(/^(?:[-*•]|\d{1,2}[.)]) +|,$/g, ""));
  const text = unwrapped(lines.filter(Boolean).join(", "), /^[[{(](.*)[\]})]$/s)
    .replace(/[*`"“”]|(?<!\p{L})'|'(?!\p{L})/gu, "")
    .replace(/^[[{] ?[\]}]$/, "");
  if (/^(?:none|nothing|n\/a|no labels?|无)?$/i.test(text) && !isItem(text)) return [];
  const parts = tidy(text).split(/((?:[,;|、]|\band\b| & )(?: ?and\b)?)/i);
  const items: string[] = [];
  for (let start = 0; start < parts.length; start += 2) {
    const span = (end: number): string => parts.slice(start, end + 1).join("");
    const end = [start + 6, start + 4, start + 2].find((last) => last < parts.length && isItem(span(last))) ?? start;
    items.push(span(end).trim());
    start = end;
  }
  return items.filter(Boolean);
}
