import type { KitChoice } from "../../kits/kit.js";
import type { Tree } from "../../tree.js";
import { VENV } from "../build-shell.js";
import type { Language } from "../choices.js";

/** A range of versions, and the file that asks for it. */
export interface Wanted {
  range: string;
  from?: string;
}
export type Wants = Record<string, Wanted>;

/** How one project is installed. */
export interface Recipe {
  tools: Wants;
  /** Its own way to install. The ecosystem's script may fall back on others. */
  install: string;
  /** Variables for that script, and for every shell. */
  inputs?: Record<string, string>;
  env?: Record<string, string>;
}

/**
 * One language's projects. Its script, in `scripts/install`, defines the functions `before`, `fall_back` and `after`,
 * which run around the install command in the project's folder.
 */
export interface Ecosystem {
  sources: RegExp;
  /** A file that makes its folder a package. */
  manifest: RegExp;
  /** Files that make their folder the root of a workspace. */
  anchors: string[];
  /** Without an anchor, whether a package belongs to the outermost one around it. */
  nests: boolean;
  /** The files besides manifests that decide what is installed. */
  locks: RegExp;
  /** One of those files, less what changes without a change of dependencies. By default all of it counts. */
  essence?(tree: Tree, path: string): unknown;
  recipe(tree: Tree, directory: string): Recipe;
  /** The tools that its script installs itself, from the language's registry. */
  managers: string[];
  /** Variables, given the folder that is kept for it. */
  env(home: string): Record<string, string>;
  offline: Record<string, string>;
  /** Where a project's own programs lie. */
  bin?: string;
  /** Caches in its folder, which all builds for one repository share. */
  carried?: string[];
  /** How a file of tests is run in its own package. `build` is a step that the tests may turn out to need. */
  kitOf(tree: Tree, directory: string, file: string, source: string): KitChoice | undefined;
}

/** Where a sandbox sees the folder that is kept for a language. While it is built, `shared` there outlives the build. */
export function homeOf(language: Language): string {
  return `${VENV}/${language}`;
}

/** The first of these that names a range. */
export function firstOf(...found: [range: unknown, from: string | undefined][]): Wanted {
  const [range, from] = found.find(([one]) => typeof one === "string" && one.trim()) ?? [];
  return typeof range === "string" ? { range: range.trim(), from } : { range: "*" };
}

/** What the nearest of these version files says. */
export function versionFile(
  tree: Tree,
  directory: string,
  ...names: string[]
): [string | undefined, string | undefined] {
  const path = tree.nearest(directory, ...names);
  return [path && /^[^#\s].*/m.exec(tree.text(path))?.[0].replace(/#.*/, ""), path];
}

export function atLeast(version: unknown): string | undefined {
  return typeof version === "string" ? `>=${version}` : undefined;
}
