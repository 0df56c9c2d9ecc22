// What people put round an answer, and do not count as part of it.

import { unstyled } from "./latex.js";

const MOST_LAYERS = 10;
const STOP = /^(.*[^.!。！])[.!。！।]$/su;
const QUOTES = /^[\p{Quotation_Mark}《](.+)[\p{Quotation_Mark}》]$/su;
const MATH = /^(?:\$(.+)\$|\\[([](.+)\\[)\]])$/su;
const MARKUP = /^(?:\*(.+)\*|_(.+)_|`(.+)`|<(.+)>)$/su;
export const BRACKETS = /^[([【〔]([^()[\]]+)[)\]】〕]$/su;

/** One spelling for what looks alike: spacing, full-width letters, apostrophes. */
export function tidy(text: string): string {
  return text
    .normalize()
    .replace(/[\uff01-\uff5e\uff61-\uffdc]+/g, (wide) => wide.normalize("NFKC"))
    .replace(/[\u200b\u200e\u200f\u2060]|\ufe0f/g, "")
    .replace(/\s+/g, " ")
    .replace(/’(?=\p{L})/gu, "'")
    .trim();
}

function peel(text: string, wrappers: RegExp[]): string[] {
  const layers = [tidy(unstyled(text.trim().replace(/^```\w*\n(.*)\n```$/s, "$1")))];
  while (layers.length < MOST_LAYERS) {
    const outer = layers.at(-1) ?? "";
    const inner = wrappers.flatMap((wrapper) => wrapper.exec(outer)?.slice(1).join("").trim() || [])[0];
    // "5!" is a factorial.
    if (!inner || /\d!$/.test(outer)) break;
    layers.push(inner);
  }
  return layers;
}

/** An answer, and then the same with each wrapping taken off. */
export function layersOf(answer: string, ...more: RegExp[]): string[] {
  return peel(answer, [STOP, QUOTES, MATH, MARKUP, ...more]);
}

export function unwrapped(answer: string, ...more: RegExp[]): string {
  return layersOf(answer, ...more).at(-1) ?? "";
}

/** An expected text keeps its markup, since `__init__` is not `init`. */
export function expectedText(text: string, ...more: RegExp[]): string {
  return peel(text, [STOP, QUOTES, MATH, ...more]).at(-1) ?? "";
}
