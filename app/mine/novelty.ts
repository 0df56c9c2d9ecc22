// What a fix brings into the repository that was not there before.

import { changesOf } from "../../coding/diff.js";
import { isSource } from "../../coding/kits/paths.js";
import type { Tree } from "../../coding/tree.js";
import { unique } from "../../core/lists.js";
import { CODE_WORD, COMMENT, linesOf, type Texts } from "../../tasks/repo/fairness.js";

const MOST_NAMES = 400;
const SHORTEST_SENTENCE = 40;
const DECLARATION =
  /\b(?:public|protected|static)\s[^=(;{]*?(\w+)\s*[(=;]|\b(?:def|class|func(?: \([^)]*\))?|function|fn|fun|struct|enum|trait|type|interface|const|var|val|let|static|pub)\s+(?!(?:fn|struct|enum|const|trait|type|mod|async)\b)([A-Za-z_]\w*)|^\s*(?:async |readonly )?([A-Za-z_]\w*)\??(?:\s*[:=(,]|\s+[\w[*.\]]+(?:\s+[`=].*)?$)|[(,]\s*(\w+)\s*(?::\s*\w|=[^=>])|\b(?:self|this|exports)\.(\w+) =/g;
/** A quoted name that code and tests must agree on: a flag, a variable, a key or a route. */
const LITERAL =
  /(?<=["'`])(?:--[a-z][\w-]+|[A-Za-z][A-Za-z0-9]*(?:[_.-][A-Za-z][A-Za-z0-9]*)+|\/[a-z][\w/-]+)(?=["'`])/g;

/** How compilers and interpreters say that a name is not there, or is not called so. The name is in the one group. */
const MISSING = [
  /(?:undefined: (?:\w+\.)?|no field or method |unknown field |arguments in call to (?:\S+\.)?)(\w+)/g,
  /(?:cannot import name|has no attribute|does not have the attribute|unexpected keyword argument|export named|No module named) '(?:\w+\.)*(\w+)'/g,
  /\b(\w+)\)? is not a (?:function|constructor)/g,
  /(?:cannot find [a-z, ]+|no (?:method|variant|function|associated item|field)[a-z ]*|unresolved import) `(?:\w+::)*(\w+)`/g,
  /(?:symbol: +(?:class|method|variable) |Unresolved reference:? '?)(\w+)/g,
];

export interface Novelty {
  /** The names and wordings that the fix brings in and the tests use. Nobody could guess them. */
  new_names: string[];
  /** What only a reader of the fix would write: its other new names, its new files, and what it adds to the docs. */
  telltales: string[];
}

/** Those that the commit holds nowhere. */
async function absentFrom(base: Tree, all: readonly string[], ...flags: string[]): Promise<string[]> {
  let left = unique(all).slice(0, MOST_NAMES);
  // Where two overlap, a search shows only one of them.
  for (let count = 0; left.length && count !== left.length; ) {
    count = left.length;
    const output = await base.repository.bytes(["grep", "-IhoF", ...flags, "-f", "-", base.commit], left.join("\n"));
    const found = new Set((flags.includes("-i") ? output?.toString().toLowerCase() : output?.toString())?.split("\n"));
    left = left.filter((name) => !found.has(name));
  }
  return left;
}

export async function noveltyOf(
  base: Tree,
  row: Texts,
  { message, complaints }: Record<"message" | "complaints", string>,
): Promise<Novelty> {
  const code = (lines: string[]): string[] => lines.filter((line) => !COMMENT.test(line) && line.length < 500);
  const fix = code(linesOf(row.patch, "+", isSource));
  const tests = code([
    ...linesOf(row.test_patch, "+"),
    ...Object.values(row.inline_tests ?? {}).flatMap((text) => text.split("\n")),
  ]).join("\n");
  const declared = unique(fix.flatMap((line) => [...line.matchAll(DECLARATION)].map(([, ...names]) => names.join(""))));
  const wordings = fix
    .flatMap((line) => line.match(/(?<=["'`])[^"'`{}%\\]* [^"'`{}%\\]*(?=["'`{%\\])/g) ?? [])
    .map((text) => text.trim());
  const literals = fix.flatMap((line) => line.match(LITERAL) ?? []);
  const isUsed = (name: string): boolean =>
    new RegExp(`\\b${name}\\b`).test(tests) &&
    !new RegExp(`\\b(def|fn|func|function|class|let|const|var) ${name}\\b|^\\s*${name} :?= `, "m").test(tests);
  const created = changesOf(row.patch).flatMap(({ from, to }) => (!from && to ? to : []));
  // A new file that the tests import or open must have that very name.
  const modules = created
    .map((path) => /([^/.]+)(?:\/(?:index|__init__|mod))?\.[^/]+$/.exec(path)?.[1] ?? "")
    .filter(
      (name) =>
        /^[\w-]{3,}$/.test(name) &&
        new RegExp(`[/.]${name}(\\.\\w+)?(["'\`]| import\\b)|import .*\\b${name}\\b`).test(tests),
    );
  // Such a name is new in its place, although the repository may have it elsewhere.
  const missed = MISSING.flatMap((pattern) => [...complaints.matchAll(pattern)].map(([, name = ""]) => name));
  const new_names = unique([
    ...unique(missed).filter(
      (name) => name !== "default" && [fix.join("\n"), tests].every((text) => new RegExp(`\\b${name}\\b`).test(text)),
    ),
    ...(await absentFrom(
      base,
      [
        ...declared.filter((name) => name.length > 2 && isUsed(name)),
        ...wordings.filter((text) => /^\w[\w ,.:-]{11,}$/.test(text) && tests.includes(text)),
        ...literals.filter((text) => ['"', "'", "`"].some((mark) => tests.includes(mark + text + mark))),
      ],
      "-w",
    )),
    ...modules.filter((name) => !base.paths.some((path) => path.includes(`/${name}.`))),
  ]);

  const words = new Set(
    fix
      .join("\n")
      .toLowerCase()
      .match(/[a-z]{5,}/g),
  );
  const topics = (
    message
      .split("\n")[0]
      ?.toLowerCase()
      .match(/[a-z]{5,}/g) ?? []
  ).filter((word) => words.has(word));
  const sentences = linesOf(row.patch, "+", (path) => /\.(mdx?|mdc|rst)$/.test(path)).map((line) =>
    line.replace(/^\W+/, "").trim(),
  );
  const telltales = [
    ...(await absentFrom(
      base,
      [...declared.filter((name) => name.length > 5 && name.match(CODE_WORD)), ...literals],
      "-w",
    )),
    ...(await absentFrom(base, topics, "-i")),
    ...(await absentFrom(base, sentences.filter(({ length }) => length >= SHORTEST_SENTENCE).slice(0, 40))),
    ...created.filter(isSource),
  ];
  return { new_names, telltales: telltales.filter((sign) => !new_names.includes(sign)) };
}
