// A case's workspace as a commit, in a git folder of our own. The user's repository is only read.

import { cpSync, existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, posix, relative, resolve } from "node:path";
import { quote } from "shlex";
import { ROOT } from "../../coding/backends/backend.js";
import { AGENT_FILE } from "../../coding/checks/conduct.js";
import { Repository } from "../../coding/repository.js";
import { InputError, messageOf } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { unique } from "../../core/lists.js";
import type { TaskContext } from "../../core/task.js";
import type { Mount } from "../../core/workspace.js";
import { chooseSandbox } from "../../sandbox/choose.js";
import { startShell } from "../../sandbox/shell.js";
import { cachePath } from "../../system/cache.js";
import { makeOnce, writeWhole } from "../../system/files.js";
import { readTextIfAny } from "../../system/input.js";
import { outputOf, runProgram } from "../../system/process.js";
import { makeScratch, removeScratch } from "../../system/scratch.js";
import { CASES } from "./file.js";
import type { CasePlace } from "./suite.js";

/** Keys, and what promptgrid itself wrote. */
const LEFT_OUT = /(^|\/)(\.env(\.(?!example|sample|template)[^/]*)?$|\.promptgrid\/)/;
const NOT_THE_PROJECT = ["node_modules/", ".venv/", "__pycache__/", "/runs/", ".DS_Store"];
const SCAFFOLD_TIMEOUT_MS = 300_000;
const AUTHOR = { NAME: "promptgrid", EMAIL: "promptgrid@example.invalid", DATE: "2020-01-01T00:00:00Z" };

export interface Copied {
  repository: Repository;
  commit: string;
  paths: string[];
  /** A hash of its files. It leaves out the agent's own, which each side of a comparison brings. */
  digest: string;
  /** The history that a scaffold made. */
  gitFolder?: string;
}

/** `hidden` are the files and folders that hold the checks. */
export async function copyWorkspace(
  place: CasePlace,
  hidden: readonly string[],
  context: TaskContext,
): Promise<Copied> {
  const folder = place.folder ?? (await assemble(place, context));
  const gitDir = cachePath("workspaces", hash(realpathSync(folder)));
  const identities = Object.entries(AUTHOR).flatMap(([key, value]) =>
    ["AUTHOR", "COMMITTER"].map((who) => [`GIT_${who}_${key}`, value]),
  );
  const scratch = makeScratch();
  const env = {
    PATH: process.env.PATH,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_DIR: gitDir,
    GIT_WORK_TREE: folder,
    GIT_INDEX_FILE: join(scratch, "index"),
    ...Object.fromEntries(identities),
  };
  const git = (args: string[], stdin?: string): Promise<string> =>
    outputOf(["git", ...args], { cwd: folder, env, stdin }).catch((error: unknown) => {
      throw new InputError(`Cannot copy the workspace ${folder}: ${messageOf(error)}`);
    });
  try {
    await makeOnce(gitDir, (draft) => outputOf(["git", "init", "--quiet", "--bare", draft]));
    const tracked = place.folder
      ? (await runProgram(["git", "ls-files", "-z", "--recurse-submodules"], { cwd: folder })).stdout.toString()
      : "";
    const listed = (
      tracked ||
      (await git([
        "ls-files",
        "-z",
        "--others",
        "--exclude-standard",
        ...NOT_THE_PROJECT.map((one) => `--exclude=${one}`),
      ]))
    ).split("\0");
    const works = listed
      .filter(
        (path) => basename(path) === "work.json" && readTextIfAny(join(folder, path))?.includes("promptgrid/work@"),
      )
      .map((path) => join(folder, dirname(path)));
    const isHidden = (path: string): boolean =>
      [...hidden, ...works].some((one) => `${resolve(folder, path)}/`.startsWith(`${resolve(one)}/`));
    const isCases = (path: string): boolean =>
      /\.ya?ml$/.test(path) && readFileSync(join(folder, path), "latin1").includes(CASES);
    const isFile = (path: string): boolean =>
      lstatSync(join(folder, path), { throwIfNoEntry: false })?.isDirectory() === false;
    const paths = unique(listed).filter(
      (path) =>
        path &&
        isFile(path) &&
        !LEFT_OUT.test(path) &&
        !isHidden(path) &&
        !(existsSync(join(folder, path)) && isCases(path)),
    );
    await git(["update-index", "--add", "-z", "--stdin"], paths.map((path) => `${path}\0`).join(""));
    const commit = (await git(["commit-tree", "-m", "The workspace", (await git(["write-tree"])).trim()])).trim();
    writeWhole(join(gitDir, "HEAD"), `${commit}\n`);
    const entries = (await git(["ls-tree", "-rz", commit]))
      .split("\0")
      .filter((entry) => !AGENT_FILE.test(entry.replace(/^[^\t]*\t/, "")));
    const gitFolder = place.scaffold && existsSync(join(folder, ".git")) ? join(folder, ".git") : undefined;
    return {
      repository: await Repository.open(gitDir),
      commit,
      paths,
      digest: hash(entries, place.setup, place.projects, place.tools),
      gitFolder,
    };
  } finally {
    await removeScratch(scratch);
  }
}

/** A suite's workspace. Its scaffold is a stranger's code as often as not, so it runs in the sandbox. */
async function assemble({ files = {}, scaffold }: CasePlace, context: TaskContext): Promise<string> {
  const contentOf = (path: string): unknown =>
    statSync(path).isDirectory()
      ? readdirSync(path)
          .sort()
          .filter((name) => name !== "results")
          .map((name) => [name, contentOf(join(path, name))])
      : readFileSync(path, "base64");
  const key = hash(
    Object.entries(files).map(([path, source]) => [path, contentOf(source)]),
    scaffold && [relative(scaffold.root, scaffold.script), contentOf(scaffold.root)],
  );
  return makeOnce(cachePath("workspaces", `made-${key}`), async (draft) => {
    mkdirSync(draft);
    for (const [path, source] of Object.entries(files)) cpSync(source, join(draft, path), { recursive: true });
    if (!scaffold) return;
    const mounts: Mount[] = [
      { source: scaffold.root, target: "/suite", mode: "read" },
      { source: draft, target: ROOT, mode: "write" },
    ];
    const shell = await startShell(await chooseSandbox({ ...context, untrusted: true }), { cwd: ROOT, mounts });
    const script = posix.join(shell.path("/suite"), relative(scaffold.root, scaffold.script));
    const { exitCode, stdout } = await shell
      .exec(`bash ${quote(script)} 2>&1`, { timeoutMs: SCAFFOLD_TIMEOUT_MS })
      .finally(shell.close);
    if (exitCode !== 0)
      throw new InputError(
        `${scaffold.script} failed. It has no network, and can read only ${scaffold.root}.\n${stdout.subarray(-1000)}`,
      );
  });
}
