// The tests that a change can reach, by who names whom.

import { posix } from "node:path";
import { sortedBy, unique } from "../../core/lists.js";
import { languageOf } from "../environments/ecosystems/index.js";
import { type Tree, upFrom } from "../tree.js";
import { isTestPath } from "./paths.js";
import { holdsTests } from "./suites.js";

/** A module that more files than this name is too common a word to follow further. */
const MOST_USERS = 60;

/** What other files call this one when they use it. */
function nameOf(path: string): string {
  const { name, dir } = posix.parse(path);
  const isFolder = /^(index|__init__|mod|lib|main)$/.test(name) || path.endsWith(".go");
  return (
    (isFolder && posix.basename(dir.replace(/(^|\/)src$/, "")).replace(/-/g, path.endsWith(".rs") ? "_" : "-")) || name
  );
}

/** A file of tests, or for Go its package: what a runner can be asked for. */
export function unitOf(path: string): string {
  return path.endsWith(".go") ? posix.dirname(path) : path;
}

/** The files of tests in the languages of these paths, or that name them. Those likeliest to notice a change come first. */
export async function testsNear(tree: Tree, paths: readonly string[]): Promise<string[]> {
  const names = unique(paths.map(nameOf));
  const users = await tree.holding(names, "-w");
  const between = users.filter((path) => languageOf(path) && !isTestPath(path));
  const [direct, indirect] = [
    users,
    between.length > MOST_USERS ? [] : await tree.holding(unique(between.map(nameOf)), "-w"),
  ].map((found) => new Set(found));
  const inline = paths.some((path) => path.endsWith(".rs")) ? await tree.holding(["#[test]", "::test]"]) : [];
  const [languages, folders] = [paths.map(languageOf), new Set(paths.flatMap((path) => upFrom(path)))];
  const tests = unique([
    ...tree.under(".", /./).filter((path) => holdsTests(path) && isTestPath(path)),
    ...inline.filter((path) => path.endsWith(".rs")),
  ]).filter((path) => languages.includes(languageOf(path)) || direct?.has(path));
  const isNamesake = (test: string): boolean =>
    paths.some((path) => unitOf(path) === unitOf(test) || posix.basename(test).includes(posix.parse(path).name));
  return sortedBy(
    tests,
    (test) =>
      (isNamesake(test) ? 400 : 0) +
      (direct?.has(test) ? 200 : indirect?.has(test) ? 100 : 0) +
      upFrom(test).filter((folder) => folders.has(folder)).length,
  );
}
