// A commit's files, with the texts of those that describe its projects at hand.

import { posix } from "node:path";
import { parse as parseToml } from "smol-toml";
import { isRecord, parseOrNothing } from "../core/json.js";
import type { Repository } from "./repository.js";

const SETTINGS =
  /(^|\/)(package\.json|[^/]*\.toml|go\.(mod|work)|pom\.xml|[^/]*\.gradle(\.kts)?|gradle-wrapper\.properties|\.[\w-]+-versions?|\.nvmrc|\.sdkmanrc|rust-toolchain|setup\.(py|cfg)|\.?[jJ]ustfile|Makefile|pnpm-lock\.yaml|(yarn|Cargo)\.lock|package-lock\.json|(AGENTS|CLAUDE|CONTRIBUTING)\.md)$|^\.github\/workflows\//;
const FOREIGN = /(^|\/)(node_modules|vendor|third[-_]party|testdata|_*fixtures_*)\//;

export type Table = Record<string, unknown>;

/** What lies under these keys, if it is a table. */
export function tableAt(value: unknown, ...keys: string[]): Table {
  const found = keys.reduce((inner, key) => (isRecord(inner) ? inner[key] : undefined), value);
  return isRecord(found) ? found : {};
}

export function isInside(folder: string, path: string): boolean {
  return folder === "." || `${path}/`.startsWith(`${folder}/`);
}

/** A folder and those above it, the nearest first. */
export function upFrom(folder: string): string[] {
  return folder === "." ? ["."] : [folder, ...upFrom(posix.dirname(folder))];
}

export class Tree {
  readonly paths: string[];

  private constructor(
    readonly repository: Repository,
    readonly commit: string,
    /** Each path's object ID, which changes whenever its content does. */
    readonly ids: ReadonlyMap<string, string>,
    private readonly texts: ReadonlyMap<string, string>,
  ) {
    this.paths = [...ids.keys()];
  }

  static async at(repository: Repository, commit: string): Promise<Tree> {
    const entries = (await repository.text("ls-tree", "-rz", commit)).matchAll(/\d+ blob (\w+)\t([^\0]+)\0/g);
    const ids = new Map([...entries].map(([, id = "", path = ""]) => [path, id]));
    const settings = [...ids.keys()].filter((path) => SETTINGS.test(path) && !FOREIGN.test(path));
    const tree = new Tree(repository, commit, ids, new Map());
    return new Tree(repository, commit, ids, await tree.read(settings));
  }

  /** The texts of any files, in one call. */
  async read(paths: readonly string[]): Promise<Map<string, string>> {
    const known = paths.filter((path) => this.ids.has(path));
    const texts = await this.repository.blobs(known.map((path) => this.ids.get(path) ?? ""));
    return new Map(known.map((path, index) => [path, (texts[index] ?? "").replace(/^\uFEFF/, "")]));
  }

  /** The text files that hold any of these strings. */
  async holding(strings: readonly string[], ...flags: string[]): Promise<string[]> {
    if (!strings.length) return [];
    const found = await this.repository.bytes(["grep", "-IlzF", ...flags, "-f", "-", this.commit], strings.join("\n"));
    return (found?.toString().split("\0") ?? []).filter(Boolean).map((name) => name.slice(this.commit.length + 1));
  }

  message(): Promise<string> {
    return this.repository.text("show", "--no-patch", "--format=%B", this.commit);
  }

  has(...parts: string[]): boolean {
    return this.ids.has(posix.join(...parts));
  }

  /** A manifest or a file of settings. It is empty if there is none. */
  text(...parts: string[]): string {
    return this.texts.get(posix.join(...parts)) ?? "";
  }

  /** The same, parsed. One that is broken is left to its own tool to complain of. */
  table(...parts: string[]): Table {
    const text = this.text(...parts);
    try {
      return tableAt(parts.at(-1)?.endsWith(".json") ? parseOrNothing(text) : parseToml(text));
    } catch {
      return {};
    }
  }

  /** The path of the first of these files, in a folder or above it. */
  nearest(folder: string, ...names: string[]): string | undefined {
    return upFrom(folder)
      .flatMap((one) => names.map((name) => posix.join(one, name)))
      .find((path) => this.has(path));
  }

  /** The project's own paths in a folder that match. */
  under(folder: string, pattern: RegExp): string[] {
    return this.paths.filter((path) => pattern.test(path) && isInside(folder, path) && !FOREIGN.test(path));
  }
}
