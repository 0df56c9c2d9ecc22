// A row's text: what it must say for the tests to be passable, and what it must not.

import { changesOf } from "../../coding/diff.js";
import type { Repository } from "../../coding/repository.js";
import type { CodingRow } from "../../coding/row.js";
import type { ChatRequest } from "../../core/chat.js";
import { seedFrom } from "../../core/hash.js";
import type { Reply } from "../../core/lab.js";
import { unique } from "../../core/lists.js";
import { clipMiddle } from "../../core/text.js";
import { fillAsset } from "../../system/assets.js";
import { isSource } from "./history.js";

const FEWEST_WORDS = 4;
const SHORTEST_COPY = 20;
const TRIES = 2;
const SHOWN_CHARACTERS = 12_000;
const COMMENT = /^\s*(#(?!\[)|\/\/|\/?\*|"""|:\w+)/;
const DECLARATION =
  /\b(?:public|protected)\s[^=(;{]*?(\w+)\s*[(=;]|\b(?:def|class|func(?: \([^)]*\))?|function|fn|struct|enum|trait|type|interface|const|var|let|static)\s+([A-Za-z_]\w*)|^\s*([A-Za-z_]\w*)\??(?:\s*[:=(]|\s+[\w[*.\]]+$)/g;

export type Ask = (request: ChatRequest) => Promise<Reply>;
type Texts = Pick<CodingRow, "patch" | "test_patch" | "inline_tests" | "base_commit">;

function addedLines(patch: string, keep: (path: string) => boolean = () => true): string[] {
  return changesOf(patch)
    .filter(({ to }) => to && keep(to))
    .flatMap(({ text }) => text.slice(text.indexOf("\n@@ ")).match(/^\+.*/gm) ?? [])
    .map((line) => line.slice(1));
}

/** The names and wordings that the fix brings in and the tests use. Nobody could guess them. */
export async function newNamesOf(repository: Repository, row: Texts): Promise<string[]> {
  const code = (lines: string[]): string[] => lines.filter((line) => !COMMENT.test(line));
  const fix = code(addedLines(row.patch, isSource));
  const tests = code([
    ...addedLines(row.test_patch),
    ...Object.values(row.inline_tests ?? {}).flatMap((text) => text.split("\n")),
  ]).join("\n");
  const declared = fix.flatMap((line) => [...line.matchAll(DECLARATION)].map(([, ...names]) => names.join("")));
  const wordings = fix
    .flatMap((line) => line.match(/(?<=["'`])[^"'`{}%\\]* [^"'`{}%\\]*(?=["'`{%\\])/g) ?? [])
    .map((text) => text.trim());
  const isUsed = (name: string): boolean =>
    new RegExp(`\\b${name}\\b`).test(tests) &&
    !new RegExp(`\\b(def|fn|func|function|class|let|const|var) ${name}\\b|^\\s*${name} :?= `, "m").test(tests);
  const used = [
    ...declared.filter((name) => name.length > 2 && isUsed(name)),
    ...wordings.filter((text) => /^\w[\w ,.:-]{11,}$/.test(text) && tests.includes(text)),
  ];
  const fresh: string[] = [];
  for (const name of unique(used).slice(0, 40))
    if (!(await repository.bytes(["grep", "-qwF", "-e", name, row.base_commit]))) fresh.push(name);
  return fresh;
}

/** What a text leaves out. */
export function unspecifiedIn(text: string, names: readonly string[]): string[] {
  const isThin = text.split(/\s+/).length < FEWEST_WORDS && text.length < 40;
  return [...names.filter((name) => !text.includes(name)), ...(isThin ? ["(what is wanted)"] : [])];
}

/** A line of the fix that a text repeats. The line that declares a needed name is part of what is asked for. */
export function copiedLine(text: string, { patch, test_patch }: Texts, names: readonly string[]): string | undefined {
  const squeeze = (some: string): string => some.replace(/\s+/g, "");
  const [said, tests] = [squeeze(text), squeeze(test_patch)];
  return addedLines(patch, isSource).find((line) => {
    const isSignature =
      /^\s*(export |pub |async )*(def|class|func|function|fn|type)\b/.test(line) &&
      names.some((name) => line.includes(name));
    const own = squeeze(line);
    return own.length >= SHORTEST_COPY && !isSignature && said.includes(own) && !tests.includes(own);
  });
}

/** The model's issue, or nothing if each try copied the fix or was cut off. */
export async function writeIssue(
  ask: Ask,
  row: Texts & { id: string },
  message: string,
  names: readonly string[],
): Promise<string | undefined> {
  const list = names.map((name) => `\`${name}\``).join(", ");
  let complaint = "";
  for (let attempt = 0; attempt < TRIES; attempt++) {
    const content = fillAsset("app/mine/issue.md", {
      message,
      tests: clipMiddle([row.test_patch, ...Object.values(row.inline_tests ?? {})].join("\n"), SHOWN_CHARACTERS),
      fix: clipMiddle(row.patch, SHOWN_CHARACTERS),
      names: list && `\n- The tests need these new names and wordings. Give each exactly, with how it is used: ${list}`,
      complaint,
    });
    const reply = await ask({ messages: [{ role: "user", content }], seed: seedFrom(row.id, attempt) });
    const text = reply.text.trim();
    const copied = copiedLine(text, row, names);
    if (reply.finish === "stop" && !copied && !unspecifiedIn(text, []).length)
      return unspecifiedIn(text, names).length ? `${text}\n\nUse these new names and wordings: ${list}.` : text;
    complaint = copied
      ? `\n- An earlier draft held this line of the fix, which it must not: ${copied.trim()}`
      : "\n- Keep it short.";
  }
  return undefined;
}
