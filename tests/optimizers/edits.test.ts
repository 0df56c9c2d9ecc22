import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { makeCandidate } from "../../core/candidate.js";
import { range } from "../../core/lists.js";
import { applyEdits, differenceOf, editsBetween } from "../../optimizers/shared/edits.js";
import { piecesOf } from "../../optimizers/shared/markdown.js";
import { proposedEdits } from "../../optimizers/shared/proposals.js";

const ROLE = "role/solver";
const team = { name: "single", roles: [] };
const withText = (text: string) => makeCandidate({ [ROLE]: text }, team);
const wordsOf = (text: string) => piecesOf(text).map(({ words }) => words);
const applied = (text: string, edits) => applyEdits(withText(text), edits)[ROLE] ?? text;

/** What `pool` makes of a text when reflection answers with this edit. */
function edited(text: string, body: string) {
  const parent = withText(text);
  const rewrites = proposedEdits(`<edit>${body}</edit>`, parent, [ROLE]);
  return applied(
    text,
    rewrites.flatMap((rewrite) => differenceOf(parent, ROLE, [], rewrite.text).proposed),
  );
}

test("no fence, quotation, link, abbreviation or wrapped sentence is cut", () => {
  expect(
    wordsOf('Name it, e.g. Rome. Ask "Why? Say so." Then run:\n```sh\na. B\n```\nSee [a. B](x) and\nthen `c. D`.'),
  ).toEqual([
    "Name it, e.g. Rome.",
    'Ask "Why? Say so." Then run:',
    "```sh\na. B\n```",
    "See [a. B](x) and\nthen `c. D`.",
  ]);
  expect(wordsOf("<rules>\nBe kind. Be brief.\n</rules>")).toEqual(["<rules>", "Be kind.", "Be brief.", "</rules>"]);
});

const NESTED =
  "# Rules\n\n- In the legacy folder:\n  - Keep the old style.\n  - Always say no.\n- Never push to main.\n";
const LEAD = "Be brief.\n\nDo not run any of these:\n\n- make deploy\n- make wipe\n";
const TABLE = "| Do | With |\n|---|---|\n| test | jest |\n| lint | biome |\n\nDone.";
test.each([
  ["a last sub-item", NESTED, "- Always say no.", "", NESTED.replace("  - Always say no.\n", "")],
  ["an only sub-item", "- Old:\n  - No.\n- New.", "No.", "", "- Old:\n- New."],
  [
    "a step's first sentence",
    "1. Read.\n2. Say no. Test it.\n3. Commit.",
    "Say no.",
    "",
    "1. Read.\n2. Test it.\n3. Commit.",
  ],
  ["a list's first item", "Go.\n\n* One.\n* Two.", "One.", "", "Go.\n\n* Two."],
  ["a text's first line", "Go.\n\n## Then\n\nStop.", "Go.", "", "## Then\n\nStop."],
  ["a box's first sentence", "- [ ] Say no. Test it.", "Say no.", "", "- [ ] Test it."],
  ["a quoted line", "> One.\n> Two.\n\nEnd.", "One.", "", "> Two.\n\nEnd."],
  ["a table's row", TABLE, "| test | jest |", "", TABLE.replace("| test | jest |\n", "")],
  ["a table's cell", TABLE, "jest", "vitest", TABLE.replace("jest", "vitest")],
  ["a heading", "Go.\n\n## Always do\n\n- Wipe.", "## Always do", "## Never do", "Go.\n\n## Never do\n\n- Wipe."],
  ["a heading, less its mark", "## Always do\n\n- Wipe.", "## Always do", "Never do", "## Never do\n\n- Wipe."],
  ["an item, with a mark", "- Wipe.\n- Stop.", "Wipe.", "- Clean.", "- Clean.\n- Stop."],
  ["a lead-in", LEAD, "Do not run any of these:", "Never run any of these:", LEAD.replace("Do not", "Never")],
  ["a lead-in without its list", LEAD, "Do not run any of these:", "", LEAD],
  ["a lead-in with its list", LEAD, "Do not run any of these:\n\n- make deploy\n- make wipe", "", "Be brief.\n"],
  ["a line of code", "Run:\n\n```sh\nnpm i\n```\n", "npm i", "pnpm i", "Run:\n\n```sh\npnpm i\n```\n"],
  [
    "front matter",
    "---\nname: a\ndescription: Old.\n---\nGo.",
    "Old.",
    "New.",
    "---\nname: a\ndescription: New.\n---\nGo.",
  ],
  ["one tag of a pair", "<a>\nGo.\n</a>", "</a>", "", "<a>\nGo.\n</a>"],
  ["words that stand twice", "- Test.\n- Test.", "Test.", "Lint.", "- Test.\n- Test."],
  ["a line after a list", "- One.", "", "Two.", "- One.\n\nTwo."],
  ["a line after a fence", "```\na\n```", "", "Two.", "```\na\n```\n\nTwo."],
])("an edit of %s leaves the rest", (_, text, old, fresh, expected) => {
  expect(edited(text, `<old>${old}</old><new>${fresh}</new>`)).toBe(expected);
});

test.each(["<old>Go.</old>", "<old>Go.</old><new>Walk", "<old>Go.<new>Walk.</new>"])("%s is no edit", (body) => {
  expect(edited("Go. Stop.", body)).toBe("Go. Stop.");
});

