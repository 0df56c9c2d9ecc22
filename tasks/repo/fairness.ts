// Whether a row's text lets an agent pass its tests, and leaves it the work.

import { changesOf } from "../../coding/diff.js";
import { isSource } from "../../coding/kits/paths.js";
import type { CodingRow, RowNotes } from "../../coding/row.js";
import { unique } from "../../core/lists.js";

const FEWEST_WORDS = 4;
const SHORTEST_COPY = 20;
const THIN = "(what is wanted)";
export const COMMENT = /^\s*(#(?!\[)|\/\/|\/?\*|"""|:\w+)/;
/** A word that prose does not have: `camelCase`, `snake_case` or `a.call`. */
export const CODE_WORD = /\b(?:[A-Za-z]\w+(?:(?:\.|::)[A-Za-z_]\w+)+|[A-Za-z]*[a-z][A-Z]\w*|[A-Za-z]\w*_\w+)\b/g;
/** How a message's body turns from what is wrong to what was done. */
const HOW =
  /\b(?:(?:[Ff]ix|[Ss]olv|[Rr]esolv|[Aa]ddress)\w* (?:(?:this|it|that) )?by \w+ing|[Tt]he (?:fix|solution) is to)\b[^.\n]*|(?<=(?:^\W*|[.:] +))(?:Use|Replace|Switch|Guard|Wrap|Move|Extract|Parse|Split|Call|Store|Cache|Refactor|Swap|Hoist|Inline|Reorder|Thread|Route|Compare|Compute|Derive|Track|Check|Gate|Skip|Pass|[A-Z][a-z]+(?= (?:the|an?) [^.\n]* instead\b)) (?!of\b|is\b|was\b|cases?\b)[^.\n]+/gm;

export type Texts = Pick<CodingRow, "patch" | "test_patch" | "inline_tests">;
type Notes = NonNullable<ReturnType<RowNotes["get"]>>;

export const FLAWS = {
  unspecified: "its text leaves out what its tests need",
  gives_fix: "its text gives the fix away",
};

/** The lines that a patch adds (`+`), removes (`-`) or shows around them. */
export function linesOf(patch: string, signs: string, keep: (path: string) => boolean = () => true): string[] {
  return changesOf(patch)
    .filter(({ to, from }) => keep(to ?? from ?? ""))
    .flatMap(({ text }) => (text.includes("\n@@ ") ? text.slice(text.indexOf("\n@@ ")).split("\n") : []))
    .filter((line) => line && signs.includes(line.charAt(0)))
    .map((line) => line.slice(1));
}

/** What a text leaves out. */
export function unspecifiedIn(text: string, names: readonly string[]): string[] {
  const words = text.replace(/^\w+(\([^)]*\))?!?: |\(?#\d+\)?/g, "").trim();
  const isThin = words.split(/\s+/).length < FEWEST_WORDS && words.length < 40;
  return [...names.filter((name) => !text.includes(name)), ...(isThin ? [THIN] : [])];
}

/** A line of the fix that a text repeats. The line that declares a needed name is part of what is asked for. */
export function copiedLine(text: string, { patch, test_patch }: Texts, names: readonly string[]): string | undefined {
  const squeeze = (some: string): string => some.replace(/\s+/g, "");
  const [said, tests] = [squeeze(text), squeeze(test_patch)];
  return linesOf(patch, "+", isSource).find((line) => {
    const isSignature =
      /^\s*(export |pub |async )*(def|class|func|function|fn|type)\b/.test(line) &&
      names.some((name) => line.includes(name));
    const own = squeeze(line);
    return own.length >= SHORTEST_COPY && !isSignature && said.includes(own) && !tests.includes(own);
  });
}

/** The names in a text that the fix's code brings to its place, and that the tests have no use for. */
export function meansNamed(text: string, row: Texts, names: readonly string[]): string[] {
  const code = linesOf(row.patch, "+", isSource)
    .filter((line) => !COMMENT.test(line))
    .map((line) => line.replace(/"[^"]*"|'[^']*'|(\/\/| # ).*/g, ""))
    .join("\n");
  const known = [...linesOf(row.patch, "- @"), row.test_patch, ...Object.values(row.inline_tests ?? {}), ...names].join(
    "\n",
  );
  const isIn = (where: string, word: string): boolean => new RegExp(`\\b${word.replaceAll(".", "\\.")}\\b`).test(where);
  return unique(text.match(CODE_WORD) ?? []).filter(
    (word) => isIn(code, word) && !known.includes(word.split(/\.|::/).at(-1) ?? ""),
  );
}

/** The words of a commit message that tell how its fix is made. */
export function fixGivenBy(message: string, row: Texts, names: readonly string[]): string[] {
  const body = message.split("\n").slice(1).join("\n");
  const told = (body.match(HOW) ?? []).map((words) => words.trim());
  return [copiedLine(message, row, names)?.trim() ?? [], meansNamed(message, row, names), told].flat();
}

/** Why a row cannot count. A note lapses once the text is edited so that it no longer holds. */
export function flawOf(
  row: Texts & Pick<CodingRow, "problem_statement">,
  notes: Notes = {},
): keyof typeof FLAWS | undefined {
  const [text, { unspecified = [], new_names, gives_fix }] = [row.problem_statement, notes];
  const squeezed = (some: string): string => some.replace(/\s+/g, "");
  if (
    unspecifiedIn(
      text,
      unspecified.filter((name) => name !== THIN),
    ).some((one) => unspecified.includes(one))
  )
    return "unspecified";
  const given = gives_fix ?? (new_names ? fixGivenBy(text, row, new_names) : []);
  return given.some((words) => squeezed(text).includes(squeezed(words))) ? "gives_fix" : undefined;
}

/** Whether instructions hold something that nobody had written down before the row's fix. */
export function tellsOf(instructions: string, { telltales = [], new_names = [] }: Notes = {}): boolean {
  const isWord = (character = " "): boolean => /\w/.test(character);
  const holds = (text: string, sign: string): boolean =>
    text
      .split(sign)
      .some(
        (before, index, parts) => index < parts.length - 1 && !isWord(before.at(-1)) && !isWord(parts[index + 1]?.[0]),
      );
  // A plain word is new to the repository in whatever case it is written.
  return [...telltales, ...new_names].some((sign) =>
    holds(/^[a-z]+$/.test(sign) ? instructions.toLowerCase() : instructions, sign),
  );
}
