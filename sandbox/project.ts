// A user's program in a sandbox, as it runs outside: its project at its own path, its interpreters and its packages.

import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, delimiter, dirname, join, relative, resolve } from "node:path";
import { InputError } from "../core/errors.js";
import type { TaskContext } from "../core/task.js";
import type { Mount } from "../core/workspace.js";
import { concealedIn } from "../system/concealed.js";
import { which } from "../system/process.js";
import { makeScratch, removeScratch } from "../system/scratch.js";
import { distinctMounts, isWithin, readOnly } from "./installed.js";
import { interpretersFor } from "./interpreters.js";
import { type ShellSpec, SYSTEM_PATH } from "./sandbox.js";
import { isCommon, stage } from "./staging.js";

const MANIFESTS = ["pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml", ".git"];
/** These would look for a network, or write to what is installed. */
const OFFLINE = { UV_NO_SYNC: "1", UV_OFFLINE: "1", npm_config_offline: "true", npm_config_update_notifier: "false" };
const NO_NETWORK =
  /\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED)\b|name resolution|Name or service not known|Network is unreachable|Connection refused|Could not resolve host/i;
const NO_FILE = /ENOENT|No such file|not found|Cannot find|No module named|does not exist/i;

export interface ProjectSpec extends Pick<TaskContext, "dir" | "snapshot">, Partial<Pick<TaskContext, "notice">> {
  command: readonly string[];
  /** The files that the program is known to be made of, from `dir`. */
  named: readonly string[];
  /** Takes a path from `dir`. */
  isIgnored?(path: string): boolean;
  /** The program, for messages. */
  source: string;
}

export interface MountedProject {
  command: string[];
  shell: Required<Pick<ShellSpec, "cwd" | "mounts" | "env">>;
  withheld: string[];
  /** What the sandbox denied it, if the words with which it failed point to that. */
  lacked(complaint: string): string | undefined;
  close(): Promise<void>;
}

export async function mountProject(spec: ProjectSpec): Promise<MountedProject> {
  const {
    command: [name = "", ...args],
    snapshot,
    source,
    notice,
    isIgnored = () => false,
  } = spec;
  const dir = realpathSync(spec.dir);
  // An earlier commit takes the place of today's files, so that packages that are installed in place are its own too.
  const moved =
    (from = "", to = "") =>
    (path: string): string =>
      snapshot && isWithin(from, path) ? to + path.slice(from.length) : path;
  const [shownAt, taken] = [moved(snapshot?.tree, snapshot?.today), moved(snapshot?.today, snapshot?.tree)];
  const program = which(name, dir);

  const above = foldersAbove(dir).filter((folder) => !isCommon(folder));
  const root = above.find((folder) => MANIFESTS.some((file) => existsSync(join(shownAt(folder), file)))) ?? dir;
  const packages = foldersAbove(shownAt(dir))
    .map((folder) => join(folder, "node_modules"))
    .filter(existsSync);
  const wanted = { name, program: program && shownAt(program), dir: shownAt(dir), root: shownAt(root), source, notice };
  const start = await interpretersFor(wanted);

  const scratch = makeScratch();
  try {
    const linked = [...start.inPlace, ...packages.flatMap(linkedIn)];
    const folders = [root, ...linked.map(taken)].filter(existsSync);
    const named = spec.named.map((path) => resolve(dir, path));
    const staged = await stage(
      { folders, named, isIgnored: (path) => isIgnored(relative(dir, path)), shownAt, source },
      scratch,
    );
    const installed = [...packages.flatMap((one) => readOnly(realpathSync(one), one)), ...start.mounts];
    const [answers] = [...installed.map((one) => realpathSync(one.source)), ...staged.installed].flatMap(concealedIn);
    if (answers)
      throw new InputError(`${source}: the sandbox would see ${answers}, which holds the answers. Move it elsewhere.`);

    const bins = [...start.path, ...packages.map((folder) => join(folder, ".bin"))];
    const passed = Object.entries(process.env).filter(([key]) => /^(VIRTUAL_ENV|PYTHONPATH|NODE_PATH)$/.test(key));
    return {
      command: [...start.command, ...args.map(shownAt)],
      shell: {
        cwd: shownAt(dir),
        mounts: outerFirst(distinctMounts([...staged.mounts, ...installed])),
        env: {
          ...{ ...OFFLINE, ...Object.fromEntries(passed), ...start.env },
          PATH: [...bins, SYSTEM_PATH].join(delimiter),
        },
      },
      withheld: staged.withheld,
      lacked(complaint) {
        if (NO_NETWORK.test(complaint)) return "a network";
        const lines = complaint.split("\n").filter((line) => NO_FILE.test(line));
        const words = new Set(lines.flatMap((line) => line.split(/[\s'"`/:]+/)));
        return staged.withheld.find((path) => words.has(basename(path)));
      },
      close: () => removeScratch(scratch),
    };
  } catch (error) {
    await removeScratch(scratch);
    throw error;
  }
}

function foldersAbove(folder: string): string[] {
  return folder === dirname(folder) ? [folder] : [folder, ...foldersAbove(dirname(folder))];
}

/** The packages of the same workspace, which are linked into `node_modules`. */
function linkedIn(packages: string): string[] {
  return readdirSync(packages, { withFileTypes: true }).flatMap((entry) => {
    const path = join(packages, entry.name);
    if (entry.isDirectory()) return entry.name.startsWith("@") ? linkedIn(path) : [];
    const real = entry.isSymbolicLink() && existsSync(path) && realpathSync(path);
    return real && !real.includes("/node_modules/") ? real : [];
  });
}

function outerFirst(mounts: Mount[]): Mount[] {
  return mounts.toSorted((a, b) => a.target.length - b.target.length);
}
