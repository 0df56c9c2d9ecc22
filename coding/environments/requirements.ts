import { posix } from "node:path";
import { split } from "shlex";
import { parse } from "yaml";
import { z } from "zod";
import { unique } from "../../core/lists.js";
import { outputOf } from "../../system/process.js";
import type { Spec } from "./specs.js";

/** What an environment installs from the package index. */
export interface Requirements {
  /** The recipe's exact versions. Without one of these, or a later patch release of it, there is no environment. */
  pinned: string[];
  /** Installed where they can be. The gold check shows whether one that is missing matters. */
  wanted: string[];
  /** Named in a conda file. They are taken only as wheels, since conda's are compiled. */
  wheels: Wheel[];
}

interface Wheel {
  name: string;
  requirement: string;
  /** What the repository imports it as. A pytest plugin has none. */
  module?: string;
}

/** A commit in a clone. */
export interface Source {
  clone: string;
  commit: string;
}

const CondaFile = z.object({
  dependencies: z.array(z.union([z.string(), z.object({ pip: z.array(z.string()) })])),
});
/** Where conda's name belongs to another project on PyPI. */
const PYPI_NAMES = new Map([["iris", "scitools-iris"]]);
const IMPORT = "((^|[^[:alnum:]_.])(import|from) +|importorskip\\(.)[[:alnum:]_]+";

function nameOf(requirement: string): string {
  return (/^[\w.-]+/.exec(requirement)?.[0] ?? "").toLowerCase().replace(/[-_.]+/g, "-");
}

function git({ clone }: Source, ...args: string[]): Promise<string | undefined> {
  return outputOf(["git", "--git-dir", clone, ...args]).catch(() => undefined);
}

function fileAt(source: Source, path: string): Promise<string | undefined> {
  return git(source, "show", `${source.commit}:${path}`);
}

/** The day of the commit, as YYYY-MM-DD. */
export async function dateOf(source: Source): Promise<string> {
  return (await git(source, "show", "--no-patch", "--format=%cs", source.commit))?.trim() ?? "";
}

/** The named packages in a requirements file and those that it includes. Options, paths and URLs are left out. */
async function fromPipFile(source: Source, path: string, depth = 0): Promise<string[]> {
  const text = (await fileAt(source, path)) ?? "";
  const lines = text.split("\n").map((line) => line.replace(/(^|\s)#.*/, "").trim());
  const lists = lines.map(async (line) => {
    const included = /^-r\s*(\S+)/.exec(line)?.[1];
    if (included && depth < 3) return fromPipFile(source, posix.join(posix.dirname(path), included), depth + 1);
    return /^\w/.test(line) && !line.includes("://") ? [line] : [];
  });
  return (await Promise.all(lists)).flat();
}

/** A conda file also lists C libraries and tools for the docs, so only what the code imports by name is taken. */
async function fromCondaFile(source: Source, path: string): Promise<Wheel[]> {
  const { dependencies } = CondaFile.parse(parse((await fileAt(source, path)) ?? ""));
  const imports = (await git(source, "grep", "-hoE", IMPORT, source.commit, "--", "*.py", ":!doc*")) ?? "";
  const imported = new Map(
    imports
      .match(/\w+$/gm)
      ?.sort()
      .reverse()
      .map((module) => [nameOf(module), module]),
  );
  return dependencies
    .flatMap((entry) => (typeof entry === "string" ? entry.replace(/(?<=\w)=([\d.]*\d)$/, "==$1.*") : entry.pip))
    .map((line) => line.replace(/^([\w.]+)-(core|base)\b/, "$1"))
    .filter((line) => imported.has(nameOf(line)) || nameOf(line).startsWith("pytest-"))
    .map((line) => {
      const requirement = line.replace(/^[\w.-]+/, (name) => PYPI_NAMES.get(name) ?? name);
      return { name: nameOf(requirement), requirement, module: imported.get(nameOf(line)) };
    });
}

/** What a recipe asks for, with the repository's own files read at `source`. */
export async function requirementsOf(spec: Spec, source: Source): Promise<Requirements> {
  const found = await Promise.all(spec.paths.map((path) => fileAt(source, path)));
  const path = spec.paths.find((_, index) => found[index] !== undefined);
  const isConda = spec.packages === "environment.yml";
  const isFile = isConda || spec.packages === "requirements.txt";
  const named = unique([...(isFile ? [] : split(spec.packages)), ...spec.pip_packages]);
  const pinned = named.filter((line) => line.includes("=="));
  const isFree = (line: string): boolean => !pinned.map(nameOf).includes(nameOf(line));
  return {
    pinned,
    wanted: unique([...(path && !isConda ? await fromPipFile(source, path) : []), ...named]).filter(isFree),
    wheels: (path && isConda ? await fromCondaFile(source, path) : []).filter(({ name }) => isFree(name)),
  };
}
