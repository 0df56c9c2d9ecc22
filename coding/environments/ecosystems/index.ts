import { posix } from "node:path";
import { groupBy } from "../../../core/lists.js";
import { isTestPath } from "../../kits/paths.js";
import { isInside, type Tree, upFrom } from "../../tree.js";
import { Language } from "../choices.js";
import type { Ecosystem } from "./ecosystem.js";
import { go } from "./go.js";
import { javascript } from "./javascript.js";
import { jvm } from "./jvm.js";
import { python } from "./python.js";
import { rust } from "./rust.js";

export const ECOSYSTEMS: Record<Language, Ecosystem> = { python, javascript, go, rust, jvm };

const ASIDE = /(^|\/)(docs?|website|examples?|samples?|fuzz|bench(es|marks?)?|\.[^/]+)\//;
/** More projects than this side by side are a collection, of which a row needs only its own. */
const MOST_USUAL = 4;

/** A workspace, or a package that stands alone: what one command installs. */
export interface Project {
  directory: string;
  language: Language;
}

/** Whether a path lies among the documents, examples or tests, whose projects are not the product. */
export function isAside(path: string): boolean {
  return ASIDE.test(path) || isTestPath(path);
}

export function isSameProject(a: Project, b: Project): boolean {
  return a.directory === b.directory && a.language === b.language;
}

export function distinct(projects: readonly Project[]): Project[] {
  return groupBy(projects, ({ directory, language }) => [directory, language]).flatMap((same) => same.slice(0, 1));
}

export function languageOf(path: string): Language | undefined {
  return Language.options.find((language) => ECOSYSTEMS[language].sources.test(path));
}

/** The project of a language that a folder belongs to, if it has a manifest. */
export function projectAround(tree: Tree, language: Language, folder: string): Project | undefined {
  const { manifest, anchors, nests } = ECOSYSTEMS[language];
  const anchor = tree.nearest(folder, ...anchors);
  if (anchor) return { directory: posix.dirname(anchor), language };
  const packages = new Set(tree.under(".", manifest).map(posix.dirname));
  const above = upFrom(folder).filter((one) => packages.has(one));
  const directory = above.at(nests ? -1 : 0);
  return directory === undefined ? undefined : { directory, language };
}

/** The projects at the top of a repository, which anyone who works in it has installed. */
export function usualProjects(tree: Tree): Project[] {
  const depth = ({ directory }: Project): number => upFrom(directory).length;
  const all = distinct(
    Language.options.flatMap((language) =>
      tree
        .under(".", ECOSYSTEMS[language].manifest)
        .filter((path) => !isAside(path) && upFrom(path).length <= 4)
        .flatMap((path) => projectAround(tree, language, posix.dirname(path)) ?? []),
    ),
  );
  const top = Math.min(...all.map(depth));
  const within = (levels: number): Project[] => all.filter((one) => depth(one) <= top + levels);
  return [within(1), within(0)].find(({ length }) => length <= MOST_USUAL) ?? (top === 1 ? within(0) : []);
}

/** The files that decide what a project installs. Those of a project within it do not. */
export function dependencyFiles(tree: Tree, { directory, language }: Project): string[] {
  const { manifest, locks, anchors } = ECOSYSTEMS[language];
  const isOwn = (path: string): boolean => {
    const anchor = tree.nearest(posix.dirname(path), ...anchors);
    return !anchor || isInside(posix.dirname(anchor), directory);
  };
  return tree.under(directory, new RegExp(`${manifest.source}|${locks.source}`)).filter(isOwn);
}
