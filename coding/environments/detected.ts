import { mkdirSync, statSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { quote } from "shlex";
import { CheckFailed, InputError } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import { hash } from "../../core/hash.js";
import type { Mount } from "../../core/workspace.js";
import { cachePath } from "../../system/cache.js";
import { makeOnce } from "../../system/files.js";
import { ROOT } from "../backends/backend.js";
import { checkOutFrom } from "../backends/checkout.js";
import type { Environments, Prepared } from "../backends/local.js";
import { localBackend } from "../backends/local.js";
import type { Repository } from "../repository.js";
import type { CodingRow } from "../row.js";
import { script } from "../scripts/index.js";
import type { Builder } from "./build-shell.js";
import { type Dependencies, dependenciesAt } from "./dependencies.js";
import { builtOnce } from "./failure.js";
import { BUILDER_VERSION, buildEnvironment, type Environment } from "./install.js";

export interface RepoOptions extends Omit<Builder, "repoCache"> {
  repository: Repository;
  setup: string | undefined;
  /** The commit whose files say what a row depends on. */
  setupCommit(row: CodingRow): string;
}

export type Detected = Prepared & { environment: Environment; checkout: string };

/** Checkouts from the user's own repository, in environments that are built from its own files. */
function detectedEnvironments(options: RepoOptions): Environments<Detected> {
  const { repository, setup } = options;
  const environmentOf = builtOnce(
    (dependencies: Dependencies, commit: string) =>
      buildEnvironment({ ...options, repoCache: "" }, dependencies, { repository, commit, setup }),
    ({ key }, _commit) => key,
  );

  async function prepare(row: CodingRow): Promise<Detected> {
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

    const project = posix.join(ROOT, kit.directory ?? ".");
    const { digest, toolchain, mounts } = environment;
    return {
      ...{ environment, checkout, digest, mounts },
      inCheckout: installed,
      env: { ...environment.env, PYTHONPATH: `${project}:${project}/src` },
      tests: { kit },
      description: { dependencies: digest, toolchain },
    };
  }

  return {
    identity: { environments: { builder: BUILDER_VERSION, setup } },
    builds: true,
    prepare,
    needs: async () => [],
  };
}

export function repoBackend(options: RepoOptions): ReturnType<typeof localBackend<Detected>> {
  return localBackend(detectedEnvironments(options), options);
}
