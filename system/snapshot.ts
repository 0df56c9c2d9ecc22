import { cpSync, existsSync, lstatSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { InputError } from "../core/errors.js";
import { makeFolder } from "./folder.js";
import { runProgram } from "./process.js";
import { makeScratch, removeScratch } from "./scratch.js";

/** A commit's tree in a folder of its own. */
export interface Snapshot {
  /** Its root, and that of the working tree. */
  tree: string;
  today: string;
  /** Where a path of the working tree lies in the snapshot. One outside the repository stays as it is. */
  pathOf(path: string): string;
  /** Whether a path lies in today's working tree, behind any links. */
  isToday(path: string): boolean;
  /** Gives it today's copy of a file that git does not track, and says whether that was needed. */
  borrow(path: string, withNeighbours?: boolean): Promise<boolean>;
  close(): Promise<void>;
}

/** With its links and submodules. What git ignores, such as installed packages, is linked to today's. */
export async function takeSnapshot(ref: string): Promise<Snapshot> {
  const root = (await git(".", ["rev-parse", "--show-toplevel"]))?.trim();
  if (!root) throw new InputError(`git:${ref} needs a git repository. Run the command inside one.`);
  const commit = (await git(root, ["rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`]))?.trim();
  if (!commit) throw new InputError(`git has no commit "${ref}". Check the name. In a shallow clone, fetch it first.`);
  const scratch = makeScratch();
  const tree = join(scratch, basename(root));
  const listed = async (...flags: string[]): Promise<string[]> =>
    ((await git(root, ["ls-files", "-z", "--others", "--exclude-standard", ...flags])) ?? "")
      .split("\0")
      .filter(Boolean);
  const isFree = (path: string): boolean => !lstatSync(join(tree, path), { throwIfNoEntry: false });
  try {
    await checkOut(root, commit, tree, join(scratch, "index"));
    for (const path of (await listed("--ignored", "--directory")).map((one) => one.replace(/\/$/, ""))) {
      if (existsSync(dirname(join(tree, path))) && isFree(path)) symlinkSync(join(root, path), join(tree, path));
    }
  } catch (error) {
    await removeScratch(scratch);
    throw error;
  }
  const inside = (path: string): string =>
    relative(root, join(realOf(dirname(resolve(path))), basename(resolve(path))));
  return {
    tree,
    today: root,
    pathOf: (path) => (inside(path).startsWith("..") ? resolve(path) : join(tree, inside(path))),
    isToday: (path) => !relative(root, realOf(path)).startsWith(".."),
    async borrow(path, withNeighbours) {
      const own = inside(path);
      if (own.startsWith("..") || !isFree(own) || !(await listed("--", own)).length) return false;
      for (const one of withNeighbours ? await listed("--", dirname(own)) : [own])
        if (isFree(one)) cpSync(join(root, one), join(tree, one), { recursive: true, verbatimSymlinks: true });
      return true;
    },
    close: () => removeScratch(scratch),
  };
}

/** It writes nothing in the repository, not even to its index. */
async function checkOut(repository: string, commit: string, tree: string, index: string): Promise<void> {
  makeFolder(tree);
  rmSync(index, { force: true });
  const env = { ...process.env, GIT_INDEX_FILE: index };
  const steps = [
    ["read-tree", "--no-sparse-checkout", commit],
    ["checkout-index", "--all", `--prefix=${tree}/`],
  ];
  for (const step of steps) {
    if ((await git(repository, step, env)) === undefined)
      throw new InputError(
        `git cannot check out ${commit.slice(0, 12)} of ${repository}. Fetch that commit there first.`,
      );
  }
  const entries = (await git(repository, ["ls-tree", "-r", "-z", commit]))?.split("\0") ?? [];
  for (const [, pinned = "", path = ""] of entries.map((entry) => /^160000 commit (\w+)\t(.*)$/s.exec(entry) ?? [])) {
    // A submodule that is not checked out today gives neither side anything.
    if (path && existsSync(join(repository, path, ".git")))
      await checkOut(join(repository, path), pinned, join(tree, path), index);
  }
}

async function git(cwd: string, args: string[], env?: NodeJS.ProcessEnv): Promise<string | undefined> {
  const { stdout, exitCode } = await runProgram(["git", "--literal-pathspecs", ...args], { cwd, env });
  return exitCode === 0 ? stdout.toString() : undefined;
}

/** The file, or its folder, may have been removed since. */
function realOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realOf(dirname(path)), basename(path));
}
