import { unique } from "../../core/lists.js";

const STEM = 7;

export function termsOf(text: string): string[] {
  // Scripts without spaces are compared by their characters.
  const words = text.toLowerCase().match(/\p{Ideographic}|[\p{L}\p{N}_]+/gu) ?? [];
  return unique(words.map((word) => (/^[a-z]+$/.test(word) ? word.replace(/s$/, "").slice(0, STEM) : word)));
}

/** The share of their words that two texts have in common. */
export function overlap(a: string, b: string): number {
  const [ours, theirs] = [termsOf(a), termsOf(b)];
  return ours.filter((term) => theirs.includes(term)).length / (Math.max(ours.length, theirs.length) || 1);
}
