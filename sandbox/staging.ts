// A copy of a user's project for a sandbox, less what is concealed. A copy, unlike a cover, holds against later files.

import {
  accessSync,
  constants,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
} from "node:fs";
import { chmod, copyFile, mkdir, symlink, writeFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { InputError } from "../core/errors.js";
import type { Mount } from "../core/workspace.js";
import { assetPath } from "../system/assets.js";
import { cachePath } from "../system/cache.js";
import { concealed, hasPrivateName, holdsKey, isWorkFolder } from "../system/concealed.js";
import { isWithin, readOnly } from "./installed.js";

const MAX_FILES = 50_000;
const MAX_BYTES = 2 ** 31;
/** A larger file is mounted, and not copied. */
const COPIED_BYTES = 2 ** 26;
const SCANNED_BYTES = 2 ** 20;

export interface StagingSpec {
  /** Shown whole. */
  folders: readonly string[];
  /** The files that the program is known to be made of. */
  named: readonly string[];
  isIgnored(path: string): boolean;
  /** Where a path of this machine appears in the sandbox. */
  shownAt(path: string): string;
  /** The program, for messages. */
  source: string;
}

export interface Staged {
  mounts: Mount[];
  /** The `node_modules` and virtual environments that were found, as they lie on this machine. */
  installed: string[];
  /** What was left out, by its path in the sandbox. */
  withheld: string[];
}

export function isEnvironment(folder: string): boolean {
  return ["pyvenv.cfg", "conda-meta"].some((name) => existsSync(join(folder, name)));
}

/** Whether a folder holds much besides one project, as the home folder does. */
export function isCommon(folder: string): boolean {
  return [homedir(), tmpdir(), "/usr/lib"].some((one) => existsSync(one) && isWithin(folder, realpathSync(one)));
}

/** Copies the files to `scratch`. Each sandbox gets a private, writable view of them. */
export async function stage(spec: StagingSpec, scratch: string): Promise<Staged> {
  const { named, isIgnored, shownAt, source } = spec;
  const { answers: hidden, graders } = concealed();
  const own = [assetPath("tasks/swe-mini"), cachePath(), scratch].filter(existsSync).map((one) => realpathSync(one));
  const answers = [...hidden, ...own];
  const sizes = answers.map((one) => statSync(one).size);
  const isAnswers = (path: string): boolean => {
    const { size } = statSync(path);
    const isCopyOf = (one: string, index: number): boolean =>
      size === sizes[index] &&
      size > 0 &&
      size < MAX_BYTES &&
      isFile(one) &&
      readFileSync(one).equals(readFileSync(path));
    return answers.includes(path) || answers.includes(shownAt(path)) || (isFile(path) && answers.some(isCopyOf));
  };
  // Of a repository that was mined, or of the home folder, a program gets only the files that it names.
  const isWhole = (folder: string): boolean =>
    !isCommon(folder) && !isWorkFolder(folder) && !hidden.some((one) => isWithin(one, shownAt(folder)));
  const folders = outermost(spec.folders.filter(isWhole));

  const staged: Staged = { mounts: [], installed: [], withheld: [] };
  const placed = new Set<string>();
  let bytes = 0;

  const visit = async (path: string, target: string, above: readonly string[]): Promise<void> => {
    if (placed.has(target) || !isReadable(path) || basename(path) === "__pycache__") return;
    const [real, copy, isNamed] = [realpathSync(path), join(scratch, target), named.includes(path)];
    const stats = statSync(real);
    const isInstalled = stats.isDirectory() && (basename(path) === "node_modules" || isEnvironment(real));
    const isWithheld =
      isAnswers(real) ||
      [path, real].some(hasPrivateName) ||
      (stats.isDirectory() ? isWorkFolder(real) || isCommon(real) : !isNamed && graders.includes(shownAt(real)));
    // A virtual environment may be called .env.
    if (!isInstalled && isWithheld) return void staged.withheld.push(target);
    if (placed.add(target).size > MAX_FILES || bytes > MAX_BYTES) {
      throw new InputError(
        `${source}: ${above[0] ?? path} has over ${MAX_FILES} files or 2 GiB, which is too much for a sandbox. Give the program a folder of its own, or list what it does not need under ignore.`,
      );
    }

    await mkdir(dirname(copy), { recursive: true, mode: 0o755 });
    if (isInstalled) {
      await mkdir(copy);
      staged.installed.push(real);
      staged.mounts.push(...readOnly(real, target));
    } else if (lstatSync(path).isSymbolicLink() && folders.some((folder) => isWithin(folder, real))) {
      await symlink(relative(dirname(target), shownAt(real)), copy);
    } else if (stats.isDirectory()) {
      await mkdir(copy, { recursive: true, mode: 0o755 });
      if (above.includes(real) || existsSync(join(real, "CACHEDIR.TAG"))) return;
      for (const name of readdirSync(path)) await visit(join(path, name), join(target, name), [...above, real]);
    } else if (!stats.isFile() || isIgnored(path)) {
      // A socket or a pipe would lead out of the sandbox.
    } else if (stats.size > COPIED_BYTES) {
      await writeFile(copy, "");
      staged.mounts.push({ source: real, target, mode: "read" });
    } else if (stats.size <= SCANNED_BYTES && holdsKey(readFileSync(real, "latin1"))) {
      if (isNamed)
        throw new InputError(`${source}: ${target} holds a key, which must not reach the sandbox. Take it out.`);
      staged.withheld.push(target);
    } else {
      bytes += stats.size;
      await copyFile(real, copy, constants.COPYFILE_FICLONE);
      await chmod(copy, stats.mode & 0o100 ? 0o755 : 0o644);
    }
  };
  for (const folder of folders) await visit(folder, shownAt(folder), []);
  for (const file of named) {
    const isBelow = (one: string): boolean => isWithin(one, shownAt(file));
    if (![...staged.withheld, ...staged.mounts.map(({ target }) => target)].some(isBelow))
      await visit(file, shownAt(file), []);
  }

  const tops = outermost([...spec.folders.filter((one) => one !== "/" && !isSystem(one)), ...named].map(shownAt));
  const copies: Mount[] = [];
  for (const target of tops) {
    const copy = join(scratch, target);
    if (spec.folders.map(shownAt).includes(target)) await mkdir(copy, { recursive: true, mode: 0o755 });
    if (existsSync(copy)) copies.push({ source: copy, target, mode: isFile(copy) ? "read" : "scratch" });
  }
  return { ...staged, mounts: [...copies, ...staged.mounts] };
}

/** The sandbox has these of its own. */
function isSystem(folder: string): boolean {
  return /^\/(usr(\/local)?|tmp|etc)$/.test(folder);
}

/** A database's folder often belongs to another user, and a link may lead nowhere. */
function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

function isFile(path: string): boolean {
  return statSync(path).isFile();
}

function outermost(paths: readonly string[]): string[] {
  const all = new Set(paths);
  const hasParent = (path: string): boolean => path !== "/" && (all.has(dirname(path)) || hasParent(dirname(path)));
  return [...all].filter((path) => !hasParent(path));
}
