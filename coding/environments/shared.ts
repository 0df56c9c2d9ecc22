import { z } from "zod";
import { fileName } from "../../core/file-name.js";
import { hash } from "../../core/hash.js";
import type { Python } from "../../sandbox/python.js";
import { buildOnce } from "../../system/build-once.js";
import { cachePath } from "../../system/cache.js";
import { script } from "../scripts/index.js";
import { type Builder, runBuildStep, VENV } from "./build-shell.js";
import { builtOnce, NO_NETWORK } from "./failure.js";
import type { Requirements } from "./requirements.js";
import { providePython } from "./toolchain.js";

/** Raised whenever a change here or in the build scripts can change an environment. */
export const BUILDER_VERSION = 1;

/** One way to build a version of a repository. */
export interface Blueprint {
  /** Such as `django/django 4.1`. */
  name: string;
  python: string;
  requirements: Requirements;
  /** Packages that the recipe does not pin are the newest of this day. */
  date: string;
  /** The day on which the recipe is known to have worked. */
  officialDate: string;
}

export interface SharedEnvironment {
  folder: string;
  python: Python;
  /** The packages that could not be installed. */
  leftOut: string[];
}

/** Unoptimized code compiles several times faster. Newer compilers refuse what they used to warn of. */
export const COMPILER_FLAGS = {
  CFLAGS: "-O0 -g0 -fno-lto -w -Wno-error=incompatible-pointer-types -Wno-error=implicit-function-declaration",
  CXXFLAGS: "-O0 -g0 -fno-lto -w",
};

/** The virtual environment that all rows of one version of a repository start from. */
export const sharedEnvironment = builtOnce(build, (_builder, blueprint) => hash(cachePath(), blueprint));

async function build(builder: Builder, blueprint: Blueprint): Promise<SharedEnvironment> {
  const { name, requirements, date, officialDate } = blueprint;
  const python = await providePython(blueprint.python, builder.notice);
  const key = hash(BUILDER_VERSION, python.executable, requirements, date, officialDate);
  const home = cachePath("environments", "shared", `${fileName(name.split(/[/ ]/)[1] ?? "")}-${key}`);
  const { folder, facts } = await buildOnce(home, z.array(z.string()), async (venv) => {
    const leftOut = await runBuildStep(builder, {
      what: `the environment of ${name} (Python ${blueprint.python}, packages of ${date})`,
      mounts: [...python.mounts, { source: venv, target: VENV, mode: "write" }],
      env: COMPILER_FLAGS,
      script: script("build-environment", {
        PYTHON: python.executable,
        PINNED: requirements.pinned.join("\n"),
        WANTED: requirements.wanted.join("\n"),
        WHEELS: requirements.wheels
          .map(({ module = "-", name, requirement }) => `${module} ${name} ${requirement}`)
          .join("\n"),
        DATE: date,
        OFFICIAL_DATE: officialDate,
        NO_NETWORK: NO_NETWORK.source,
      }),
    });
    return leftOut.split("\n").filter(Boolean);
  });
  return { folder, python, leftOut: facts };
}
