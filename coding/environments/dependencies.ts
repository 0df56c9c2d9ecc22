// What a commit's environment is made of, by its own files and the task's choices. Nothing is installed here.

import { hash } from "../../core/hash.js";
import { groupBy } from "../../core/lists.js";
import { type Tree, tableAt } from "../tree.js";
import { type EnvironmentChoices, type Language, unlessAuto } from "./choices.js";
import type { Recipe, Wants } from "./ecosystems/ecosystem.js";
import {
  dependencyFiles,
  distinct,
  ECOSYSTEMS,
  isSameProject,
  type Project,
  usualProjects,
} from "./ecosystems/index.js";

const TASK_RUNNERS = { just: /^\.?justfile$/i, task: /^taskfile(\.dist)?\.ya?ml$/i };
export const FROM_TASK = "the task file";
const ALIASES: Record<string, string> = { nodejs: "node", golang: "go" };

export interface Installation extends Project, Recipe {
  /** Whether the row's tests lie in it. Any other project that does not install is left out. */
  isNeeded: boolean;
  /** Whether the user gave its command, so that no other is tried. */
  isChosen: boolean;
}

/** What is installed in one go: a language's projects or, under a `setup` command, all of them. */
export interface Layer {
  /** Rows with one key share the build. */
  key: string;
  installations: Installation[];
  tools: Wants;
  setup?: { command: string; directory: string };
}

export interface Dependencies {
  key: string;
  layers: Layer[];
  /** Task runners and the user's further tools, which install nothing. */
  tools: Wants;
}

/** The versions that mise and asdf are told. */
function pinsOf(tree: Tree, directory: string): Wants {
  const path = tree.nearest(directory, "mise.toml", ".mise.toml", ".config/mise.toml", ".tool-versions") ?? "";
  const pins: [string, unknown][] = path.endsWith(".toml")
    ? Object.entries(tableAt(tree.table(path), "tools"))
    : [...tree.text(path).matchAll(/^([\w-]+)[ \t]+(\S+)/gm)].map(([, name = "", version]) => [name, version]);
  return Object.fromEntries(
    pins.flatMap(([name, given]) => {
      const [first] = [given].flat();
      const range = /\d+(\.\d+)*/.exec(String(tableAt(first).version ?? first))?.[0];
      return range ? [[ALIASES[name] ?? name, { range, from: path }]] : [];
    }),
  );
}

/** `needed` are the projects that a row's tests lie in, and `touched` those that its fix changes. */
export function dependenciesAt(
  tree: Tree,
  { needed = [], touched = [] }: { needed?: Project[]; touched?: Project[] },
  { setup, projects: chosen = [], tools: given = {} }: EnvironmentChoices,
): Dependencies {
  if (setup === "") return { key: "", layers: [], tools: {} };
  const own: Wants = Object.fromEntries(
    Object.entries(given).flatMap(([name, range]) => (unlessAuto(range) ? [[name, { range, from: FROM_TASK }]] : [])),
  );
  const settled = (tools: Wants, directory: string): Wants => {
    const pins = pinsOf(tree, directory);
    return Object.fromEntries(Object.entries(tools).map(([name, wanted]) => [name, own[name] ?? pins[name] ?? wanted]));
  };
  const listed = chosen.filter((project) => dependencyFiles(tree, project).length);
  const installations = distinct([...needed, ...usualProjects(tree), ...listed, ...touched]).flatMap(
    ({ directory, language }): Installation[] => {
      const is = (other: Project): boolean => isSameProject(other, { directory, language });
      const install = unlessAuto(chosen.find(is)?.install);
      if (install === false && !needed.some(is)) return [];
      // With no tests to go by, every project is one that the work may need.
      const isNeeded = needed.length ? needed.some(is) : setup === undefined;
      const recipe = ECOSYSTEMS[language].recipe(tree, directory);
      const how = { install: install === false ? ":" : (install ?? recipe.install), isChosen: install !== undefined };
      return [{ ...recipe, ...how, directory, language, tools: settled(recipe.tools, directory), isNeeded }];
    },
  );
  const layerOf = (all: Installation[]): Layer => {
    const tools: Wants = Object.assign({}, ...all.map((one) => one.tools).reverse());
    const sorted = all.toSorted((a, b) => (a.directory + a.language < b.directory + b.language ? -1 : 1));
    const place = setup === undefined ? undefined : { command: setup, directory: setupFolder(sorted) };
    const ranges = Object.entries(tools).map(([name, { range }]) => `${name} ${range}`);
    const parts = sorted.map((one) => [
      one.directory,
      one.language,
      one.install,
      one.inputs ?? {},
      essenceOf(tree, one),
    ]);
    const others = setup
      ? tree.under(".", /(^|\/)(Gemfile(\.lock)?|composer\.(json|lock))$/).map((path) => tree.ids.get(path))
      : [];
    return { key: hash(parts, ranges.sort(), place ?? null, others), installations: sorted, tools, setup: place };
  };
  const layers =
    setup === undefined ? groupBy(installations, ({ language }) => language).map(layerOf) : [layerOf(installations)];
  const folders = [".", ...installations.map(({ directory }) => directory)];
  const runners = Object.entries(TASK_RUNNERS)
    .filter(([, file]) =>
      folders.some((folder) => tree.paths.some((path) => file.test(path.replace(`${folder}/`, "")))),
    )
    .map(([name]) => [name, { range: "*" }]);

  const isOfLanguage = (name: string): boolean =>
    Object.values(ECOSYSTEMS).some(({ managers }) => managers.includes(name)) ||
    layers.some(({ tools }) => name in tools);
  const further = Object.entries(own).filter(([name]) => !isOfLanguage(name));
  return {
    key: hash(layers.map(({ key }) => key).sort()).slice(0, 12),
    layers,
    tools: { ...settled(Object.fromEntries(runners), "."), ...Object.fromEntries(further) },
  };
}

/** The root or, in a repository that has nothing there, the project of the row's tests. */
function setupFolder(all: readonly Installation[]): string {
  return all.some(({ directory }) => directory === ".")
    ? "."
    : (all.find(({ isNeeded }) => isNeeded)?.directory ?? ".");
}

function essenceOf(tree: Tree, project: { directory: string; language: Language }): unknown[] {
  const { essence } = ECOSYSTEMS[project.language];
  return dependencyFiles(tree, project).map((path) => [path, essence?.(tree, path) ?? tree.ids.get(path)]);
}
