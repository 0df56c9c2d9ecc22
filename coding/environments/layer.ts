// One layer's dependencies, installed once for each distinct set. Only this step has a network.

import { mkdirSync, readdirSync, renameSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { quote } from "shlex";
import { z } from "zod";
import { hash } from "../../core/hash.js";
import { unique } from "../../core/lists.js";
import type { Mount } from "../../core/workspace.js";
import { SYSTEM_PATH } from "../../sandbox/sandbox.js";
import { readAsset } from "../../system/assets.js";
import { buildOnce, findBuilt } from "../../system/build-once.js";
import { cachePath } from "../../system/cache.js";
import { makeFolder } from "../../system/folder.js";
import { withLock } from "../../system/lock.js";
import { copyTree, removeScratch } from "../../system/scratch.js";
import { ROOT } from "../backends/backend.js";
import { checkOutFrom } from "../backends/checkout.js";
import { script } from "../scripts/index.js";
import { isInside, type Tree } from "../tree.js";
import { type Builder, runBuildStep } from "./build-shell.js";
import type { Language } from "./choices.js";
import type { Installation, Layer } from "./dependencies.js";
import { homeOf } from "./ecosystems/ecosystem.js";
import { ECOSYSTEMS } from "./ecosystems/index.js";
import type { Tool } from "./tools.js";

/** Raised whenever the scripts here would install something else. */
export const BUILDER_VERSION = 2;

const INSTALLED = /(^|\/)(node_modules|\.venv|vendor)$/;
/** Build tools write these, and need them again: a package's version, and a lock that is not committed. */
const WRITTEN = /version\.py$|(^|\/)(yarn\.lock|Cargo\.lock|pnpm-lock\.yaml|bun\.lock)$/;

const Facts = z.object({ kept: z.array(z.string()), leftOut: z.array(z.string()), failed: z.array(z.string()) });

/** What a shell needs of something that was built. */
export interface Part {
  mounts: Mount[];
  path: string[];
  env: Record<string, string>;
}

export interface BuiltLayer extends Part {
  digest: string;
  /** What the installation left in the checkout, such as `node_modules`, by its path there and its place here. */
  kept: { path: string; source: string }[];
  /** The add-ons and the unneeded projects that did not install. */
  leftOut: string[];
}

function languagesOf({ installations }: Layer): Language[] {
  return unique(installations.map(({ language }) => language));
}

/** The layer in `folder`, with its tools, as a shell sees it. */
function partOf(layer: Layer, tools: readonly Tool[], folder: string, mode: Mount["mode"]): Part {
  const languages = languagesOf(layer);
  const installations = layer.installations.toSorted((a, b) => Number(b.isNeeded) - Number(a.isNeeded));
  return {
    mounts: [
      // Package managers that are unknown here keep their downloads in the home folder.
      ...(layer.setup ? [{ source: join(folder, "home"), target: "/root", mode }] : []),
      ...tools.flatMap(({ mounts }) => mounts),
      ...languages.map((language) => ({ source: join(folder, language), target: homeOf(language), mode })),
    ],
    path: [
      ...installations.flatMap(({ directory, language }) => {
        const { bin } = ECOSYSTEMS[language];
        return bin ? posix.join(ROOT, directory, bin) : [];
      }),
      ...languages.map((language) => `${homeOf(language)}/bin`),
      ...tools.map(({ bin }) => bin).filter((bin) => !SYSTEM_PATH.split(":").includes(bin)),
    ],
    env: Object.assign(
      {},
      ...languages.map((language) => ECOSYSTEMS[language].env(homeOf(language))),
      ...[...tools, ...installations].map(({ env }) => env),
    ),
  };
}

/** Runs steps in a project's folder, with its ecosystem's functions. */
function within({ tools }: Layer, { directory, language, install, inputs, env }: Installation, steps: string): string {
  const managers = ECOSYSTEMS[language].managers.flatMap((name) => (tools[name] ? `${name} ${tools[name].range}` : []));
  const variables = { ...inputs, ...env, INSTALL: install, MANAGERS: managers.join("\n") };
  const home = `export KEPT=$KEPT_${language.toUpperCase()}; cd ${quote(directory)}`;
  return `bash -eo pipefail -c ${quote([home, script(`install/${language}`, variables), steps].join("\n"))}`;
}

function scriptOf(layer: Layer): string {
  const { installations, setup } = layer;
  if (setup)
    return [
      ...installations.map((one) => within(layer, one, "before")),
      `(cd ${quote(setup.directory)}; unset UV_NO_CONFIG VIRTUAL_ENV; [ ! -d .venv ] || export VIRTUAL_ENV=$PWD/.venv\n${setup.command}\n)`,
      ...installations.map((one) => `${within(layer, one, "after")} || :`),
    ].join("\n");
  return installations
    .map((one) => {
      const install = `(\n${one.install}\n)${one.isChosen ? "" : " || fall_back"}`;
      const otherwise = one.isNeeded ? "" : ` || echo ${quote(`failed ${one.directory}`)} >&3`;
      return within(layer, one, `before\n${install}\nafter`) + otherwise;
    })
    .join("\n");
}

/** Moves what was installed out of the checkout. The rest may hold the project's own code, as of a later commit. */
function keepInstalled(tree: Tree, checkout: string, into: string, folder = "."): string[] {
  return readdirSync(join(checkout, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = posix.join(folder, entry.name);
    const isKept = entry.isDirectory()
      ? INSTALLED.test(path) && !tree.paths.some((own) => isInside(path, own))
      : entry.isFile() && WRITTEN.test(path) && !tree.has(path);
    if (!isKept) return entry.isDirectory() && path !== ".git" ? keepInstalled(tree, checkout, into, path) : [];
    makeFolder(dirname(join(into, path)));
    renameSync(join(checkout, path), join(into, path));
    return [path];
  });
}

/**
 * The caches that all builds of these projects fill, so that a new dependency costs only itself and a build that was
 * killed goes on. Each is at `path` in `family`, and in the layer.
 */
function cachesOf(layer: Layer): { path: string; target: string }[] {
  return languagesOf(layer).flatMap((language) =>
    (ECOSYSTEMS[language].carried ?? []).map((cache) => ({
      path: join(language, cache),
      target: `${homeOf(language)}/${cache}`,
    })),
  );
}

async function install(
  builder: Builder,
  tree: Tree,
  layer: Layer,
  tools: Tools,
  { draft, family }: { draft: string; family: string },
): Promise<z.infer<typeof Facts>> {
  const { repository, commit } = tree;
  const [checkout, languages] = [join(draft, "checkout"), languagesOf(layer)];
  const shared = [
    ...languages.map((language) => ({
      source: cachePath("environments", "downloads", language),
      path: join(language, "shared"),
      target: `${homeOf(language)}/shared`,
    })),
    ...cachesOf(layer).map((cache) => ({ ...cache, source: join(family, cache.path) })),
  ].map(({ source, path, target }): Mount => {
    for (const folder of [source, join(draft, path)]) makeFolder(folder);
    return { source, target, mode: "write" };
  });
  for (const name of ["checkout", "home"]) mkdirSync(join(draft, name));
  await checkOutFrom(repository.gitDir, { repo: "the repository", version: "", base_commit: commit }, checkout);
  const { mounts, path, env } = partOf(layer, Object.values(tools), draft, "write");
  const names = layer.installations.map(
    ({ language, directory }) => `${language}${directory === "." ? "" : ` (${directory})`}`,
  );
  const output = await runBuildStep(builder, {
    what: `the ${names.join(", ")}${names.length ? " " : ""}dependencies of ${commit.slice(0, 10)}`,
    script: scriptOf(layer),
    cwd: ROOT,
    usesUv: false,
    mounts: [...mounts, ...shared, { source: checkout, target: ROOT, mode: "write" }],
    env: {
      ...env,
      ...Object.fromEntries(languages.map((language) => [`KEPT_${language.toUpperCase()}`, homeOf(language)])),
      PATH: [...path, SYSTEM_PATH].join(":"),
      CI: "true",
      DATE: (await repository.text("show", "-s", "--format=%cI", commit)).trim(),
      CHECKOUT: ROOT,
      ADD_ONS: readAsset("coding/scripts/install/add-ons.cjs.txt"),
      // Any package manager may start npm. From version 12 on, it skips these unless it is told.
      npm_config_dangerously_allow_all_scripts: "true",
      npm_config_allow_git: "all",
      npm_config_allow_remote: "all",
    },
  });
  for (const { path: cache } of cachesOf(layer)) {
    // Where there is no sandbox, the build has filled the layer's own.
    if (readdirSync(join(draft, cache)).length) continue;
    await removeScratch(join(draft, cache));
    await copyTree(join(family, cache), join(draft, cache));
  }
  const kept = keepInstalled(tree, checkout, join(draft, "tree"));
  await removeScratch(checkout);
  const said = (word: string): string[] =>
    [...output.matchAll(new RegExp(`^${word} (.+)`, "gm"))].map(([, name = ""]) => name);
  return { kept, leftOut: unique(said("without")), failed: said("failed") };
}

export type Tools = Record<string, Tool>;

export async function buildLayer(builder: Builder, tree: Tree, layer: Layer, tools: Tools): Promise<BuiltLayer> {
  const versions = Object.entries(tools)
    .map(([name, { version }]) => `${name} ${version}`)
    .sort();
  const family = cachePath(
    "environments",
    "mined",
    `caches-${hash(tree.repository.gitDir, languagesOf(layer), versions)}`,
  );
  const digest = hash(BUILDER_VERSION, layer.key, versions, ...(builder.sandbox.image ? [builder.sandbox.image] : []));
  const home = cachePath("environments", "mined", digest);
  makeFolder(dirname(home));
  const { folder, facts } =
    findBuilt(home, Facts) ??
    (await withLock(family, () =>
      buildOnce(home, Facts, (draft) => install(builder, tree, layer, tools, { draft, family })),
    ));
  // Another row could do without this project. For this one, its failure is the answer.
  const lacking = layer.installations.filter(({ isNeeded, directory }) => isNeeded && facts.failed.includes(directory));
  if (lacking.length)
    return buildLayer(
      builder,
      tree,
      {
        ...layer,
        key: hash(
          layer.key,
          lacking.map(({ directory }) => directory),
        ),
      },
      tools,
    );
  const part = partOf(layer, Object.values(tools), folder, "scratch");
  return {
    ...part,
    env: Object.assign(part.env, ...languagesOf(layer).map((language) => ECOSYSTEMS[language].offline)),
    digest,
    kept: facts.kept.map((path) => ({ path, source: join(folder, "tree", path) })),
    leftOut: [...facts.failed.map((directory) => `the project in ${directory}`), ...facts.leftOut],
  };
}
