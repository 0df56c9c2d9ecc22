import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { execaSync } from "execa";
import { InputError } from "../core/errors.js";
import { NOT_YET, withEarlierFiles } from "./input.js";

/** Runs `work` with each settings or prompt file as it was at a commit. A file that git does not track is read as it is. */
export async function atRevision<T>(ref: string, work: () => Promise<T>): Promise<T> {
  const git = (cwd: string, ...args: string[]): Buffer | undefined => {
    const options = { cwd, encoding: "buffer", stripFinalNewline: false, reject: false } as const;
    const { failed, stdout } = execaSync("git", ["--literal-pathspecs", ...args], options);
    return failed ? undefined : Buffer.from(stdout);
  };
  const root = git(".", "rev-parse", "--show-toplevel")?.toString().trim();
  if (!root) throw new InputError(`git:${ref} needs a git repository. Run the command inside one.`);
  const commit = git(root, "rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`)?.toString().trim();
  if (!commit) throw new InputError(`git has no commit "${ref}". Check the name. In a shallow clone, fetch it first.`);

  let found = 0;
  const read = (path: string): Buffer | undefined => {
    const inside = relative(root, realPathOf(resolve(path)));
    if (inside.startsWith("../")) return undefined;
    const bytes = git(root, "cat-file", "blob", `${commit}:${inside}`);
    const isNewer = !bytes && git(root, "ls-files", "--error-unmatch", "--", inside);
    if (bytes || isNewer) found++;
    if (isNewer) throw Object.assign(new Error("it did not exist then"), { code: NOT_YET });
    return bytes;
  };
  const result = await withEarlierFiles(read, work).catch((error: unknown) => {
    throw error instanceof InputError ? new InputError(`At git:${ref}: ${error.message}`) : error;
  });
  if (!found) throw new InputError(`git:${ref} holds none of the files that the texts come from. Commit them first.`);
  return result;
}

/** The file, or its folder, may have been removed since. */
function realPathOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPathOf(dirname(path)), basename(path));
}
