import { at, mean, unique } from "../../../core/lists.js";
import type { Encyclopedia } from "./tools.js";

/** A page's opening paragraph, as the dataset holds it. */
export type Paragraph = [title: string, sentences: string[]];

// The usual BM25 constants.
const K1 = 1.2;
const B = 0.75;
const TITLE_WEIGHT = 3;

interface Index {
  /** For each word, pairs of a paragraph's number and the word's count in it. */
  postings: Map<string, number[]>;
  lengths: number[];
  meanLength: number;
}

/** Searches the dataset's own paragraphs by BM25. A page whose title is the query comes first. */
export function offlineWikipedia(paragraphs: Paragraph[]): Encyclopedia {
  const exact = new Map(paragraphs.map(([title], number) => [title, number]));
  const loose = new Map(paragraphs.map(([title], number) => [tokens(title).join(" "), number]));
  const titled = (title: string): number | undefined => exact.get(title) ?? loose.get(tokens(title).join(" "));
  const pageOf = (number: number, count?: number): { title: string; text: string } => {
    const [title, sentences] = at(paragraphs, number);
    return {
      title,
      text: sentences
        .slice(0, count)
        .map((sentence) => sentence.trim())
        .join(" "),
    };
  };
  let index: Index | undefined;
  return {
    async page(title) {
      const number = titled(title);
      return number === undefined ? undefined : pageOf(number);
    },
    async search(query, count) {
      index ??= indexOf(paragraphs);
      const best = unique([titled(query), ...ranked(index, query).slice(0, count)]);
      return best.flatMap((number) => (number === undefined ? [] : [pageOf(number, 2)])).slice(0, count);
    },
  };
}

function tokens(text: string): string[] {
  // Some of the dataset's titles are escaped for HTML.
  const plain = text.replace(/&(amp|quot);/g, " ").normalize("NFKD");
  return (
    plain
      .replace(/\p{M}/gu, "")
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? []
  );
}

function indexOf(paragraphs: Paragraph[]): Index {
  const postings = new Map<string, number[]>();
  const lengths = paragraphs.map(([title, sentences], number) => {
    const words = tokens(`${title} `.repeat(TITLE_WEIGHT) + sentences.join(" "));
    for (const word of words) {
      const list = postings.get(word);
      if (!list) postings.set(word, [number, 1]);
      else if (list.at(-2) === number) list[list.length - 1] = at(list, -1) + 1;
      else list.push(number, 1);
    }
    return words.length;
  });
  return { postings, lengths, meanLength: mean(lengths) };
}

function ranked({ postings, lengths, meanLength }: Index, query: string): number[] {
  const scores = new Map<number, number>();
  for (const word of unique(tokens(query))) {
    const list = postings.get(word) ?? [];
    const rarity = Math.log((lengths.length + 1) / (list.length / 2 + 0.5));
    for (let entry = 0; entry < list.length; entry += 2) {
      const [number, count] = [at(list, entry), at(list, entry + 1)];
      const damping = K1 * (1 - B + (B * at(lengths, number)) / meanLength);
      scores.set(number, (scores.get(number) ?? 0) + (rarity * count * (K1 + 1)) / (count + damping));
    }
  }
  return [...scores].sort((a, b) => b[1] - a[1] || a[0] - b[0]).map(([number]) => number);
}
