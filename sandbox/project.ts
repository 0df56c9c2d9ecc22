// A user's program in a sandbox, as it runs outside: its project at its own path, its interpreters and its packages.

import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, delimiter, dirname, join, relative, resolve } from "node:path";
import { InputError } from "../core/errors.js";
import { unique } from "../core/lists.js";
import type { TaskContext } from "../core/task.js";
import type { Mount } from "../core/workspace.js";
import { concealedIn } from "../system/concealed.js";
import { which } from "../system/process.js";
import { makeScratch, removeScratch } from "../system/scratch.js";
import { distinctMounts, isWithin, mountNode, mountProgram, readOnly } from "./installed.js";
import { findPython, importPaths } from "./python.js";
import { type ShellSpec, SYSTEM_PATH } from "./sandbox.js";
import { isCommon, isEnvironment, stage } from "./staging.js";

const MANIFESTS = ["pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml", ".git"];
const PYTHON = /^python[\d.]*$/;
/** These would look for a network, or write to what is installed. */
const OFFLINE = { UV_NO_SYNC: "1", UV_OFFLINE: "1", npm_config_offline: "true", npm_config_update_notifier: "false" };
const NO_NETWORK =
  /\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED)\b|name resolution|Name or service not known|Network is unreachable|Connection refused|Could not resolve host/i;
const NO_FILE = /ENOENT|No such file|not found|Cannot find|No module named|does not exist/i;

export interface ProjectSpec extends Pick<TaskContext, "dir" | "snapshot"> {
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
  if (!program) throw new InputError(`${source}: there is no program "${name}". Install it, or correct the command.`);

  const above = foldersAbove(dir).filter((folder) => !isCommon(folder));
  const root = above.find((folder) => MANIFESTS.some((file) => existsSync(join(shownAt(folder), file)))) ?? dir;
  const packages = foldersAbove(shownAt(dir))
    .map((folder) => join(folder, "node_modules"))
    .filter(existsSync);
  const environments = unique([dir, root]).flatMap((folder) =>
    readdirSync(folder)
      .map((entry) => shownAt(join(folder, entry)))
      .filter(isEnvironment),
  );
  const environment = dirname(dirname(shownAt(program)));
  const interpreters = [
    PYTHON.test(basename(program)) ? shownAt(program) : isEnvironment(environment) && join(environment, "bin/python"),
    which("python3"),
    ...environments.map((folder) => join(folder, "bin/python")),
  ].filter((path): path is string => Boolean(path && existsSync(path)));
  const pythons = await Promise.all(
    unique(interpreters).map((path) =>
      findPython(path).then(
        async (python) => [{ ...python, ...(await importPaths(python.executable, shownAt(dir))) }],
        // One that is broken may be of no use to this program.
        (error: unknown) => (path === shownAt(program) ? Promise.reject(error) : []),
      ),
    ),
  ).then((found) => found.flat());
  const node = mountNode(which("node"));
  const isShown =
    isWithin(root, program) || pythons.some(({ mounts }) => mounts.some((one) => isWithin(one.source, program)));
  const start = PYTHON.test(basename(program))
    ? { command: [pythons[0]?.executable ?? name], mounts: [] }
    : isShown
      ? { command: [shownAt(program)], mounts: [] }
      : await mountProgram(program, dir);

  const scratch = makeScratch();
  try {
    const linked = [...pythons.flatMap(({ inPlace }) => inPlace), ...packages.flatMap(linkedIn)];
    const folders = [root, ...linked.map(taken)].filter(existsSync);
    const named = spec.named.map((path) => resolve(dir, path));
    const staged = await stage(
      { folders, named, isIgnored: (path) => isIgnored(relative(dir, path)), shownAt, source },
      scratch,
    );
    const installed = [
      ...[...packages, ...pythons.flatMap(({ userPackages }) => userPackages)].flatMap((one) =>
        readOnly(realpathSync(one), one),
      ),
      ...[...pythons, node, start].flatMap(({ mounts }) => mounts),
    ];
    const [answers] = [...installed.map((one) => realpathSync(one.source)), ...staged.installed].flatMap(concealedIn);
    if (answers)
      throw new InputError(`${source}: the sandbox would see ${answers}, which holds the answers. Move it elsewhere.`);

    const bins = [
      ...[...pythons.slice(0, 1).map(({ executable }) => executable), ...node.command].map(dirname),
      ...packages.map((folder) => join(folder, ".bin")),
    ];
    const passed = Object.entries(process.env).filter(([key]) => /^(VIRTUAL_ENV|PYTHONPATH|NODE_PATH)$/.test(key));
    return {
      command: [...start.command, ...args.map(shownAt)],
      shell: {
        cwd: shownAt(dir),
        mounts: outerFirst(distinctMounts([...staged.mounts, ...installed])),
        env: {
          ...{ ...OFFLINE, ...Object.fromEntries(passed), ...pythons[0]?.variables },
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
