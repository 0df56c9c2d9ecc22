// One change, split into its fix and its tests.

import { isUtf8 } from "node:buffer";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { changesOf } from "../../coding/diff.js";
import { isSource, isTestPath, splitInlineTests } from "../../coding/kits/paths.js";
import { testsNear } from "../../coding/kits/reach.js";
import { holdsTests, type Suite, suitesFor, type TestChoices } from "../../coding/kits/suites.js";
import type { CodingRow } from "../../coding/row.js";
import type { Tree } from "../../coding/tree.js";
import { unique } from "../../core/lists.js";
import type { Change } from "./history.js";
import { type Dropped, NO_RUNNER } from "./reasons.js";
import { readersOf } from "./test-data.js";

const MOST_FILES = 60;
const MOST_BYTES = 2 ** 20;
/** How many files of tests stand in for data and helpers, which cannot be run themselves. */
const MOST_READERS = 5;

export type Draft = Pick<CodingRow, "patch" | "test_patch" | "inline_tests"> & { suites: Suite[] };

export async function draftOf(
  change: Change,
  [before, after]: [Tree, Tree],
  choices: TestChoices,
): Promise<Draft | Dropped> {
  const { base, commit } = change;
  const { repository } = after;
  if (change.paths.length > MOST_FILES) return { dropped: `it changes over ${MOST_FILES} files` };
  const flags = ["-r", "-p", "--binary", "--no-renames", "--ignore-submodules"];
  const diff = await repository.bytes(["diff-tree", ...flags, base, commit]);
  if (!diff) return { dropped: "the repository lacks some of its files, as a partial clone does" };
  if (diff.length > MOST_BYTES) return { dropped: "its diff is over 1 MiB" };
  if (!isUtf8(diff)) return { dropped: "its diff is not UTF-8" };

  const draft = { patch: "", test_patch: "" };
  const inline: Record<string, string> = {};
  const [written, readers]: [string[], string[]] = [[], []];
  for (const { from, to, text } of changesOf(diff.toString())) {
    const path = to ?? from ?? "";
    const own = holdsTests(path) && isTestPath(path) ? [] : await readersOf(to ? after : before, path);
    if (own) {
      draft.test_patch += text;
      if (to) written.push(to);
      readers.push(...own.filter((one) => after.has(one)));
      continue;
    }
    const [code, tests] = splitInlineTests((to?.endsWith(".rs") && (await repository.read(commit, to))) || "");
    const old = tests && from ? ((await repository.read(base, from)) ?? "") : "";
    const [, oldTests] = splitInlineTests(old);
    if (!tests || tests === oldTests) draft.patch += text;
    else {
      inline[path] = tests;
      draft.patch += patchOf(path, from === undefined ? undefined : old, code + oldTests);
    }
  }
  const files = [...written, ...Object.keys(inline)];
  if (!files.length)
    return { dropped: draft.test_patch ? "it only removes tests" : "its tests cannot be told apart from its fix" };
  if (!changesOf(draft.patch).some(({ from, to }) => isSource(to ?? from ?? "")))
    return { dropped: "it changes tests alone" };

  const direct = await suitesFor(
    after,
    unique([...files, ...readers.filter(holdsTests).slice(0, MOST_READERS)]),
    choices,
  );
  const suites = direct.length
    ? direct
    : await suitesFor(after, (await testsNear(after, change.paths)).slice(0, MOST_READERS), choices);
  if (!suites.length) return { dropped: NO_RUNNER };
  return { ...draft, suites, ...(Object.keys(inline).length > 0 && { inline_tests: inline }) };
}

function patchOf(path: string, before: string | undefined, after: string): string {
  if (before === after) return "";
  const header = `diff --git a/${path} b/${path}\n${before === undefined ? "new file mode 100644\n" : ""}`;
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY };
  return (
    header +
    createTwoFilesPatch(
      before === undefined ? "/dev/null" : `a/${path}`,
      `b/${path}`,
      before ?? "",
      after,
      undefined,
      undefined,
      options,
    )
  );
}
