// Which of a change's files are data for its tests, wherever they lie and whatever they are called.

import { posix } from "node:path";
import { isCode, isSource, isTestPath } from "../../coding/kits/paths.js";
import { type Tree, upFrom } from "../../coding/tree.js";

export const FIXTURES =
  /(^|\/)_*(fixtures?|golden|snapshots?|test[-_]?(cases|files|utils?|helpers?)|expected|cassettes)_*\//i;
const PROJECT_FILE =
  /(^|\/)(package(-lock)?\.json|[^/]*\.(lock|toml|gradle|kts)|pnpm-[^/]*\.yaml|go\.(mod|sum|work)|pom\.xml|tsconfig[^/]*|Makefile|Dockerfile|\.git\w+|(README|CHANGELOG|AGENTS|CLAUDE)[^/]*)$/;
const COMMENT = /^\s*(#(?!\[)|\/\/(?!go:embed)|\/?\*)/;

/** The files of code that have this name in a string or a path. A comment does not count. */
async function naming(tree: Tree, name: string, but: string): Promise<string[]> {
  const escaped = name.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const pattern = new RegExp(`(["'\`/]|embed (all:)?)${escaped}(["'\`/]|\\s*$)|\\s${escaped}/`);
  const texts = await tree.read((await tree.holding([name])).filter((path) => isCode(path) && path !== but));
  return [...texts].flatMap(([path, text]) =>
    text.split("\n").some((line) => line.includes(name) && pattern.test(line) && !COMMENT.test(line)) ? path : [],
  );
}

/**
 * The tests that read a file, if it is theirs alone. The most exact name by which any code knows it decides: its
 * own, or else that of a folder above it.
 */
export async function readersOf(tree: Tree, path: string): Promise<string[] | undefined> {
  const isTesting = (file: string): boolean => isTestPath(file) || FIXTURES.test(file);
  if (!isTesting(path) && (isCode(path) || PROJECT_FILE.test(path))) return undefined;
  // A folder that holds the code too is named for other reasons.
  const isForData = (folder: string): boolean =>
    FIXTURES.test(`${folder}/`) || !tree.paths.some((one) => one.startsWith(`${folder}/`) && isCode(one));
  const folders = upFrom(posix.dirname(path)).slice(0, -1).filter(isForData);
  for (const known of [path, ...folders].map((one) => posix.basename(one))) {
    const users = await naming(tree, known, path);
    if (users.some((user) => isSource(user) && !isTesting(user)) && !isTestPath(path)) return undefined;
    if (users.some(isTesting)) return users.filter(isTesting);
  }
  return isTesting(path) ? [] : undefined;
}
