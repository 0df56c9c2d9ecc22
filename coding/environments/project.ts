import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { fileName } from "../../core/file-name.js";
import { hash } from "../../core/hash.js";
import type { Mount } from "../../core/workspace.js";
import { SYSTEM_PATH } from "../../sandbox/sandbox.js";
import { readAsset } from "../../system/assets.js";
import { buildOnce } from "../../system/build-once.js";
import { cachePath } from "../../system/cache.js";
import { outputOf } from "../../system/process.js";
import { ROOT } from "../backends/backend.js";
import { checkOut, checkOutSubmodules } from "../backends/checkout.js";
import { changesOf } from "../diff.js";
import type { CodingRow } from "../row.js";
import { script } from "../scripts/index.js";
import { type Builder, runBuildStep, VENV } from "./build-shell.js";
import { type Blueprint, BUILDER_VERSION, COMPILER_FLAGS, sharedEnvironment } from "./shared.js";
import type { Spec } from "./specs.js";
import { condaPrefix, hasConda } from "./toolchain.js";

const PACKAGING = ["setup.py", "setup.cfg", "pyproject.toml"];
/** Steps that set up the image's own system, and so have no place on this one. */
const SYSTEM_STEP = /\b(apt-get|locale-gen)\b|\/etc\//;
const DOWNLOAD_STEP = /^(wget|curl|tar) /;

const Facts = z.object({ packages: z.array(z.string()), libraries: z.array(z.string()), compiled: z.boolean() });

/** A row's checkout, installed in its own copy of the shared environment. */
export interface Project extends z.infer<typeof Facts> {
  checkout: string;
  leftOut: string[];
  /** What a sandbox needs, besides the checkout, to run it. */
  mounts: Mount[];
  env: Record<string, string>;
}

/** C libraries that a build would download from their own sites, as it declares them, in conda's form. */
function bundledLibraries(checkout: string): string[] {
  const scripts = readdirSync(checkout).filter((name) => /^setup\w*\.py$/.test(name));
  const text = scripts.map((name) => readFileSync(join(checkout, name), "utf8")).join("\n");
  // An indented line belongs to another platform.
  const declared = text.matchAll(/^(?:LOCAL_([A-Z]+)_VERSION|TESTING_VERSION_OF_([A-Z]+)) = ["']([\d.]+)["']/gm);
  return [...declared].map(([, local, tested, version]) => `${local ?? tested}=${version}`.toLowerCase());
}

async function withLibraries(builder: Builder, libraries: string[]): Promise<Pick<Project, "mounts" | "env">> {
  const env = { ...COMPILER_FLAGS, PATH: `${VENV}/bin:${SYSTEM_PATH}`, VIRTUAL_ENV: VENV };
  if (!libraries.length) return { mounts: [], env };
  const prefix = await condaPrefix([...libraries, "pkg-config"], builder.notice);
  return {
    mounts: [{ source: prefix, target: prefix, mode: "read" }],
    env: {
      ...env,
      PATH: `${VENV}/bin:${prefix}/bin:${SYSTEM_PATH}`,
      CPATH: `${prefix}/include`,
      LDFLAGS: `-L${prefix}/lib -Wl,-rpath,${prefix}/lib`,
    },
  };
}

function installScript(row: CodingRow, spec: Spec, { date, officialDate }: Blueprint, libraries: string[]): string {
  const steps = spec.pre_install.filter(
    (step) => !SYSTEM_STEP.test(step) && !(libraries.length && DOWNLOAD_STEP.test(step)),
  );
  const packaging = changesOf(row.patch).filter(({ from }) => from && PACKAGING.includes(from));
  const install = script("install-project", {
    PRE_INSTALL: steps.join("\n"),
    INSTALL: spec.install,
    EXTRAS: /\.\[([\w-]+)\]/.exec(spec.install)?.[1] ?? "",
    PACKAGING_PATCH: packaging.map(({ text }) => text).join(""),
    SYSTEM_LIBRARIES: libraries.map((library) => library.split("=")[0]).join(" "),
    BUILD_REQUIREMENTS: readAsset("coding/scripts/build_requirements.py"),
    DATE: date,
    OFFICIAL_DATE: officialDate,
  });
  return [install, script("mark-start", { GIT_DIR: ".git" })].join("\n");
}

export async function buildProject(
  builder: Builder,
  row: CodingRow,
  spec: Spec,
  blueprint: Blueprint,
): Promise<Project> {
  const shared = await sharedEnvironment(builder, blueprint);
  const key = hash(BUILDER_VERSION, row.base_commit, row.patch, spec, shared.folder);
  const home = cachePath("environments", "rows", `${fileName(row.id)}-${key}`);
  const { folder, facts } = await buildOnce(home, Facts, async (draft) => {
    const [checkout, venv] = [join(draft, "testbed"), join(draft, "venv")];
    mkdirSync(checkout);
    await checkOut(row, checkout, builder);
    await checkOutSubmodules(checkout, builder);
    // Hard links take no room, and an installer replaces a file without writing to it.
    await outputOf(["cp", "-al", shared.folder, venv]);
    const libraries = hasConda() ? bundledLibraries(checkout) : [];
    const { mounts, env } = await withLibraries(builder, libraries);
    const frozen = await runBuildStep(builder, {
      what: `${row.id} (Python ${blueprint.python}, packages of ${blueprint.date})`,
      cwd: ROOT,
      env,
      mounts: [
        ...[...shared.python.mounts, ...mounts],
        { source: venv, target: VENV, mode: "write" },
        { source: checkout, target: ROOT, mode: "write" },
      ],
      script: installScript(row, spec, blueprint, libraries),
    });
    const extension = await outputOf(["find", checkout, "-name", "*.so", "-print", "-quit"]);
    return { packages: frozen.split("\n").filter(Boolean), libraries, compiled: extension !== "" };
  });
  const { mounts, env } = await withLibraries(builder, facts.libraries);
  return {
    ...facts,
    checkout: join(folder, "testbed"),
    leftOut: shared.leftOut,
    mounts: [...shared.python.mounts, ...mounts, { source: join(folder, "venv"), target: VENV, mode: "read" }],
    env,
  };
}
