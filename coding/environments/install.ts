// A repository's dependencies, installed once for each distinct set. Only this step has a network.

import { mkdirSync } from "node:fs";
import { join, posix } from "node:path";
import { quote } from "shlex";
import { z } from "zod";
import { hash } from "../../core/hash.js";
import type { Mount } from "../../core/workspace.js";
import { findPython } from "../../sandbox/python.js";
import { SYSTEM_PATH } from "../../sandbox/sandbox.js";
import { readAsset } from "../../system/assets.js";
import { buildOnce } from "../../system/build-once.js";
import { cachePath } from "../../system/cache.js";
import { removeScratch } from "../../system/scratch.js";
import { ROOT } from "../backends/backend.js";
import { checkOutFrom } from "../backends/checkout.js";
import type { Repository } from "../repository.js";
import { type Builder, runBuildStep, VENV } from "./build-shell.js";
import type { Dependencies } from "./dependencies.js";
import { hostToolchain, type Toolchain } from "./languages.js";
import { providePython } from "./toolchain.js";

/** Raised whenever the scripts here would install something else. */
export const BUILDER_VERSION = 1;

const HOMES = {
  go: { GOPATH: `${VENV}/go`, GOCACHE: `${VENV}/go-cache`, GOFLAGS: "-modcacherw -buildvcs=false" },
  rust: {
    CARGO_HOME: `${VENV}/cargo`,
    CARGO_TARGET_DIR: `${VENV}/target`,
    CARGO_INCREMENTAL: "0",
    CARGO_PROFILE_DEV_DEBUG: "0",
  },
};
const OFFLINE = { GOPROXY: "off", CARGO_NET_OFFLINE: "true", PIP_NO_INDEX: "1", npm_config_offline: "true" };

export interface Environment {
  digest: string;
  toolchain: string;
  mounts: Mount[];
  env: Record<string, string>;
  /** What the installation left in the checkout, such as `node_modules`, and the folder that holds it. */
  kept: string[];
  tree: string;
}

export interface Source {
  repository: Repository;
  commit: string;
  /** Replaces the language's own way to install. */
  setup: string | undefined;
}

async function toolchainFor(
  { language, python: wanted }: Dependencies,
  { notice }: Builder,
): Promise<Toolchain & { python?: string }> {
  if (language !== "python")
    return (await hostToolchain(language)) ?? { version: "", mounts: [], env: { PATH: SYSTEM_PATH } };
  const minor = (version = "3.0"): number => Number(version.split(".")[1]);
  const host = await findPython();
  const suits = wanted.exact ? minor(wanted.exact) === minor(host.version) : minor(wanted.least) <= minor(host.version);
  const { executable, version, mounts } = suits
    ? host
    : await providePython(wanted.exact ?? wanted.least ?? "", notice);
  return { version: `Python ${version}`, mounts, python: executable, env: { PATH: `${VENV}/bin:${SYSTEM_PATH}` } };
}

export async function buildEnvironment(
  builder: Builder,
  dependencies: Dependencies,
  { repository, commit, setup }: Source,
): Promise<Environment> {
  const { key, language, directory } = dependencies;
  const { version, mounts: tools, python, env: own } = await toolchainFor(dependencies, builder);
  const digest = hash(BUILDER_VERSION, key, version, setup ?? null);
  const bins = [posix.join(ROOT, directory, "node_modules/.bin"), posix.join(ROOT, directory, ".venv/bin")];
  const env = {
    ...own,
    PATH: [...bins, own.PATH].join(":"),
    ...((language === "go" || language === "rust") && HOMES[language]),
    // Java takes the home folder from the list of users, and not from HOME.
    ...(!language && { MAVEN_OPTS: "-Duser.home=/root" }),
  };
  // Other package managers keep their downloads in the home folder.
  const homes = (folder: string, mode: Mount["mode"]): Mount[] => [
    ...(setup ? [{ source: join(folder, "home"), target: "/root", mode }] : []),
    ...tools,
    { source: join(folder, "env"), target: VENV, mode },
  ];

  const { folder, facts: kept } = await buildOnce(
    cachePath("environments", "mined", digest),
    z.array(z.string()),
    async (draft) => {
      const checkout = join(draft, "checkout");
      for (const name of ["checkout", "env", "home"]) mkdirSync(join(draft, name));
      await checkOutFrom(repository.gitDir, { repo: "the repository", version: "", base_commit: commit }, checkout);
      const DATE = (await repository.text("show", "-s", "--format=%cI", commit)).trim();
      const script = [
        `cd ${quote(directory)}`,
        ...(python
          ? [
              `"$UV" venv --relocatable --allow-existing ${setup ? "--seed " : ""}--python ${quote(python)} "$VIRTUAL_ENV"`,
            ]
          : []),
        `(${setup ?? (language ? readAsset(`coding/scripts/install/${language}.sh`) : ":")}\n)`,
        readAsset("coding/scripts/install/keep.sh"),
      ];
      const paths = await runBuildStep(builder, {
        what: `the dependencies of ${commit.slice(0, 10)}${version && ` with ${version}`}`,
        script: script.join("\n"),
        cwd: ROOT,
        usesUv: language === "python",
        mounts: [...homes(draft, "write"), { source: checkout, target: ROOT, mode: "write" }],
        env: {
          ...env,
          DATE,
          CHECKOUT: ROOT,
          UV_PROJECT_ENVIRONMENT: VENV,
          UV_COMPILE_BYTECODE: "1",
          SETUPTOOLS_SCM_PRETEND_VERSION: "1.0.0",
        },
      });
      await removeScratch(checkout);
      return paths.split("\n").filter(Boolean);
    },
  );
  return {
    digest,
    toolchain: version,
    mounts: homes(folder, "scratch"),
    env: { ...env, ...OFFLINE, ...(python && { VIRTUAL_ENV: VENV }) },
    kept,
    tree: join(folder, "env", "tree"),
  };
}
