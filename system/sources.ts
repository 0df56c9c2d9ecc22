// The files that a user's program is made of: those that its command names, those that they name, and so on.

import { createHash } from "node:crypto";
import type { Stats } from "node:fs";
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { InputError } from "../core/errors.js";

/** Each file's hash, by its path from the program's folder. */
export type Sources = Record<string, string>;

const SCRIPT = /\.(py|[cm]?[jt]sx?)$/;
/** Files in which any word may be a path. */
const LISTING = /(\.(sh|bash|json|ya?ml|toml|ini|cfg)|^[Mm]akefile|^[^.]+)$/;
/** Languages in which a file need not name the files that it uses. */
const LINKED = /\.(go|rs|java|kt|scala|cs|swift|c|cc|cpp|h|hpp|rb|php|pl|lua|r|jl|exs?)$/i;
const ENDINGS = ["", ".py", ".js", ".mjs", ".cjs", ".ts", ".tsx", ".jsx", ".json"];
const NEVER = /^(\.env(\..*)?|\.git|\.DS_Store|node_modules|__pycache__|runs|logs?|tmp|.*\.(log|out|pyc|tmp))$/;
/** A folder with one of these holds what a tool made. */
const MARKS = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "work.json", "job.json", "export.json"];
const WRITES = /(append|write)(File|Stream|_text|_bytes)|["'][wax]b?\+?["']\s*[,)]|FileHandler|makedirs|mkdir|>>/i;
const MAX_FILES = 20_000;
const MAX_SCANNED_BYTES = 2 ** 20;
const MAX_HASHED_BYTES = 2 ** 26;

/**
 * The sources of the program that these words start in `dir`. If they lead to no script, as `cargo run` does, all the
 * code in `dir` counts. An interpreter never does, since it differs between machines that behave alike.
 */
export function sourcesOf(
  dir: string,
  words: readonly string[],
  isLeftOut = (_path: string): boolean => false,
): Sources {
  const found = new Map<string, string>();
  const visited = new Set<string>();
  const visit = (path: string, only?: RegExp): void => {
    if (visited.has(path) || NEVER.test(basename(path)) || isLeftOut(relative(dir, path))) return;
    const stats = statOf(path);
    if (stats?.isDirectory()) {
      const names = readdirSync(path, { withFileTypes: true });
      if (path !== dir && names.some(({ name }) => MARKS.includes(name))) return;
      if (!only) visited.add(path);
      for (const entry of names) {
        if (entry.name.startsWith(".") || (entry.isSymbolicLink() && statOf(join(path, entry.name))?.isDirectory()))
          continue;
        visit(join(path, entry.name), only);
      }
    } else if (stats?.isFile() && (!only || only.test(path))) {
      visited.add(path);
      if (found.size >= MAX_FILES)
        throw new InputError(`The program in ${dir} names over ${MAX_FILES} files. Give it a folder of its own.`);
      const bytes = stats.size <= MAX_HASHED_BYTES ? readFileSync(path) : Buffer.from(`${stats.size} bytes`);
      found.set(relative(dir, path), createHash("sha256").update(bytes).digest("hex").slice(0, 20));
      if (bytes.length <= MAX_SCANNED_BYTES && !bytes.includes(0))
        for (const name of namesIn(basename(path), bytes.toString())) follow(name, dirname(path));
    }
  };
  const follow = (name: string, from: string): void => {
    // What follows an alias or a variable may be a path from any of these places.
    const own = name.replace(/^[@~#$]\w*\/(?=[\w.])|^\//, "");
    for (const base of new Set([from, dir, join(dir, "src")])) {
      const path = resolve(base, own);
      if (`${from}/`.startsWith(`${path}/`) || `${dir}/`.startsWith(`${path}/`) || path === "/") continue;
      for (const ending of ENDINGS) visit(path + ending);
      if (/\.[cm]?js$/.test(path)) visit(path.replace(/js$/, "ts"));
    }
    // A package of the same workspace is linked into node_modules.
    const linked = join(dir, "node_modules", /^(@[\w.-]+\/)?[\w-][\w.-]*/.exec(name)?.[0] ?? "");
    if (name !== "promptgrid" && statOf(linked) && !realpathSync(linked).includes("node_modules"))
      visit(realpathSync(linked), SCRIPT);
  };

  for (const [index, word] of words.entries()) {
    const path = resolve(dir, word);
    if (index === 0 && isInterpreter(path, dir)) continue;
    if (statOf(path)?.isFile()) visit(path);
    else
      for (const name of [word, ...word.split(/[\s=:]+/).flatMap((part) => [part, part.split(".")[0] ?? ""])])
        if (name && !isAbsolute(name)) follow(name, dir);
  }
  const paths = [...found.keys()];
  if (!paths.some((path) => SCRIPT.test(path))) visit(dir, SCRIPT);
  if (!paths.some((path) => SCRIPT.test(path)) || paths.some((path) => LINKED.test(path))) visit(dir, LINKED);
  return Object.fromEntries([...found].sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** What a file's text may mean as a path, less what it only writes to. */
function namesIn(file: string, text: string): Set<string> {
  const lines = text.split("\n").filter((line) => !/^\s*(#|\/\/|\*)/.test(line));
  const isScript = SCRIPT.test(file) || LINKED.test(file) || /^#!.*(python|node)/.test(text);
  const pattern = isScript ? /(?<=["'`}])[\w@~#./-]{1,200}(?=["'`{$*])/g : /[\w@$./-]{1,200}/g;
  if (!isScript && (!LISTING.test(file) || /lock/.test(file))) return new Set();
  const written = new Set(lines.filter((line) => WRITES.test(line)).flatMap((line) => line.match(pattern) ?? []));
  const modules = lines.flatMap((line) => {
    const [, dots = "", from, names = ""] = /^\s*(?:from\s+(\.*)([\w.]*)\s+)?import\s+([\w., (]+)/.exec(line) ?? [];
    const up = "../".repeat(Math.max(0, dots.length - 1));
    return (from ? [from] : (names.match(/[\w.]+/g) ?? [])).map((name) => up + name.split(".")[0]);
  });
  const paths = lines.flatMap((line) => line.match(pattern) ?? []).filter((name) => !written.has(name));
  return new Set([...(file.endsWith(".py") || /^#!.*python/.test(text) ? modules : []), ...paths]);
}

function isInterpreter(path: string, dir: string): boolean {
  const isElsewhere = relative(dir, path).startsWith("..") || /\/(\.?venv|env|node_modules)\//.test(path);
  const size = statOf(path)?.isFile() ? statSync(path).size : Number.POSITIVE_INFINITY;
  return isElsewhere
    ? size > MAX_SCANNED_BYTES || readFileSync(path).includes(0)
    : /^(python|node)[\d.]*$/.test(basename(path));
}

/** A word that is too long, or passes through a file, is no path. */
function statOf(path: string): Stats | undefined {
  return existsSync(path) ? statSync(path) : undefined;
}

/** The hashes of the sources of all that a script imports by its path. */
export function importedBy(script: string): string[] {
  const [dir, text] = [dirname(script), statOf(script)?.isFile() ? readFileSync(script, "utf8") : ""];
  const names = text.match(/(?<=\b(?:from|import|require)\s*\(?["'])\.\.?\/[^"']+/g) ?? [];
  const isLeftOut = (path: string): boolean =>
    path === basename(script) || !/\.[cm]?[jt]sx?$|^[^.]*$|\.json$/.test(basename(path));
  return names.length ? Object.values(sourcesOf(dir, ["node", ...names], isLeftOut)) : [];
}
