import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, Outage } from "../../core/errors.js";
import { makeFolder } from "../../system/folder.js";
import { withLock } from "../../system/lock.js";
import { outputOf } from "../../system/process.js";

const FETCH_TIMEOUT_MS = 15 * 60_000;

/** The folder of clones named `owner__name`. */
export interface Clones {
  repoCache: string;
  notice(text: string): void;
}

/** The git folder of a repository's clone, bare or not. It may not exist yet. */
function clonePath(cache: string, repo: string): string {
  const name = join(cache, repo.replace("/", "__"));
  return [join(name, ".git"), `${name}.git`].find((path) => existsSync(path)) ?? name;
}

/** The git folder of a clone that holds a commit. Only that commit is fetched if it is missing. */
export async function cloneWith(repo: string, commit: string, { repoCache: cache, notice }: Clones): Promise<string> {
  const clone = clonePath(cache, repo);
  const env = { ...process.env, GIT_TERMINAL_PROMPT: "0" };
  const git = (...args: string[]): Promise<unknown> =>
    outputOf(["git", "--git-dir", clone, ...args], { env, timeoutMs: FETCH_TIMEOUT_MS });
  const hasCommit = (): Promise<boolean> =>
    git("cat-file", "-e", `${commit}^{tree}`).then(
      () => true,
      () => false,
    );
  if (await hasCommit()) return clone;

  return withLock(clone, async () => {
    if (await hasCommit()) return clone;
    const url = `https://github.com/${repo}.git`;
    const isNew = !existsSync(join(clone, "HEAD"));
    // A full clone that the user put here must stay full.
    const depth = isNew || existsSync(join(clone, "promptgrid")) ? ["--depth=1"] : [];
    notice(`Fetching ${repo} at ${commit.slice(0, 12)}.`);
    try {
      if (isNew) {
        makeFolder(join(clone, "promptgrid"));
        await git("init", "--quiet", "--bare");
      }
      await git("fetch", "--quiet", "--no-tags", ...depth, url, `${commit}:refs/promptgrid/${commit}`);
    } catch (error) {
      throw new Outage(
        `Cannot fetch ${commit} from ${url}: ${messageOf(error)}\n` +
          `Without a network, put a clone named ${repo.replace("/", "__")} in the folder given by --repo-cache.`,
      );
    }
    return clone;
  });
}
