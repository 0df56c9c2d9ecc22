import { readdirSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { InputError, messageOf } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { findPython, type Python } from "../../sandbox/python.js";
import { readYaml } from "../../system/input.js";
import { RUNNERS } from "../kits/kit.js";
import type { CodingRow } from "../row.js";

const Version = z.string("put the version in quotes, or YAML reads 1.10 as 1.1");

const EnvSpec = z.strictObject({
  repo: z.string(),
  /** Without it, the entry serves every version. */
  version: z.union([Version, z.array(Version)], "expected a version in quotes, or a list of them").optional(),
  /** Limits the entry to these rows. */
  instances: z.array(z.string()).optional(),
  python: z.string().min(1).optional(),
  /** How the tests' results are read. By default the test command tells. */
  kit: z.enum(RUNNERS).optional(),
  /** Further folders that the sandbox may read, such as a toolchain. Each one's `bin` is on PATH. */
  tools: z.array(z.string()).optional(),
  /** Runs once in a new checkout. What it builds there is kept. */
  setup: z.string().optional(),
  /** Runs after each patch is applied, before the tests. */
  install: z.string().optional(),
  /** Replaces the repository's test command. The test files are added to it. */
  test: z.string().optional(),
  env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.coerce.string()).optional(),
});
export type EnvSpec = z.output<typeof EnvSpec>;

const EnvsFile = z.strictObject({ schema: z.literal("promptgrid/envs@1").optional(), envs: z.array(EnvSpec).min(1) });

export interface LocalEnv {
  spec: EnvSpec;
  python?: Python;
  /** A hash of the commands, the Python version and the installed packages. */
  digest: string;
}

function installedPackages({ packageFolders }: Python): string[] {
  const names = packageFolders.flatMap((folder) => readdirSync(folder));
  return names.filter((name) => /\.(dist-info|egg-info|egg|egg-link)$/.test(name)).sort();
}

export async function inspectEnv(spec: EnvSpec): Promise<LocalEnv> {
  const python = spec.python === undefined ? undefined : await findPython(spec.python);
  const { setup, install, test, env, kit } = spec;
  const installed = python ? [python.version, installedPackages(python)] : [];
  return { spec, python, digest: hash({ setup, install, test, env, kit }, ...installed) };
}

export function readEnvs(path: string): Promise<LocalEnv[]> {
  return Promise.all(
    readYaml(path, EnvsFile).envs.map((spec, index) => {
      const python = spec.python?.includes("/") ? resolve(dirname(path), spec.python) : spec.python;
      return inspectEnv({ ...spec, python, tools: spec.tools?.map((folder) => resolve(dirname(path), folder)) }).catch(
        (error: unknown) => {
          throw new InputError(`${path}: envs.${index}.python: ${messageOf(error)}`);
        },
      );
    }),
  );
}

/** The first entry that fits a row. The repository `*` fits all. */
export function envFor(envs: readonly LocalEnv[], row: CodingRow): LocalEnv | undefined {
  return envs.find(
    ({ spec: { repo, version = row.version, instances = [row.id] } }) =>
      [row.repo, "*"].includes(repo) && [version].flat().includes(row.version) && instances.includes(row.id),
  );
}
