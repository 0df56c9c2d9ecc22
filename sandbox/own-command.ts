// A user's command, made ready for a sandbox. Its folder may hold the dataset and keys, so only what it names goes in.

import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { InputError } from "../core/errors.js";
import { hash } from "../core/hash.js";
import type { Mount } from "../core/workspace.js";
import { concealedIn, hasPrivateName } from "../system/concealed.js";
import { makeFolder } from "../system/folder.js";
import { outputOf, which } from "../system/process.js";
import { makeScratch, removeScratch } from "../system/scratch.js";
import {
  distinctMounts,
  fromImage,
  isWithin,
  type Mounted,
  mountPath,
  mountProgram,
  packagesAbove,
  readOnly,
} from "./installed.js";

const FETCHERS = ["npx", "uvx", "pipx", "bunx", "pnpx", "docker"];

export interface OwnCommand extends Mounted {
  /** A hash of the files that went in. */
  files: string;
  close(): Promise<void>;
}

export interface OwnCommandSpec {
  command: readonly [string, ...string[]];
  /** Further files and folders, relative to `dir`. */
  include: readonly string[];
  dir: string;
  /** Where the copies of its files appear. */
  place: Omit<Mount, "source">;
  /** Where it was given, for messages. */
  source: string;
}

export async function mountCommand(spec: OwnCommandSpec): Promise<OwnCommand> {
  const { command, include, dir, place, source } = spec;
  const [name, ...args] = command;
  if (FETCHERS.includes(name)) {
    throw new InputError(
      `${source}: ${name} needs a network, and the sandbox has none. Install the program, and name it.`,
    );
  }
  const packages = packagesAbove(dir);
  const path = (packages && which(`./${name}`, join(packages, ".bin"))) || which(name, dir);
  const given = fromImage(name) ?? (path && (await mountProgram(path, dir)));
  if (!given) throw new InputError(`${source}: there is no program "${name}". Install it, or correct the command.`);
  const missing = include.find((entry) => !existsSync(resolve(dir, entry)) || !isWithin(dir, resolve(dir, entry)));
  if (missing) throw new InputError(`${source}: include names "${missing}", which is not in ${dir}. Correct it.`);

  const { command: start, mounts } = given;
  const copied = include.map((entry) => resolve(dir, entry));
  const words = args.map((word) => {
    const named = resolve(dir, word);
    if (!word || word.startsWith(`${place.target}/`) || isWithin(named, dir) || !existsSync(named)) return word;
    const isOwn = isWithin(dir, named) && !relative(dir, named).includes("node_modules/");
    if (isOwn) copied.push(named);
    else if (statSync(named).isFile()) {
      const outside = mountPath(named, dir);
      mounts.push(...outside.mounts);
      return outside.target;
    }
    return isOwn ? join(place.target, relative(dir, named)) : word;
  });
  const answers = [...copied, ...mounts.map((mount) => mount.source)].flatMap((one) => concealedIn(realpathSync(one)));
  if (answers.length) {
    throw new InputError(`${source}: the sandbox would see ${answers[0]}, which holds the answers. Move it elsewhere.`);
  }
  // Node looks for packages in every folder up to the root.
  if (packages && basename(start[0] ?? "") === "node") mounts.push(...readOnly(packages, "/node_modules"));

  const scratch = makeScratch();
  const copies = join(scratch, "files");
  mkdirSync(copies);
  for (const one of copied) {
    makeFolder(dirname(join(copies, relative(dir, one))));
    cpSync(one, join(copies, relative(dir, one)), { recursive: true, dereference: true, filter: isSource });
  }
  await outputOf(["chmod", "-R", "a+rX", copies]);
  return {
    command: [...start, ...words],
    mounts: distinctMounts([...mounts, { ...place, source: copies }]),
    files: hashOfFolder(copies),
    close: () => removeScratch(scratch),
  };
}

function isSource(path: string): boolean {
  return basename(path) !== "__pycache__" && !hasPrivateName(path);
}

function hashOfFolder(folder: string): string {
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).sort();
  const files = paths.filter((path) => statSync(join(folder, path)).isFile());
  return hash(
    files.map((path) => [
      path,
      createHash("sha256")
        .update(readFileSync(join(folder, path)))
        .digest("hex"),
    ]),
  );
}
