// The commits and merged branches that change both source and tests.

import { isSource, isTestPath } from "../../coding/kits/paths.js";
import type { Repository } from "../../coding/repository.js";
import { groupBy } from "../../core/lists.js";
import { FIXTURES } from "./test-data.js";

/** A longer branch is a line of releases, and not one piece of work. */
const LONGEST_BRANCH = 20;

export interface Change {
  commit: string;
  base: string;
  date: string;
  message: string;
  paths: string[];
}

interface Commit extends Change {
  parents: string[];
}

export interface Scan {
  /** The newest first. */
  changes: Change[];
  scanned: number;
  /** Whether older commits were left unread. */
  hasMore: boolean;
}

/** A branch counts as one change only where none of its commits does, so no fix is there twice. */
export async function scanHistory(
  repository: Repository,
  { limit, since }: { limit: number; since?: string },
): Promise<Scan> {
  const changes: Change[] = [];
  const isChange = async (one: Change): Promise<boolean> =>
    one.paths.some(isSource) &&
    (one.paths.some((path) => isTestPath(path) || FIXTURES.test(path)) || (await touchesInlineTests(repository, one)));
  let scanned = 0;
  for await (const commit of commitsOf(repository, since)) {
    if (changes.length === limit) return { changes, scanned, hasMore: true };
    scanned++;
    if (!commit.base || !(await isChange(commit))) continue;
    if (commit.parents.length === 1) changes.push(commit);
    else {
      const branch = await log(repository, [`--max-count=${LONGEST_BRANCH + 1}`, `${commit.base}..${commit.commit}^2`]);
      const own = branch.filter(({ parents }) => parents.length === 1);
      if (branch.length > LONGEST_BRANCH || (await Promise.all(own.map(isChange))).some(Boolean)) continue;
      if (await hasChangeWithin(branch, isChange)) continue;
      const messages = [commit.message.replace(/^Merge .*\n*/, ""), ...own.map(({ message }) => message).reverse()];
      changes.push({
        ...commit,
        message: groupBy(messages.filter(Boolean), String)
          .map(([first]) => first)
          .join("\n\n"),
      });
    }
  }
  return { changes, scanned, hasMore: false };
}

/** A merge within the branch has been counted by itself. */
async function hasChangeWithin(
  branch: readonly Commit[],
  isChange: (one: Change) => Promise<boolean>,
): Promise<boolean> {
  const merges = branch.filter(
    ({ parents }) => parents.length > 1 && branch.some(({ commit }) => commit === parents[1]),
  );
  return (await Promise.all(merges.map(isChange))).some(Boolean);
}

async function* commitsOf(repository: Repository, since: string | undefined): AsyncIterable<Commit> {
  const ids = (await repository.text("rev-list", "--date-order", ...(since ? [`--since=${since}`] : []), "HEAD"))
    .split("\n")
    .filter(Boolean);
  for (let start = 0; start < ids.length; start += 200)
    yield* await log(repository, ["--no-walk=unsorted", ...ids.slice(start, start + 200)]);
}

async function log(repository: Repository, range: string[]): Promise<Commit[]> {
  const format = "--format=%x00%x00%x01%H %cI %P%x00%B%x00";
  const flags = [
    "-z",
    "--name-only",
    "--no-renames",
    "--no-show-signature",
    "--diff-merges=first-parent",
    "--encoding=UTF-8",
  ];
  const records = (await repository.text("log", format, ...flags, ...range, "--")).split("\0\0\x01").slice(1);
  return records.map((record) => {
    const [head = "", message = "", ...paths] = record.split("\0");
    const [commit = "", date = "", ...parents] = head.trim().split(" ");
    return {
      ...{ commit, date, parents, base: parents[0] ?? "" },
      message: message
        .replace(/^(Co-authored-by|Signed-off-by|Reviewed-by|Change-Id|[\w-]+-Session):.*$/gim, "")
        .trim(),
      paths: paths.map((path) => path.replace(/^\n/, "")).filter(Boolean),
    };
  });
}

async function touchesInlineTests(repository: Repository, { base, commit, paths }: Change): Promise<boolean> {
  const files = paths.filter((path) => path.endsWith(".rs"));
  if (!files.length) return false;
  const diff = await repository.bytes(["diff-tree", "-r", "-p", "-U0", base, commit, "--", ...files.slice(0, 100)]);
  return /^\+\s*#\[(\w+::)?test\b|^@@ .* @@ mod tests?\b/m.test(diff?.toString() ?? "");
}