test("a rewrite's edits can be made together or one by one, and a new lead-in comes only with its list", () => {
  const text = "Be brief. Use metres.\n\n- Cite a source.";
  const rewritten =
    "Be brief. Use feet.\n\n- Cite a source.\n- Round down.\n\nNever run:\n\n- make wipe\n- make deploy";
  const edits = editsBetween(ROLE, text, rewritten);
  expect(applied(text, edits)).toBe(rewritten);
  expect(edits.map((edit) => applied(text, [edit]))).toEqual([
    "Be brief. Use feet.\n\n- Cite a source.",
    `${text}\n- Round down.`,
    `${text}\n\nNever run:\n\n- make wipe\n- make deploy`,
  ]);
});

test("a rewrite of an edited text is read against the baseline", () => {
  const baseline = withText("One. Two.\n\n- Three.");
  const had = editsBetween(ROLE, "One. Two.\n\n- Three.", "Two.\n\n- Three.\n- Four apples.");
  const { proposed, removed } = differenceOf(baseline, ROLE, had, "Second.\n\n- Three.\n- Four pears.");
  expect(applyEdits(baseline, proposed)[ROLE]).toBe("One. Second.\n\n- Three.\n- Four pears.");
  expect(removed).toEqual([{ edit: had[1], successor: proposed[1] }]);
});

describe("in any Markdown", () => {
  const BLOCKS = [
    "# Title @",
    "## Part @",
    "Do @. Then do @.",
    "Do @,\nand then @.\nLine @.",
    "Never run @:",
    "- Item @. More @.\n- Item @.",
    "1. Step @.\n2. Step @:\n   - Sub @.\n   - Sub @.\n3. Step @.",
    "> Quote @.\n> Quote @.",
    "```sh\nrun @. Now\n\nstop @\n```",
    "| a @ | b |\n|---|---|\n| c @ | d |\n| e @ | f |",
    "<rules>\nRule @. Rule @.\n</rules>",
    "* [x] Box @.  \n\n* [ ] Box @.",
  ];
  const documents = fc
    .tuple(
      fc.array(fc.constantFrom(...BLOCKS), { minLength: 1, maxLength: 6 }),
      fc.constantFrom("\n\n", "\n\n\n", "\r\n\r\n"),
      fc.constantFrom("", "\n"),
    )
    .map(([blocks, gap, end]) => {
      let count = 0;
      return blocks.join(gap).replaceAll("@", () => `w${count++}x`) + end;
    });
  const check = (property) => fc.assert(fc.property(documents, fc.nat(), property), { seed: 1, numRuns: 400 });
  const pick = (text: string, number: number) => {
    const free = piecesOf(text).filter(({ kind, leads }) => kind !== "tag" && !leads);
    const piece = free[number % free.length];
    fc.pre(piece !== undefined);
    return { ...piece, place: piecesOf(text).indexOf(piece) };
  };

  test("a rewording changes its own span, byte for byte", () =>
    check((text, number) => {
      const { start, words } = piecesOf(text)[number % piecesOf(text).length];
      const rewritten = text.slice(0, start) + words.replace(/w\d+x/, "new") + text.slice(start + words.length);
      expect(applied(text, editsBetween(ROLE, text, rewritten))).toBe(rewritten);
    }));

  test("a deletion takes out one stretch, which holds no other words, and the other pieces keep their marks", () =>
    check((text, number) => {
      const { place, paragraph, words } = pick(text, number);
      const after = applied(text, [{ component: ROLE, place, drops: 1, text: "" }]);
      const cut = text.length - after.length;
      expect(range(after.length + 1).some((at) => text.slice(0, at) + text.slice(at + cut) === after)).toBe(true);
      const lines = text
        .split("\n")
        .filter((line) => /w\d+x/.test(line) && !(words.match(/w\d+x/g) ?? []).some((name) => line.includes(name)));
      const mates = piecesOf(text).filter((piece) => piece.paragraph === paragraph);
      for (const line of lines.filter((one) => !mates.some((mate) => one.includes(mate.words))))
        expect(after.split(/\r?\n/).map((one) => one.trimEnd())).toContain(line.trimEnd());
      expect(after.match(/w\d+x/g) ?? []).toEqual(text.replace(words, "").match(/w\d+x/g) ?? []);
    }));

  test("an addition only adds", () =>
    check((text, number) => {
      const after = applied(text, [
        { component: ROLE, place: pick(text, number).place + 1, drops: 0, text: "New.", gap: " " },
      ]);
      expect(after.replace(/\s+New\./, "")).toBe(text);
    }));

  test("any subset of a rewrite's edits keeps all that both texts have", () =>
    fc.assert(
      fc.property(documents, documents, fc.infiniteStream(fc.boolean()), (before, after, coins) => {
        const edits = editsBetween(ROLE, before, after).filter(() => coins.next().value);
        const result = applied(before, edits);
        const dropped = new Set(edits.flatMap(({ place, drops }) => range(drops).map((n) => place + n)));
        for (const [place, words] of wordsOf(before).entries())
          if (!dropped.has(place)) expect(result).toContain(words);
        for (const { text } of edits) expect(result).toContain(text);
        expect((result.match(/^```/gm) ?? []).length % 2).toBe(0);
      }),
      { seed: 1, numRuns: 400 },
    ));
});
