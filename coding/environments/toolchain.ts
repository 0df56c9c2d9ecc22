// The programs that a build needs. micromamba supplies them all; with uv alone, old Pythons may not be had.

import { readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { InputError, messageOf } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import type { Notice } from "../../core/progress.js";
import { hasProgram, outputOfProgram, standIn } from "../../sandbox/programs.js";
import { findPython, type Python } from "../../sandbox/python.js";
import { buildOnce } from "../../system/build-once.js";
import { cachePath } from "../../system/cache.js";
import { outputOf, which } from "../../system/process.js";
import { BuildFailed, buildFailure } from "./failure.js";

const INSTALL_TIMEOUT_MS = 30 * 60_000;
/** Earlier releases refuse Python 3.6. */
const UV = "uv>=0.10.12,<0.13";
/** The last release of each when the official images were made. Later security fixes change what some tests expect. */
const LAST_PATCH: Record<string, number> = { "3.8": 19, "3.9": 19, "3.10": 14, "3.11": 9 };

export const NO_BUILDER =
  "Building the rows' environments needs micromamba or uv, and neither is on PATH.\n" +
  'Install micromamba, which serves every row, with `"$SHELL" <(curl -L micro.mamba.pm/install.sh)`, ' +
  "or uv with `pip install uv`. To use Python environments of your own, pass --envs FILE.";

export function hasConda(): boolean {
  return hasProgram("micromamba");
}

export function hasBuilder(): boolean {
  return hasConda() || (!standIn() && hasProgram("uv"));
}

/** A folder with these conda-forge packages installed. */
export async function condaPrefix(packages: string[], notice: Notice): Promise<string> {
  const what = `${packages.join(", ")} from conda-forge`;
  const { folder } = await buildOnce(
    cachePath("environments", standIn() ? "conda-container" : "conda", fileName(packages.join("+"))),
    z.array(z.string()),
    async (home) => {
      notice(`Installing ${what}.`);
      const packagesAt = cachePath("environments", "micromamba");
      const root = ["--root-prefix", packagesAt, "--prefix", join(home, "prefix")];
      const create = ["micromamba", "create", "--yes", "--quiet", "--override-channels", "-c", "conda-forge"];
      await outputOfProgram([...create, ...root, ...packages], {
        fills: [packagesAt, home],
        timeoutMs: INSTALL_TIMEOUT_MS,
      }).catch((error: unknown) => Promise.reject(buildFailure(what, messageOf(error))));
      return packages;
    },
  );
  return join(folder, "prefix");
}

/** The version of a package that is installed there. */
export function condaVersion(prefix: string, name: string): string {
  const records = readdirSync(join(prefix, "conda-meta")).map((file) => /^(.+)-([^-]+)-[^-]+\.json$/.exec(file));
  return records.find((record) => record?.[1] === name)?.[2] ?? "";
}

/** The path of uv, which installs every Python package. */
export async function findUv(notice: Notice): Promise<string> {
  if (hasConda()) return join(await condaPrefix([UV], notice), "bin", "uv");
  const own = !standIn() && which("uv");
  if (own) return realpathSync(own);
  throw new InputError(NO_BUILDER);
}

/** An interpreter of a version such as `3.9`. */
export async function providePython(version: string, notice: Notice): Promise<Python> {
  if (!hasConda()) return pythonFromUv(version, notice);
  const wanted = `python>=${version},<=${version}.${LAST_PATCH[version] ?? 99}`;
  return findPython(join(await condaPrefix([wanted], notice), "bin", "python"));
}

async function pythonFromUv(version: string, notice: Notice): Promise<Python> {
  const uv = await findUv(notice);
  const env = { ...process.env, UV_PYTHON_INSTALL_DIR: cachePath("environments", "pythons") };
  const find = async (): Promise<string> =>
    (await outputOf([uv, "python", "find", "--no-project", "--system", version], { env })).trim();
  const install = async (): Promise<string> => {
    notice(`Installing Python ${version} with uv.`);
    await outputOf([uv, "python", "install", "--no-bin", version], { timeoutMs: INSTALL_TIMEOUT_MS, env });
    return find();
  };
  const executable = await find()
    .catch(install)
    .catch((error: unknown) => {
      throw new BuildFailed(`uv cannot supply Python ${version}, and micromamba can. ${messageOf(error)}`);
    });
  return findPython(executable);
}
