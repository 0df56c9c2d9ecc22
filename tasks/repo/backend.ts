import { mkdirSync, statSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { quote } from "shlex";
import { CheckFailed, InputError } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import { hash } from "../../core/hash.js";
import type { Mount } from "../../core/workspace.js";
import { startShell } from "../../sandbox/shell.js";
import { cachePath } from "../../system/cache.js";
import { makeOnce } from "../../system/files.js";
import { type Backend, ROOT, type Testbed } from "../swe/backends/backend.js";
import { checkOutFrom, checkoutMounts } from "../swe/backends/checkout.js";
import type { Builder } from "../swe/environments/build-shell.js";
import { BuildFailed } from "../swe/environments/failure.js";
import { once } from "../swe/once.js";
import type { SweRow } from "../swe/rows.js";
import { script } from "../swe/scripts/index.js";
import { type Dependencies, dependenciesAt } from "./dependencies.js";
import { BUILDER_VERSION, buildEnvironment, type Environment } from "./environment.js";
import type { Repository } from "./repository.js";

export interface RepoOptions extends Omit<Builder, "repoCache"> {
  repository: Repository;
  setup: string | undefined;
  /** The commit whose files say what a row depends on. */
  setupCommit(row: SweRow): string;
}

export type RepoTestbed = Testbed & { environment: Environment; checkout: string };

/** Checkouts from the user's own repository, in environments that are built from its own files. */
export function repoBackend(
  options: RepoOptions,
): Omit<Backend, "testbed"> & { testbed(row: SweRow): Promise<RepoTestbed> } {
  const { repository, setup, sandbox, scratchRoot } = options;
  const environmentOf = once(
    ({ key }: Dependencies, _commit: string) => key,
    (dependencies, commit) =>
      buildEnvironment({ ...options, repoCache: "" }, dependencies, { repository, commit, setup }),
    BuildFailed,
  );

  async function prepare(row: SweRow): Promise<RepoTestbed> {
    const [kit, commit] = [row.test_kit, options.setupCommit(row)];
    if (!kit)
      throw new InputError(
        `${row.id} has no test_kit. For rows that \`mine\` did not write, use --dataset swe --data.`,
      );
    for (const needed of [row.base_commit, commit]) {
      if (!(await repository.has(needed)))
        throw new CheckFailed(
          `${repository.gitDir} lacks the commit ${needed}. Fetch the whole history, or correct repository in the task.`,
        );
    }
    const environment = await environmentOf(await dependenciesAt(repository, commit, kit), commit);
    const { kept, tree } = environment;
    const folders = kept.filter((path) => statSync(join(tree, path)).isDirectory());
    const name = `${fileName(row.id)}-${hash(row.base_commit, environment.digest)}`;
    const checkout = await makeOnce(cachePath("checkouts", name), async (draft) => {
      mkdirSync(draft);
      const places = kept.map((path) =>
        folders.includes(path)
          ? `mkdir -p ${quote(path)}`
          : `mkdir -p ${quote(dirname(path))} && cp -n ${quote(join(tree, path))} ${quote(path)}`,
      );
      await checkOutFrom(
        repository.gitDir,
        { ...row, version: "" },
        draft,
        [...places, script("mark-start")].join("\n"),
      );
    });
    const installed = folders.map(
      (path): Mount => ({ source: join(tree, path), target: `${ROOT}/${path}`, mode: "scratch" }),
    );
    const own = [...environment.mounts, ...checkoutMounts(checkout), ...installed];
    const project = posix.join(ROOT, kit.directory ?? ".");
    const env = { ...environment.env, PYTHONPATH: `${project}:${project}/src` };
    return {
      environment,
      checkout,
      kit,
      digest: environment.digest,
      hostPaths: environment.mounts.flatMap(({ source, target }) => (source === target ? source : [])),
      start: ({ mounts = [], network }) =>
        startShell(sandbox, { cwd: ROOT, mounts: [...own, ...mounts], env, network, scratchRoot }),
      evalScript: () => "",
    };
  }

  const testbed = once((row: SweRow) => row.id, prepare, BuildFailed);
  return {
    name: "local",
    identity: { environments: { builder: BUILDER_VERSION, setup } },
    testbed,
    async describe(row) {
      const { digest, toolchain } = (await testbed(row)).environment;
      return { dependencies: digest, toolchain };
    },
    needs: async () => [],
  };
}
