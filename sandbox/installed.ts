// A program of this machine, and what a sandbox needs in order to run it. It gets nothing else of the user's.

import { closeSync, existsSync, openSync, readdirSync, readSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { hash } from "../core/hash.js";
import type { Mount } from "../core/workspace.js";
import { assetPath } from "../system/assets.js";
import { which } from "../system/process.js";
import { standIn } from "./programs.js";
import { findPython } from "./python.js";

const PACKAGE_FILES = ["package.json", "pyproject.toml"];

export interface Mounted {
  /** The words that start it, by the sandbox's paths. */
  command: string[];
  mounts: Mount[];
}

export function isWithin(folder: string, path: string): boolean {
  return !/^\.\.(\/|$)/.test(relative(folder, path));
}

/** The interpreter that a script's first line names. */
function interpreterOf(path: string): string {
  const [file, start] = [openSync(path, "r"), Buffer.alloc(256)];
  readSync(file, start);
  closeSync(file);
  return /^#! ?(?:\S*\/env +(?:-S +)?)?(\S+)/.exec(start.toString("latin1"))?.[1] ?? "";
}

/** A file with its package, or with all the packages that npm installed beside it, but never with `apart`. */
export function mountPath(given: string, apart: string): { target: string; mounts: Mount[] } {
  const path = realpathSync(given);
  const folders = path.split("/").map((_, index, parts) => parts.slice(0, index + 1).join("/") || "/");
  const own = folders.findLast((folder) => PACKAGE_FILES.some((name) => existsSync(join(folder, name))));
  const source =
    folders.find((folder) => basename(folder) === "node_modules") ?? (own && !isWithin(own, apart) ? own : path);
  const target = `/.promptgrid/programs/${hash(basename(path)).slice(0, 8)}/${basename(source)}`;
  return { target: join(target, relative(source, path)), mounts: readOnly(source, target) };
}

/** promptgrid may be among the packages in `source`. Its answers to swe-mini are then covered with a harmless folder. */
export function readOnly(source: string, target: string): Mount[] {
  const answers = realpathSync(assetPath("tasks/swe-mini"));
  const cover = { source: assetPath("agents/prompts"), target: join(target, relative(source, answers)) };
  return [{ source, target }, ...(isWithin(source, answers) ? [cover] : [])].map((one) => ({ ...one, mode: "read" }));
}

/** A program of the image that stands in for this machine. It is started by its name. */
export function fromImage(name: string): Mounted | undefined {
  if (name === "node" && standIn()) return mountNode();
  const own = name === "python" ? "python3" : name;
  return standIn()?.programs.includes(own) ? { command: [own], mounts: [] } : undefined;
}

/** `path` is an executable file, and `apart` a folder that must stay out of the sandbox. */
export async function mountProgram(path: string, apart: string): Promise<Mounted> {
  const interpreter = interpreterOf(path);
  if (basename(path) === "node") return mountNode(path);
  if (/^python[\d.]*$/.test(basename(path))) {
    const { executable, mounts } = await findPython(standIn() ? "python3" : path);
    return { command: [executable], mounts };
  }
  const { target, mounts } = mountPath(path, apart);
  const runner = /(^|\/)(node|python[\d.]*)$/.test(interpreter) && (which(interpreter) ?? process.execPath);
  const first = runner ? await mountProgram(runner, apart) : { command: [], mounts: [] };
  return { command: [...first.command, target], mounts: [...first.mounts, ...mounts] };
}

/** A version manager's shim cannot run in the sandbox, so our own Node stands in for it. */
export function mountNode(path = process.execPath): Mounted {
  const [given, own] = [realpathSync(path), standIn()?.node ?? realpathSync(process.execPath)];
  const source = standIn() || basename(given) !== "node" || interpreterOf(given) ? own : given;
  const [home, libraries] = [
    `/.promptgrid/${source === own ? "node" : "programs/node"}`,
    join(dirname(source), "../lib"),
  ];
  // conda's build keeps most of itself in libraries beside it.
  const isLinked = existsSync(libraries) && readdirSync(libraries).some((name) => name.startsWith("libnode."));
  const mounts = [...readOnly(source, `${home}/bin/node`), ...(isLinked ? readOnly(libraries, `${home}/lib`) : [])];
  return { command: [`${home}/bin/node`], mounts };
}

/** The nearest `node_modules` above a folder. */
export function packagesAbove(folder: string): string | undefined {
  if (existsSync(join(folder, "node_modules"))) return join(folder, "node_modules");
  return dirname(folder) === folder ? undefined : packagesAbove(dirname(folder));
}

export function distinctMounts(mounts: readonly Mount[]): Mount[] {
  return [...new Map(mounts.map((mount) => [mount.target, mount])).values()];
}
