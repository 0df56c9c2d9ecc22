// Which kit runs each file of tests, and in which package.

import { posix } from "node:path";
import { groupBy } from "../../core/lists.js";
import { type EnvironmentChoices, Language, unlessAuto } from "../environments/choices.js";
import {
  distinct,
  ECOSYSTEMS,
  isSameProject,
  languageOf,
  type Project,
  projectAround,
} from "../environments/ecosystems/index.js";
import { LANGUAGES } from "../environments/languages.js";
import type { Tree } from "../tree.js";
import { KITS } from "./index.js";
import type { KitChoice } from "./kit.js";
import { runnerOf } from "./recognize.js";

export interface TestChoices extends Pick<EnvironmentChoices, "projects"> {
  /** One command for the whole repository, which runs at its root. */
  test?: string;
}

/** A kit, and the build step that its tests may turn out to need. */
export type Suite = KitChoice & { mayNeed?: string };

/** Whether a file may hold tests that some kit runs by its name. */
export function holdsTests(path: string): boolean {
  return Object.values(KITS).some(({ tests }) => tests.test(path));
}

export function projectOf(tree: Tree, path: string): Project | undefined {
  const language = languageOf(path);
  return language && projectAround(tree, language, posix.dirname(path));
}

/** The projects that these kits run in. A kit of no language may need any project around its folder. */
export function projectsOfKits(tree: Tree, kits: readonly KitChoice[]): Project[] {
  return distinct(
    kits.flatMap(({ runner, directory = "." }) => {
      const language = LANGUAGES[runner];
      if (language) return projectAround(tree, language, directory) ?? { directory, language };
      return Language.options.flatMap((one) => projectAround(tree, one, directory) ?? []);
    }),
  );
}

function kitFor(tree: Tree, file: string, source: string, { test, projects = [] }: TestChoices): Suite | undefined {
  const language = languageOf(file);
  if (test) return { runner: runnerOf(test) ?? "junit", command: test };
  if (!language) return undefined;
  const project = projectOf(tree, file) ?? { directory: ".", language };
  const chosen = projects.find((one) => isSameProject(one, project));
  const [command, build] = [unlessAuto(chosen?.test), unlessAuto(chosen?.build)];
  const { build: mayNeed, ...found } = ECOSYSTEMS[language].kitOf(tree, project.directory, file, source) ?? {};
  const kit = command
    ? { directory: project.directory, ...found, runner: runnerOf(command) ?? "junit", command }
    : found;
  if (!("runner" in kit)) return undefined;
  const { directory, ...rest } = kit as KitChoice;
  return { ...rest, ...(directory !== "." && { directory }), ...(build ? { build } : { mayNeed }) };
}

/** The files, gathered by the kit that runs them, in their order. A file that no kit runs is left out. */
export async function suitesFor(tree: Tree, files: readonly string[], choices: TestChoices): Promise<Suite[]> {
  const sources = await tree.read(files);
  const placed = files.flatMap((file) => {
    const kit = kitFor(tree, file, sources.get(file) ?? "", choices);
    const isOwn =
      kit &&
      (kit.runner === "junit" || KITS[kit.runner].tests.test(file) || (kit.runner === "cargo" && file.endsWith(".rs")));
    return isOwn ? { kit, file } : [];
  });
  return groupBy(placed, ({ kit }) => kit).flatMap((same) =>
    same.slice(0, 1).map(({ kit }) => (kit.runner === "junit" ? kit : { ...kit, files: same.map(({ file }) => file) })),
  );
}
