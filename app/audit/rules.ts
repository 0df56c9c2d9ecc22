// An instruction file as rules: each list item, table row, sentence or block of code.

import { hash } from "../../core/hash.js";
import { at } from "../../core/lists.js";
import type { InstructionFile } from "../../core/topology.js";
import { piecesOf } from "../../optimizers/shared/markdown.js";

export interface Rule {
  file: string;
  line: number;
  last_line: number;
  text: string;
  /** Where it lies in the file's text. */
  start: number;
  end: number;
  /** The headings and lead-ins that it stands under. */
  context: string[];
  /** Whether later rules depend on it, as a nested list does on its item. */
  leads: boolean;
}

export function rulesIn({ path: file, text }: Pick<InstructionFile, "path" | "text">): Rule[] {
  const pieces = piecesOf(text);
  const lineAt = (offset: number): number => text.slice(0, offset).split("\n").length;
  const rules: Rule[] = [];
  for (let first = 0, last = 0; first < pieces.length; first = ++last) {
    const piece = at(pieces, first);
    while (piece.isNested && piece.kind === "sentence" && pieces[last + 1]?.paragraph === piece.paragraph) last++;
    const isLeadIn = /:[*_]*$/.test(at(pieces, last).words);
    // "Run this:" and its block of code are one rule.
    if (isLeadIn && /^(```|~~~)/.test(pieces[last + 1]?.words ?? "")) last++;
    const leads = pieces.slice(first, last + 1).some((one, index) => first + index + one.leads > last);
    const [{ start }, { end }] = [piece, at(pieces, last)];
    const words = text.slice(start, end);
    const isFrame =
      piece.kind === "heading" ||
      piece.kind === "tag" ||
      (leads && (piece.kind === "block" || (isLeadIn && (!piece.isNested || words.length < 60))));
    if (
      isFrame ||
      !/\p{L}/u.test(words) ||
      (start === 0 && words.startsWith("---")) ||
      /^(<!--.*-->|@\S+)$/s.test(words)
    )
      continue;
    const context = pieces
      .slice(0, first)
      .filter((one, index) => index + one.leads >= first)
      .map((one) => one.words);
    rules.push({ file, line: lineAt(start), last_line: lineAt(end), text: words, start, end, context, leads });
  }
  return rules;
}

/** Its words alone, so that marks, case and wrapping do not matter. */
export function plainWords(text: string): string {
  return (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join(" ");
}

export function markOf({ text }: Pick<Rule, "text">): string {
  return hash(plainWords(text)).slice(0, 8);
}

/** The rules that a check's words come from. Words that fit several name only those that are just these words, if any are. */
export function quotedBy(quote: string, rules: readonly Rule[]): Rule[] {
  const wanted = ` ${plainWords(quote)} `;
  const own = (rule: Rule): string => ` ${plainWords(rule.text)} `;
  const tests: ((rule: Rule) => boolean)[] = [
    (rule) => own(rule) === wanted,
    (rule) => own(rule).includes(wanted),
    (rule) => own(rule).split(" ").length > 3 && wanted.includes(own(rule)),
    (rule) => ` ${plainWords(rule.context.at(-1) ?? "")}${own(rule)}`.includes(wanted),
  ];
  return tests.map((test) => rules.filter(test)).find(({ length }) => length) ?? [];
}

/** For each rule that repeats an earlier one, that one. */
export function doublesAmong(rules: readonly Rule[]): Map<Rule, Rule> {
  const words = rules.map(({ text }) => new Set(plainWords(text).split(" ")));
  const code = rules.map(({ text }) => text.match(/`[^`]+`/g)?.join() ?? "");
  const isBan = (index: number): boolean => /\b(not|never|no|don|avoid)\b/.test([...at(words, index)].join(" "));
  const alike = (a: number, b: number): boolean => {
    const sizes = [at(words, a).size, at(words, b).size];
    const shared = [...at(words, a)].filter((word) => at(words, b).has(word)).length;
    return (
      shared >= 4 &&
      sizes.includes(shared) &&
      shared >= 0.75 * Math.max(...sizes) &&
      isBan(a) === isBan(b) &&
      at(code, a) === at(code, b)
    );
  };
  return new Map(
    rules.flatMap((rule, index) => {
      const first = rules.find((_other, earlier) => earlier < index && alike(earlier, index));
      return first ? [[rule, first] as const] : [];
    }),
  );
}
