// Edits of a text's pieces. Any subset of them can be made, and leaves the rest of the text byte for byte.

import { diffArrays } from "diff";
import type { Candidate, Components } from "../../core/candidate.js";
import { changedComponents, textOf } from "../../core/candidate.js";
import { at, groupBy, maxBy } from "../../core/lists.js";
import type { Piece } from "./markdown.js";
import { piecesOf } from "./markdown.js";
import { overlap } from "./terms.js";

/** It puts `text` in place of `drops` pieces from `place` on. With none to drop, it goes before the piece at `place`. */
export interface Edit {
  component: string;
  place: number;
  drops: number;
  /** Empty for a deletion. */
  text: string;
  /** For an addition, the white space and the list mark before it. */
  gap?: string;
}

/** A stretch of an edited text: a piece of the original, or what an edit put there. */
interface Segment<E> {
  gap: string;
  words: string;
  place: number;
  drops: number;
  edit?: E;
}

/** Whether two edits cannot both be made. */
export function collide(a: Edit, b: Edit): boolean {
  return a.component === b.component && a.place < b.place + b.drops && b.place < a.place + a.drops;
}

/** The words that an edit takes out. */
export function droppedBy(baseline: Candidate, { component, place, drops }: Edit): string {
  const text = textOf(baseline, component);
  return wordsOf(text, piecesOf(text).slice(place, place + drops));
}

/** The texts that these edits make of the baseline's. Of edits that collide, the first counts. */
export function applyEdits(baseline: Candidate, edits: readonly Edit[]): Components {
  const texts = groupBy(edits, ({ component }) => component).map((own) => {
    const { component } = at(own, 0);
    return [component, joined(textOf(baseline, component), segmentsOf(textOf(baseline, component), own))];
  });
  return Object.fromEntries(texts);
}

function joined(original: string, segments: readonly Segment<Edit>[]): string {
  const rest = original.slice(piecesOf(original).at(-1)?.end ?? original.length);
  return segments.map(({ gap, words }) => gap + words).join("") + rest;
}

function segmentsOf<E extends Edit>(text: string, all: readonly E[]): Segment<E>[] {
  const pieces = piecesOf(text);
  const edits = all.filter((edit, index) => !all.slice(0, index).some((earlier) => collide(earlier, edit)));
  const segments: Segment<E>[] = [];
  /** The first of the pieces that have just been deleted. What comes next may take its place in the line. */
  let gone: Piece | undefined;
  for (let place = 0; place <= pieces.length; ) {
    const piece = pieces[place];
    for (const edit of edits.filter((one) => one.place === place && !one.drops)) {
      const [before, own = " "] = [pieces[place - 1], edit.gap];
      const isInline = !own.includes("\n") && before?.kind === "sentence" && !segments.at(-1)?.words.includes("\n");
      const gap = isInline ? (gone && opensParagraph(gone) ? gone.gap : own) : onOwnLine(own, edit.text, before);
      segments.push({ gap, words: edit.text, place, drops: 0, edit });
      if (isInline || gone?.paragraph !== piece?.paragraph) gone = undefined;
    }
    if (!piece) break;
    const edit = edits.find((one) => one.place === place && one.drops);
    const drops = edit?.drops ?? 1;
    if (edit && !edit.text)
      gone = gone?.paragraph === piece.paragraph ? gone : { ...piece, gap: gapAfter(gone, piece) };
    else {
      const own = gapAfter(gone, piece);
      // What opened the text needs a break once an addition does.
      const isPushed = segments.length > 0 && opensParagraph(piece) && !own.includes("\n");
      const gap = isPushed ? `${piece.kind === "sentence" ? "\n" : "\n\n"}${own}` : own;
      segments.push({ gap, words: edit?.text ?? piece.words, place, drops, edit });
      gone = undefined;
    }
    place += drops;
  }
  const [first] = segments;
  if (first && (first.place > 0 || !first.drops))
    first.gap = first.gap.slice(first.gap.lastIndexOf("\n") + 1).replace(/^ $/, "");
  return segments;
}

/** A piece's gap once those before it are gone. It takes over their list mark if it is of the same paragraph. */
function gapAfter(gone: Piece | undefined, piece: Piece): string {
  if (!gone) return piece.gap;
  if (gone.paragraph === piece.paragraph)
    return opensParagraph(gone) || !piece.gap.includes("\n") ? gone.gap : piece.gap;
  const breakOf = ({ gap }: Piece): string => gap.slice(0, gap.lastIndexOf("\n") + 1);
  const wider = maxBy([breakOf(piece), breakOf(gone)], (gap) => gap.split("\n").length);
  return wider + piece.gap.slice(breakOf(piece).length);
}

/** A plain line straight after a list, or a table would become a part of it. */
function onOwnLine(gap: string, words: string, before: Piece | undefined): string {
  const isPlain = !gap.trim() && !words.startsWith("|");
  if (isPlain && before && (before.isNested || before.kind === "block") && !/\n[ \t]+$/.test(gap)) return "\n\n";
  return gap.includes("\n") ? gap : `\n${gap.trimStart()}`;
}

function opensParagraph({ start, paragraph, gap }: Piece): boolean {
  return start === paragraph || /\[[ xX]\] $/.test(gap);
}

function wordsOf(text: string, pieces: readonly Piece[]): string {
  return pieces.length ? text.slice(at(pieces, 0).start, at(pieces, -1).end) : "";
}

