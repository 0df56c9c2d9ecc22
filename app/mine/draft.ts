// One change, split into its fix and its tests.

import { isUtf8 } from "node:buffer";
import { posix } from "node:path";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { changesOf } from "../../coding/diff.js";
import { MANIFESTS } from "../../coding/environments/dependencies.js";
import type { Language } from "../../coding/environments/languages.js";
import type { KitChoice } from "../../coding/kits/kit.js";
import { isTestPath, splitInlineTests } from "../../coding/kits/paths.js";
import { runnerOf } from "../../coding/kits/recognize.js";
import type { Repository } from "../../coding/repository.js";
import type { CodingRow } from "../../coding/row.js";
import { isRecord, parseOrNothing } from "../../core/json.js";
import { maxBy } from "../../core/lists.js";
import type { Change } from "./history.js";

const MOST_FILES = 60;
const MOST_BYTES = 2 ** 20;
const EXTENSIONS: Record<Language, RegExp> = {
  python: /\.pyi?$/,
  javascript: /\.([cm]?[jt]sx?|vue|svelte)$/,
  go: /\.go$/,
  rust: /\.rs$/,
};

export const NO_RUNNER = "its tests have no runner that promptgrid knows. Pass --test";

/** Why a change gives no row. */
export type Dropped = { dropped: string; detail?: string };

export type Draft = Pick<CodingRow, "patch" | "test_patch" | "inline_tests"> & { test_kit: KitChoice };

export async function draftOf(
  repository: Repository,
  change: Change,
  test: string | undefined,
): Promise<Draft | Dropped> {
  const { base, commit } = change;
  if (change.paths.length > MOST_FILES) return { dropped: `it changes over ${MOST_FILES} files` };
  const diff = await repository.bytes([
    "diff-tree",
    "-r",
    "-p",
    "--binary",
    "--no-renames",
    "--ignore-submodules",
    base,
    commit,
  ]);
  if (!diff) return { dropped: "the repository lacks some of its files, as a partial clone does" };
  if (diff.length > MOST_BYTES) return { dropped: "its diff is over 1 MiB" };
  if (!isUtf8(diff)) return { dropped: "its diff is not UTF-8" };
  const changes = changesOf(diff.toString());
  const paths = changes.flatMap(({ to }) => to ?? []);
  if (!paths.some((path) => isTestPath(path) || path.endsWith(".rs"))) return { dropped: "it only removes tests" };
  const test_kit = await kitFor(repository, { commit, paths }, test);
  if (!test_kit) return { dropped: NO_RUNNER };

  const draft = { patch: "", test_patch: "", test_kit };
  const inline: Record<string, string> = {};
  for (const { from, to, text } of changes) {
    const path = to ?? from ?? "";
    const [code, tests] = splitInlineTests((to?.endsWith(".rs") && (await repository.read(commit, to))) || "");
    const before = tests && from ? ((await repository.read(base, from)) ?? "") : "";
    const [, oldTests] = splitInlineTests(before);
    if (isTestPath(path)) draft.test_patch += text;
    else if (!tests || tests === oldTests) draft.patch += text;
    else {
      inline[path] = tests;
      draft.patch += patchOf(path, from === undefined ? undefined : before, code + oldTests);
    }
  }
  if (!draft.patch) return { dropped: "it changes tests alone" };
  return Object.keys(inline).length ? { ...draft, inline_tests: inline } : draft;
}

function patchOf(path: string, before: string | undefined, after: string): string {
  if (before === after) return "";
  const header = `diff --git a/${path} b/${path}\n${before === undefined ? "new file mode 100644\n" : ""}`;
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY };
  return (
    header +
    createTwoFilesPatch(
      before === undefined ? "/dev/null" : `a/${path}`,
      `b/${path}`,
      before ?? "",
      after,
      undefined,
      undefined,
      options,
    )
  );
}

/** By the language of the change's tests, and the project that they lie in. */
async function kitFor(
  repository: Repository,
  { commit, paths }: Pick<Change, "commit" | "paths">,
  test: string | undefined,
): Promise<KitChoice | undefined> {
  if (test) return { runner: runnerOf(test) ?? "junit", command: test };
  const weight = (language: Language): number =>
    paths
      .filter((path) => EXTENSIONS[language].test(path))
      .reduce((total, path) => total + (isTestPath(path) ? 100 : 1), 0);
  const language = maxBy(Object.keys(EXTENSIONS) as Language[], weight);
  const own = paths.filter((path) => EXTENSIONS[language].test(path));
  const file = own.find(isTestPath) ?? own[0];
  if (!file) return undefined;
  const projects = (await repository.paths(commit))
    .filter((path) => MANIFESTS[language].test(path) && !isTestPath(path))
    .map(posix.dirname)
    .filter((folder) => folder === "." || file.startsWith(`${folder}/`));
  // Go's modules stand alone. In the others, the outermost project is a workspace of the rest.
  const directory = projects.length
    ? maxBy(projects, (folder) => (language === "go" ? 1 : -1) * (folder === "." ? 0 : folder.length))
    : ".";
  const place = directory === "." ? {} : { directory };
  if (language !== "javascript")
    return { runner: ({ python: "pytest", go: "go", rust: "cargo" } as const)[language], ...place };

  const manifests = await Promise.all(
    projects.map((folder) => repository.read(commit, posix.join(folder, "package.json"))),
  );
  const kit = javascriptKit(
    manifests.map((text) => parseOrNothing(text ?? "")).filter(isRecord),
    (await repository.read(commit, file)) ?? "",
  );
  return kit && { ...kit, ...place };
}

function javascriptKit(manifests: Record<string, unknown>[], source: string): KitChoice | undefined {
  const has = (name: string): boolean =>
    manifests.some(({ dependencies, devDependencies }) =>
      [dependencies, devDependencies].some((list) => isRecord(list) && name in list),
    );
  const scripts = manifests.flatMap(({ scripts: all }) => (isRecord(all) ? Object.values(all) : [])).join("\n");
  // The changed file may be only a helper or a fixture.
  const isNodeAlone = /\b(node|tsx) [^\n&|;]*--test\b/.test(scripts) && !["vitest", "jest", "mocha"].some(has);
  if (isNodeAlone || /["']node:test["']/.test(source)) {
    const flags = /\bnode ([^\n&|;]*--test\b[^\n&|;]*)/
      .exec(scripts)?.[1]
      ?.match(/--(import|loader|require)[ =]\S+|--experimental-(?!test-cov)\S+/g);
    return {
      runner: "node",
      command: [/\btsx [^\n&|;]*--test\b/.test(scripts) ? "tsx" : "node", ...(flags ?? []), "--test"].join(" "),
    };
  }
  if (has("vitest")) return { runner: "vitest" };
  if (has("jest"))
    return {
      runner: "jest",
      ...(scripts.includes("--experimental-vm-modules") && { command: "NODE_OPTIONS=--experimental-vm-modules jest" }),
    };
  const mocha =
    has("mocha") &&
    (/\bmocha(?: [^\n&|;]*)?$/m.exec(scripts)?.[0] ?? "mocha").replace(/ (-R|--reporter)[ =]\S+| --bail\b/g, "");
  return mocha
    ? { runner: "junit", command: `${mocha} --reporter xunit --reporter-option output="$JUNIT_XML"` }
    : undefined;
}
