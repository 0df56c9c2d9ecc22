// A text as the pieces that can be edited alone, found in its Markdown syntax tree.

import type { Nodes } from "mdast";
import { fromMarkdown, type Options } from "mdast-util-from-markdown";
import { frontmatterFromMarkdown } from "mdast-util-frontmatter";
import { gfmTableFromMarkdown } from "mdast-util-gfm-table";
import { frontmatter } from "micromark-extension-frontmatter";
import { gfmTable } from "micromark-extension-gfm-table";
import { at } from "../../core/lists.js";

/** The words of a sentence, a heading, a table's row or a fenced block. List marks and white space lie between pieces. */
export interface Piece {
  start: number;
  end: number;
  words: string;
  /** What stands between the piece before and this one. */
  gap: string;
  /** A `tag` is a line such as `<rules>` or `{% if x %}`, which means nothing without its partner. */
  kind: "sentence" | "heading" | "block" | "tag";
  /** Where its paragraph begins, and whether that lies in a list or a quotation. */
  paragraph: number;
  isNested: boolean;
  /** How many of the next pieces depend on it, as a list does on "Never run these:". */
  leads: number;
}

const SYNTAX: Options = {
  // In a prompt, tags and indentation hold ordinary sentences.
  extensions: [gfmTable(), frontmatter(), { disable: { null: ["htmlFlow", "htmlText", "codeIndented"] } }],
  mdastExtensions: [gfmTableFromMarkdown(), frontmatterFromMarkdown()],
};
/** A text that is longer, or nests deeper, is one piece. */
const LONGEST_PARSED = 100_000;
const TOO_DEEP = /(?:[>*+-][ \t]|\d[.)] |[>[*_]){40}|(?:^[ \t]{200})/m;
const REMEMBERED = 64;
const ABBREVIATION =
  /(?:^|[\s(])(?:e\.g|i\.e|etc|vs|cf|approx|incl|resp|no|fig|mrs?|ms|dr|prof|st|[a-z](?:\.[a-z])*)\.$/i;
/** A span inside which no sentence ends, besides those that the tree shows. */
const SPAN =
  /"[^"\n]*"|“[^“”]*”|(?<![\p{L}\d])'[^'\n]*'(?![\p{L}\d])|\([^()]*\)|\[[^[\]]*\]|\{\{[^{}]*\}\}|\{%[^{}]*%\}/gu;
const TAG_LINE = /^(<\/?[\w-]+( [^<>]*)?>|\{%[^{}]*%\})$/;
/** A line this long that ends in no mark was wrapped. */
const WRAPPED_LINE = 60;

/** A search edits the same few texts thousands of times. */
const parsed = new Map<string, readonly Piece[]>();

export function piecesOf(text: string): readonly Piece[] {
  const pieces = parsed.get(text) ?? parse(text);
  parsed.delete(text);
  parsed.set(text, pieces);
  if (parsed.size > REMEMBERED) parsed.delete(at([...parsed.keys()], 0));
  return pieces;
}

