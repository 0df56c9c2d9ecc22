// A commit's whole environment: each of its layers, and the programs beside them.

import { posix } from "node:path";
import { hash } from "../../core/hash.js";
import { groupBy, unique } from "../../core/lists.js";
import type { Mount } from "../../core/workspace.js";
import { SYSTEM_PATH } from "../../sandbox/sandbox.js";
import { assetPath } from "../../system/assets.js";
import { ROOT } from "../backends/backend.js";
import type { Tree } from "../tree.js";
import type { Builder } from "./build-shell.js";
import { type Dependencies, FROM_TASK, type Layer } from "./dependencies.js";
import type { Wants } from "./ecosystems/ecosystem.js";
import { ECOSYSTEMS } from "./ecosystems/index.js";
import { BuildFailed, builtOnce } from "./failure.js";
import { type BuiltLayer, buildLayer, type Tools } from "./layer.js";
import { provide } from "./tools.js";

export interface Environment extends Pick<BuiltLayer, "digest" | "kept" | "leftOut" | "env"> {
  toolchain: string;
  mounts: Mount[];
}

const GIT_SETTINGS = "/.promptgrid/gitconfig";
const MANAGERS = Object.values(ECOSYSTEMS).flatMap(({ managers }) => managers);

/** Gives a function that builds environments, and shares each layer among all that need it. */
export function environmentBuilder(builder: Builder): (tree: Tree, dependencies: Dependencies) => Promise<Environment> {
  const needs = ({ installations }: Layer): string[] =>
    installations.filter((one) => one.isNeeded).map((one) => one.directory);
  const layerOf = builtOnce(
    (tree: Tree, layer: Layer, tools: Tools) => buildLayer(builder, tree, layer, tools),
    (_tree, layer, tools) => hash(layer.key, needs(layer), Object.keys(tools)),
  );

  return async (tree, dependencies) => {
    const leftOut: string[] = [];
    /** The tests can run without what they do not need, and the user is told. */
    const ifNeeded = <T>(isNeeded: boolean, what: string, work: Promise<T>): Promise<T | undefined> =>
      work.catch((error: unknown) => {
        if (isNeeded || !(error instanceof BuildFailed)) throw error;
        leftOut.push(`${what} (${error.why.reason})`);
        return undefined;
      });
    const toolsOf = async (wants: Wants, isNeeded: (name: string) => boolean): Promise<Tools> => {
      const tools: Tools = {};
      for (const [name, wanted] of Object.entries(wants).filter(([one]) => !MANAGERS.includes(one))) {
        const tool = await ifNeeded(isNeeded(name), name, provide(name, wanted, builder));
        if (tool) tools[name] = tool;
      }
      return tools;
    };

    const isOwn = (name: string): boolean => dependencies.tools[name]?.from === FROM_TASK;
    const programs = await toolsOf(dependencies.tools, isOwn);
    // A user's command may start a task runner. Any build may need the tools that the task names.
    const own = Object.fromEntries(Object.entries(programs).filter(([name]) => isOwn(name)));
    const [layers, all] = [[] as BuiltLayer[], { ...programs }];
    for (const layer of dependencies.layers) {
      const build = async (): Promise<BuiltLayer> => {
        const isNeeded = (name: string): boolean =>
          !layer.setup || layer.installations.some((one) => one.isNeeded && name in one.tools);
        const tools = {
          ...(await toolsOf(layer.tools, isNeeded)),
          ...(layer.setup || layer.installations.some((one) => one.isChosen) ? programs : own),
        };
        const installations = layer.installations.filter((one) =>
          Object.keys(one.tools).every((name) => name in tools || MANAGERS.includes(name)),
        );
        Object.assign(all, tools);
        return layerOf(tree, { ...layer, installations }, tools);
      };
      const what = `the ${layer.installations[0]?.language} dependencies`;
      const built = await ifNeeded(needs(layer).length > 0 || Boolean(layer.setup), what, build());
      if (built) layers.push(built);
    }

    const toolchain = Object.entries(all)
      .map(([name, { version }]) => `${name} ${version}`)
      .sort()
      .join(", ");
    const path = [...layers.flatMap((layer) => layer.path), ...Object.values(programs).map(({ bin }) => bin)];
    const mounts = [...layers, ...Object.values(programs)].flatMap((part) => part.mounts);
    mounts.push({ source: assetPath("coding/environments/gitconfig"), target: GIT_SETTINGS, mode: "read" });
    const python = dependencies.layers
      .flatMap((layer) => layer.installations)
      .filter(({ language }) => language === "python");
    const project = python[0] && posix.join(ROOT, (python.find((one) => one.isNeeded) ?? python[0]).directory);
    leftOut.push(...layers.flatMap((layer) => layer.leftOut));
    return {
      digest: hash(layers.map(({ digest }) => digest).sort(), toolchain),
      toolchain,
      mounts: groupBy(mounts, ({ target }) => target).flatMap((same) => same.slice(0, 1)),
      env: {
        ...Object.assign({}, ...layers.map(({ env }) => env)),
        ...(project && { VIRTUAL_ENV: `${project}/.venv`, PYTHONPATH: `${project}:${project}/src` }),
        GIT_CONFIG_SYSTEM: GIT_SETTINGS,
        PATH: [...unique(path), SYSTEM_PATH].join(":"),
      },
      kept: groupBy(
        layers.flatMap(({ kept }) => kept),
        (one) => one.path,
      ).flatMap((same) => same.slice(0, 1)),
      leftOut,
    };
  };
}
