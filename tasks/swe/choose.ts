import type { Backend } from "../../coding/backends/backend.js";
import { imageBackend } from "../../coding/backends/images.js";
import { localBackend } from "../../coding/backends/local.js";
import { inspectEnv, readEnvs } from "../../coding/environments/envs-file.js";
import { givenEnvironments } from "../../coding/environments/given.js";
import { Grader } from "../../coding/grading/grader.js";
import { ONLINE_TESTS } from "../../coding/network.js";
import type { RowNotes } from "../../coding/row.js";
import { InputError } from "../../core/errors.js";
import type { TaskContext } from "../../core/task.js";
import { chooseSandbox } from "../../sandbox/choose.js";
import { findApptainer } from "../../sandbox/images/apptainer.js";
import { findEngine } from "../../sandbox/images/docker.js";
import type { ImageRuntime } from "../../sandbox/images/runtime.js";
import { findUnpacked } from "../../sandbox/images/unpacked.js";
import { cachePath } from "../../system/cache.js";
import type { SweSettings } from "./settings.js";

/** `complain` is told why a program that is installed cannot be used. */
type Find = (settings: SweSettings, complain: (why: string) => void) => Promise<ImageRuntime | undefined>;

const apptainer: Find = async ({ sif_dir }) => findApptainer(sif_dir ?? cachePath("images", "sif"));
const docker: Find = (_settings, complain) => findEngine("docker", complain);
const unpacked: Find = (_settings, complain) => findUnpacked(complain);
const podman: Find = (_settings, complain) => findEngine("podman", complain);

const RUNTIMES = {
  docker: { finds: [docker, podman], needs: "Docker with its engine running, or Podman" },
  podman: { finds: [podman], needs: "a Podman that works for this user" },
  singularity: { finds: [apptainer], needs: "Apptainer or Singularity on PATH" },
  bwrap: { finds: [unpacked], needs: "skopeo, umoci, and bubblewrap 0.11 or later with user namespaces" },
} satisfies Record<string, { finds: Find[]; needs: string }>;

/** Docker is what the official harness uses. Podman comes last: on clusters it is often there and seldom usable. */
const PREFERRED: Find[] = [docker, apptainer, unpacked, podman];

async function firstRuntime(finds: Find[], settings: SweSettings): Promise<ImageRuntime | string[]> {
  const complaints: string[] = [];
  for (const find of finds) {
    const runtime = await find(settings, (why) => complaints.push(why));
    if (runtime) return runtime;
  }
  return complaints;
}

async function local(settings: SweSettings, context: TaskContext, notes: RowNotes): Promise<Backend> {
  const { envs, test_timeout, test_network } = settings;
  const options = {
    repoCache: settings.repo_cache ?? cachePath("repos"),
    sandbox: await chooseSandbox(context),
    scratchRoot: settings.workdir_root,
    notice: context.notice,
  };
  if (envs) return localBackend(givenEnvironments(await readEnvs(envs), options), options);
  if (settings.eval === "none")
    return localBackend(givenEnvironments([await inspectEnv({ repo: "*", python: "python3" })], options), options);
  const { officialEnvironments } = await import("../../coding/environments/official.js");
  const environments = officialEnvironments({
    ...options,
    notes,
    async suits(row, testbed) {
      if (settings.skip_eval || (ONLINE_TESTS.has(row.id) && !test_network)) return undefined;
      const limits = { timeoutSeconds: test_timeout, network: test_network };
      const gold = await new Grader({ name: "local", testbed: async () => testbed }, limits).grade(row, row.patch);
      return gold.timed_out ? undefined : gold.resolved;
    },
  });
  return localBackend(environments, options);
}

/** The back end that `--eval` names, else `local` if there are environments, else the best one that works here. */
export async function chooseBackend(settings: SweSettings, context: TaskContext, notes: RowNotes): Promise<Backend> {
  const name = settings.eval ?? (settings.envs ? "local" : undefined);
  if (name === "local" || name === "none") return local(settings, context, notes);
  const asked = name && RUNTIMES[name === "apptainer" ? "singularity" : name];
  const found = await firstRuntime(
    asked?.finds ?? (settings.sif_dir ? [apptainer, ...PREFERRED] : PREFERRED),
    settings,
  );
  if (!Array.isArray(found)) return imageBackend(found, settings, context.notice);
  if (asked) {
    const refusal = `--eval ${name} needs ${asked.needs}. Set that up, or choose another back end, such as --eval local.`;
    throw new InputError([refusal, ...found].join("\n"));
  }
  const fallback = "No container runtime works here, so the rows run in environments that promptgrid builds.";
  context.notice([fallback, ...found].join("\n"));
  return local(settings, context, notes);
}
