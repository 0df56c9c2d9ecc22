// The way into this folder for a user's own repository: `repoBackend`.

import { copyFileSync, existsSync, mkdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import pMemoize from "p-memoize";
import { CheckFailed } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import { hash } from "../../core/hash.js";
import { unique } from "../../core/lists.js";
import { withoutRepeats } from "../../core/progress.js";
import type { Mount } from "../../core/workspace.js";
import { cachePath } from "../../system/cache.js";
import { makeOnce } from "../../system/files.js";
import { makeFolder } from "../../system/folder.js";
import { ROOT } from "../backends/backend.js";
import { checkOutFrom, runInCheckout } from "../backends/checkout.js";
import type { Environments, Prepared } from "../backends/local.js";
import { localBackend } from "../backends/local.js";
import { touchedPaths } from "../diff.js";
import type { KitChoice } from "../kits/kit.js";
import { isTestPath } from "../kits/paths.js";
import { testsNear, unitOf } from "../kits/reach.js";
import { projectOf, projectsOfKits, suitesFor, type TestChoices } from "../kits/suites.js";
import type { Repository } from "../repository.js";
import type { CodingRow } from "../row.js";
import { script } from "../scripts/index.js";
import { maskCheckout, masking, secretsIn } from "../secrets.js";
import { Tree, upFrom } from "../tree.js";
import type { Builder } from "./build-shell.js";
import type { EnvironmentChoices } from "./choices.js";
import { type Dependencies, dependenciesAt } from "./dependencies.js";
import { isAside, isSameProject } from "./ecosystems/index.js";
import { type Environment, environmentBuilder } from "./install.js";
import { BUILDER_VERSION } from "./layer.js";

/** How many further files of tests, and how many packages, a patch is tried against. */
const MOST_NEARBY = { units: 20, suites: 4 };

export interface RepoOptions extends Omit<Builder, "repoCache">, EnvironmentChoices, TestChoices {
  repository: Repository;
  /** The commit whose files say what a row depends on. By default it is the row's base. */
  setupCommit?(row: CodingRow): string;
}

export type Detected = Prepared & { environment: Environment; dependencies: Dependencies };

function kitsOf(row: CodingRow): KitChoice[] {
  return [row.test_kit ?? [], row.more_kits ?? []].flat();
}

/** The row's base, with its secrets masked and a place for all that was installed. */
function checkoutOf(row: CodingRow, base: Tree, { digest, kept }: Environment, secrets: string[]): Promise<string> {
  const name = `${fileName(row.id)}-${hash(row.base_commit, digest, secrets)}`;
  return makeOnce(cachePath("checkouts", name), async (draft) => {
    mkdirSync(draft);
    await checkOutFrom(base.repository.gitDir, { ...row, version: "" }, draft);
    if (secrets.length) {
      await maskCheckout(draft, base, secrets);
      await runInCheckout(draft, script("start-afresh"));
    }
    for (const { path, source } of kept.filter((one) => fits(base, one.path) && !existsSync(join(draft, one.path)))) {
      const isFolder = statSync(source).isDirectory();
      makeFolder(join(draft, isFolder ? path : dirname(path)));
      if (!isFolder) copyFileSync(source, join(draft, path));
    }
    await runInCheckout(draft, script("mark-start", { GIT_DIR: ".git" }));
  });
}

/** Whether no file or link of the commit stands where this path, or a folder above it, would go. */
function fits(tree: Tree, path: string): boolean {
  return !upFrom(path).some((one) => tree.has(one));
}

/** The tests that a patch can reach, besides the row's own, in the projects that are installed. */
async function nearbyOf(
  row: CodingRow,
  patch: string,
  { layers }: Dependencies,
  options: RepoOptions,
): Promise<KitChoice[]> {
  const kits = kitsOf(row);
  const tree = await Tree.at(options.repository, row.base_commit);
  const own = [...touchedPaths(row.test_patch), ...kits.flatMap(({ files = [] }) => files)];
  const ran = new Set(own.map(unitOf));
  const isInstalled = (path: string): boolean => {
    const project = projectOf(tree, path);
    return !project || layers.some(({ installations }) => installations.some((one) => isSameProject(one, project)));
  };
  const near = (
    await testsNear(
      tree,
      touchedPaths(patch).filter((path) => !isTestPath(path)),
    )
  ).filter((path) => !ran.has(unitOf(path)));
  const units = unique(near.slice(0, 500).filter(isInstalled).map(unitOf)).slice(0, MOST_NEARBY.units);
  const suites = await suitesFor(
    tree,
    near.filter((path) => units.includes(unitOf(path))),
    options,
  );
  const isBuilt = kits.some(({ build }) => build);
  return suites
    .filter(({ files, command }) => files || !kits.some((kit) => kit.command === command))
    .slice(0, MOST_NEARBY.suites)
    .map(({ mayNeed, ...kit }) => (isBuilt && mayNeed ? { ...kit, build: mayNeed } : kit));
}

/** Checkouts from the user's own repository, in environments that are built from its own files. */
function detectedEnvironments(options: RepoOptions): Environments<Detected> {
  const { repository, setup, test, projects, tools } = options;
  const notice = withoutRepeats(options.notice);
  const environmentOf = environmentBuilder({ ...options, repoCache: "" });
  const today = pMemoize(() => Tree.at(repository, "HEAD"));

  async function treeAt(commit: string): Promise<Tree> {
    if (await repository.has(commit)) return Tree.at(repository, commit);
    throw new CheckFailed(
      `${repository.gitDir} lacks the commit ${commit}. Fetch the whole history, or correct repository in the task.`,
    );
  }

  async function prepare(row: CodingRow): Promise<Detected> {
    const commit = options.setupCommit?.(row) ?? row.base_commit;
    const base = await treeAt(row.base_commit);
    const tree = commit === row.base_commit ? base : await treeAt(commit);
    const touched = touchedPaths(row.patch ?? "").flatMap((path) => (!isAside(path) && projectOf(tree, path)) || []);
    const dependencies = dependenciesAt(tree, { needed: projectsOfKits(tree, kitsOf(row)), touched }, options);
    const environment = await environmentOf(tree, dependencies);
    const { digest, toolchain, mounts, env, kept, leftOut } = environment;
    for (const what of leftOut) notice(`The environment does without ${what}, which did not install.`);
    const secrets = await secretsIn([base], [await base.message()], await today());
    return {
      ...{ environment, dependencies, digest, mounts, env },
      checkout: await checkoutOf(row, base, environment, secrets),
      inCheckout: kept
        .filter(({ path, source }) => statSync(source).isDirectory() && fits(base, path))
        .map(({ path, source }): Mount => ({ source, target: `${ROOT}/${path}`, mode: "scratch" })),
      tests: { kit: row.test_kit ?? { runner: "exit", command: "false" } },
      mask: masking(secrets),
      nearby: (patch) => nearbyOf(row, patch, dependencies, options),
      description: { dependencies: digest, toolchain, ...(leftOut.length > 0 && { left_out: leftOut.join(", ") }) },
    };
  }

  return {
    identity: { environments: { builder: BUILDER_VERSION, setup, test, projects, tools } },
    builds: true,
    prepare,
    needs: async () => [],
  };
}

/** A row needs only its `id`, `repo` and `base_commit`. Without a kit, it gets the projects at the top of the repository. */
export function repoBackend(options: RepoOptions): ReturnType<typeof localBackend<Detected>> {
  return localBackend(detectedEnvironments(options), options);
}