/** The edits that turn one text into another, in the order of the text. A change of white space or marks alone is none. */
export function editsBetween(component: string, before: string, after: string): Edit[] {
  const [olds, news] = [piecesOf(before), piecesOf(after)];
  const edits: Edit[] = [];
  let [from, to, removed] = [0, 0, 0];
  const settle = (added: number): void => {
    const [gone, fresh] = [unitsIn(olds, from - removed, from), unitsIn(news, to, to + added)];
    let place = from - removed;
    const add = ({ pieces, index }: Unit): void => {
      // The second sentence of a new line must be able to stand without the first.
      const opener = news.slice(to, index + 1).findLast(({ gap, start }) => gap.includes("\n") || start === gap.length);
      const { gap } = at(pieces, 0);
      const own = opener ? opener.gap.replace(/^[^\n]*\n|^/, "\n") : gap;
      edits.push({ component, place, drops: 0, text: wordsOf(after, pieces), gap: own });
    };
    for (const old of gone) {
      const rivals = fresh.filter((one) => shapeOf(one) === shapeOf(old));
      const heir = rivals.length
        ? maxBy(rivals, (one) => overlap(wordsOf(before, old.pieces), wordsOf(after, one.pieces)))
        : undefined;
      const passed = heir ? fresh.splice(0, fresh.indexOf(heir) + 1) : [];
      for (const unit of passed.slice(0, -1)) add(unit);
      // What a heading or a lead-in governs would mean something else without it.
      const [{ leads, kind }, drops] = [at(old.pieces, 0), old.pieces.length];
      if (heir || (leads < drops && (kind !== "tag" || drops > 1)))
        edits.push({ component, place: old.index, drops, text: heir ? wordsOf(after, heir.pieces) : "" });
      place = old.index + drops;
    }
    for (const unit of fresh) add(unit);
    [to, removed] = [to + added, 0];
  };
  const plain = ({ words }: Piece): string => words.replace(/\s+/g, " ");
  for (const change of diffArrays(olds.map(plain), news.map(plain))) {
    if (change.removed) [from, removed] = [from + change.count, removed + change.count];
    else settle(change.added ? change.count : 0);
    if (!change.removed && !change.added) [from, to] = [from + change.count, to + change.count];
  }
  settle(0);
  return edits;
}

/** Pieces that are added or dropped only together. */
interface Unit {
  index: number;
  pieces: Piece[];
}

function unitsIn(pieces: readonly Piece[], from: number, to: number): Unit[] {
  const units: Unit[] = [];
  for (let index = from; index < to; index += at(units, -1).pieces.length) {
    const { leads, kind } = at(pieces, index);
    const lastTag = kind === "tag" ? pieces.slice(0, to).findLastIndex((piece) => piece.kind === "tag") : index;
    const last = Math.max(lastTag, index + leads < to ? index + leads : index);
    units.push({ index, pieces: pieces.slice(index, last + 1) });
  }
  return units;
}

/** Only a unit of the same shape can stand in another's place. */
function shapeOf({ pieces }: Unit): string {
  return `${at(pieces, 0).kind} ${pieces.length > 1}`;
}

/** The edits that turn `parent`'s texts into `child`'s. */
export function editsOf(parent: Candidate, child: Candidate): Edit[] {
  return changedComponents(parent, child).flatMap((name) =>
    editsBetween(name, textOf(parent, name), textOf(child, name)),
  );
}

/** What a rewrite did to a text that held the edits `had`, as edits of the baseline. */
export interface Difference<E> {
  proposed: Edit[];
  /** Those of `had` that it took out, each with the edit that stands in its place, if one does. */
  removed: { edit: E; successor?: Edit }[];
}

export function differenceOf<E extends Edit>(
  baseline: Candidate,
  component: string,
  had: readonly E[],
  rewritten: string,
): Difference<E> {
  const original = textOf(baseline, component);
  const segments = segmentsOf(
    original,
    had.filter((edit) => edit.component === component),
  );
  const text = joined(original, segments);
  let offset = 0;
  const spans = segments.map((segment) => {
    offset += segment.gap.length + segment.words.length;
    return { ...segment, start: offset - segment.words.length, end: offset };
  });
  const [pieces, difference]: [readonly Piece[], Difference<E>] = [piecesOf(text), { proposed: [], removed: [] }];
  const has = (whole: string, words: string): boolean => piecesOf(whole).some((piece) => piece.words === words);
  for (const edit of editsBetween(component, text, rewritten)) {
    const own = pieces.slice(edit.place, edit.place + edit.drops);
    // A piece that has only moved is no edit.
    const [isKept, isKnown] = [has(rewritten, wordsOf(text, own)), has(text, edit.text)];
    if (edit.drops ? isKept && (isKnown || !edit.text) : isKnown) continue;
    const [from, to] = own.length
      ? [at(own, 0).start, at(own, -1).end]
      : Array(2).fill(pieces[edit.place - 1]?.end ?? 0);
    const touched = spans.filter(({ start, end }) => start < to && from < end);
    const [first, last] = [touched[0], touched.at(-1)];
    if (!first || !last) {
      const before = spans.findLast(({ end }) => end <= from);
      difference.proposed.push({ ...edit, place: before ? before.place + before.drops : 0 });
      continue;
    }
    const words = [text.slice(first.start, from), own.length ? "" : edit.gap, edit.text, text.slice(to, last.end)]
      .join("")
      .trim();
    const drops = last.place + last.drops - first.place;
    const rebased: Edit = {
      component,
      place: first.place,
      drops,
      text: words,
      ...(!drops && { gap: first.edit?.gap }),
    };
    const undone = touched.flatMap((segment) => segment.edit ?? []);
    difference.removed.push(...undone.map((one) => ({ edit: one, ...(words && { successor: rebased }) })));
    if (words || !undone.length) difference.proposed.push(rebased);
  }
  return difference;
}