function parse(text: string): Piece[] {
  const pieces: Piece[] = [];
  const add = (from: number, to: number, kind: Piece["kind"], isNested: boolean, paragraph = from): void => {
    const raw = text.slice(from, to);
    const [start, words] = [from + raw.length - raw.trimStart().length, raw.trim()];
    const gap = text.slice(pieces.at(-1)?.end ?? 0, start);
    if (words) pieces.push({ start, end: start + words.length, words, gap, kind, paragraph, isNested, leads: 0 });
  };
  const lead = (index: number, until: number): void => {
    const piece = pieces[index];
    if (piece) piece.leads = Math.max(piece.leads, until - index - 1);
  };
  const visit = (node: Nodes, isNested: boolean): void => {
    const [start, end] = spanOf(node);
    if (node.type === "paragraph") {
      for (const [from, to] of sentencesIn(text, node))
        add(from, to, TAG_LINE.test(text.slice(from, to).trim()) ? "tag" : "sentence", isNested, start);
    } else if (node.type === "heading")
      add(node.children[0] ? spanOf(node.children[0])[0] : end, end, "heading", isNested);
    else if (node.type === "table") {
      const [first, rows] = [pieces.length, node.children.slice(1).map(spanOf)];
      add(start, rows[0] ? text.lastIndexOf("\n", rows[0][0]) : end, "block", isNested);
      for (const row of rows) add(...row, "block", isNested);
      lead(first, pieces.length);
    } else if ("children" in node) {
      const firsts = node.children.map((child) => {
        const first = pieces.length;
        visit(child, node.type !== "root");
        return first;
      });
      for (const [index, child] of node.children.entries()) {
        const [last, rest] = [(firsts[index + 1] ?? pieces.length) - 1, node.children.slice(index + 1)];
        const endOf = (count: number): number => (count >= 0 && firsts[index + 1 + count]) || pieces.length;
        if (last < at(firsts, index)) continue;
        if (child.type === "heading")
          lead(last, endOf(rest.findIndex((next) => next.type === "heading" && next.depth <= child.depth)));
        else if (node.type === "listItem" && index === 0) lead(last, pieces.length);
        else if (child.type === "paragraph" && isLeadIn(at(pieces, last))) lead(last, endOf(1));
      }
    } else add(start, end, "block", isNested);
  };
  if (text.length > LONGEST_PARSED || TOO_DEEP.test(text)) add(0, text.length, "block", false);
  else visit(fromMarkdown(text, SYNTAX), false);
  // Lines after "Never run these:" need no list marks to belong to it.
  for (const [index, piece] of pieces.entries())
    if (isLeadIn(piece)) lead(index, pieces.findLastIndex(({ paragraph }) => paragraph === piece.paragraph) + 1);
  return pieces;
}

function isLeadIn({ kind, words }: Piece): boolean {
  return kind === "sentence" && /[:：][*_]*$/.test(words);
}

function spanOf({ position }: Nodes): [number, number] {
  return [position?.start.offset ?? 0, position?.end.offset ?? 0];
}

function sentencesIn(text: string, paragraph: Extract<Nodes, { type: "paragraph" }>): [number, number][] {
  const [start, end] = spanOf(paragraph);
  const hide = (span: string): string => "X".repeat(span.length);
  let masked = text.slice(start, end);
  for (const [from, to] of paragraph.children.filter(({ type }) => type !== "text" && type !== "break").map(spanOf)) {
    const mark = /[.!?:]?[*_]*$/.exec(text.slice(Math.max(from, to - 4), to))?.[0].replace(/^[*_]+/, "") ?? "";
    masked =
      masked.slice(0, from - start) + hide(text.slice(from, to - mark.length)) + masked.slice(to - start - mark.length);
  }
  masked = masked.replace(SPAN, (span) => (span.startsWith("{%") ? span.replace(/[.!?]/g, "X") : hide(span)));
  const spans: [number, number][] = [];
  let from = /^\[[ xX]\] /.test(text.slice(start, end)) ? 4 : 0;
  for (const { 0: gap, index } of masked.matchAll(
    /\n[ \t>]*|(?<=[.!?])[ \t]+(?=[^\s\p{Ll}])|(?<=[。！？])[ \t]*(?=\S)/gu,
  )) {
    const line = masked.slice(masked.lastIndexOf("\n", index - 1) + 1, index).trimEnd();
    const next =
      masked
        .slice(index + gap.length, index + gap.length + 200)
        .split("\n")[0]
        ?.trimEnd() ?? "";
    const isWrapped =
      !/[.!?:;。！？：][*_]*$/.test(line) &&
      ![line.trim(), next].some((one) => TAG_LINE.test(one)) &&
      (/^\p{Ll}/u.test(next) || line.endsWith(",") || line.length >= WRAPPED_LINE);
    if (gap.startsWith("\n") ? isWrapped : ABBREVIATION.test(line.slice(-12)) || /^\d+\.$/.test(line)) continue;
    spans.push([start + from, start + index]);
    from = index + gap.length;
  }
  return [...spans, [start + from, end]];
}
