import { mkdirSync } from "node:fs";
import { basename, join } from "node:path";
import { InputError } from "../../core/errors.js";
import type { Notice } from "../../core/progress.js";
import type { Mount, Shell } from "../../core/workspace.js";
import { copyOut } from "../../sandbox/copy-out.js";
import type { ImageRuntime } from "../../sandbox/images/runtime.js";
import { ImageStore, type Wanted } from "../../sandbox/images/store.js";
import { type Sandbox, SYSTEM_PATH } from "../../sandbox/sandbox.js";
import { startShell } from "../../sandbox/shell.js";
import { cachePath } from "../../system/cache.js";
import { outputOf } from "../../system/process.js";
import { imageScript } from "../grading/eval-script.js";
import { isGymRow, recipeFor } from "../grading/recipes.js";
import { LATE_INSTALLS } from "../network.js";
import type { CodingRow } from "../row.js";
import { script } from "../scripts/index.js";
import { BASELINE, type Backend, ROOT } from "./backend.js";
import { plant, preparePlanted } from "./planted.js";
import { downloadWheels, WHEELS } from "./wheels.js";

const CONDA = "/opt/miniconda3";
const CONDA_ENV = {
  PATH: `${CONDA}/envs/testbed/bin:${CONDA}/bin:${SYSTEM_PATH}`,
  CONDA_PREFIX: `${CONDA}/envs/testbed`,
  CONDA_DEFAULT_ENV: "testbed",
};
/** Roughly what an official image adds to the disk. Docker and Podman share layers, and a SIF is compressed. */
const IMAGE_GB: Record<string, number> = { bwrap: 3 };
const PACKED_GB = 1.2;
/** What Docker Hub has allowed in six hours without an account. */
const FREE_PULLS = 100;
/** Room for the train rows that run between two validation passes. */
const SPARE_IMAGES = 6;
const WRITE_IN_PLACE = `IFS= read -r -d '' file < <(git ls-files -z -- '*.py'); [ -z "$file" ] || : >>"$file"`;
const TRUST_CHECKOUT = `git config --global --add safe.directory ${ROOT}`;

/** The image's full name. Podman and skopeo, unlike Docker, assume no registry. */
export function imageName(
  { id, image, repo = "" }: Pick<CodingRow, "id" | "image"> & { repo?: string },
  registry?: string,
): string {
  const [owner, separator] = isGymRow({ repo, version: "" }) ? ["xingyaoww", "_s_"] : ["swebench", "_1776_"];
  const name = image ?? `${owner}/sweb.eval.x86_64.${id.toLowerCase().replaceAll("__", separator)}:latest`;
  const host = /^([^/]*[.:][^/]*|localhost)\//.exec(name);
  return `${registry?.replace(/\/$/, "") ?? host?.[1] ?? "docker.io"}/${name.slice(host?.[0].length)}`;
}

/** Older images hold the commits after the base, fix included. So every image's `.git` is replaced by one made here. */
async function extractGit(row: CodingRow, sandbox: Sandbox, folder: string, scratchRoot?: string): Promise<void> {
  const GIT_DIR = "/tmp/promptgrid-git";
  const steps = [
    script("inspect-image", { BASE: row.planted ? "" : row.base_commit, GIT_DIR }),
    script("new-git"),
    "git read-tree HEAD; git update-index -q --refresh || :",
    script("mark-start"),
  ];
  const shell = await startShell(sandbox, { cwd: "/", mounts: [], scratchRoot });
  try {
    const { exitCode, stderr } = await shell.exec([`cd ${ROOT} || exit`, ...steps].join("\n"), { timeoutMs: 900_000 });
    if (exitCode !== 0) throw new InputError(`The image of ${row.id} is not in SWE-bench's layout. ${stderr.trim()}`);
    mkdirSync(join(folder, "git"));
    await copyOut(shell, GIT_DIR, join(folder, "git"));
    // A container's root has no capabilities, so it reads our files as any other user does.
    await outputOf(["chmod", "-R", "a+rX", join(folder, "git")]);
  } finally {
    await shell.close();
  }
}

/** The official images, one per row, under any container runtime. */
export interface ImageSettings {
  image_registry?: string;
  image_disk_gb: number;
  pull_timeout: number;
  workdir_root?: string;
}

export function imageBackend(runtime: ImageRuntime, settings: ImageSettings, notice: Notice): Backend {
  const { image_registry, image_disk_gb, pull_timeout, workdir_root: scratchRoot } = settings;
  const root = cachePath("images", runtime.name);
  const store = new ImageStore(runtime, {
    root,
    capBytes: image_disk_gb * 1e9,
    pullTimeoutMs: pull_timeout * 1000,
    notice,
  });
  const wanted = (row: CodingRow): Wanted => ({
    name: imageName(row, image_registry),
    label: row.planted ? basename(row.image ?? row.id) : row.id,
    prepare: (sandbox, folder) => extractGit(row, sandbox, folder, scratchRoot),
  });

  const gigabytesFor = (count: number): number => Math.ceil(count * (IMAGE_GB[runtime.name] ?? PACKED_GB));
  let retained: readonly CodingRow[] = [];
  if (process.arch !== "x64") {
    notice(
      `The official images are for x86-64, and this machine is ${process.arch}. They need emulation, and are slow under it. --eval local needs none.`,
    );
  }

  async function start(
    row: CodingRow,
    extra: Mount[],
    network?: boolean,
    variables: Record<string, string> = {},
    ownGit?: string,
  ): Promise<Shell> {
    const { sandbox, folder, release, variables: own } = await store.use(wanted(row));
    const source = ownGit ?? join(folder, "git");
    const usesConda = row.eval_script?.includes(CONDA) ?? recipeFor(row).parser !== "gotest";
    const mounts: Mount[] = [
      { source, target: `${ROOT}/.git`, mode: "scratch" },
      { source, target: BASELINE, mode: "read" },
      ...extra,
    ];
    // Without a network, pip would retry for minutes before it gave up.
    const env = {
      ...(usesConda ? CONDA_ENV : own),
      ...variables,
      ...(!network && { PIP_NO_INDEX: "1", PIP_DISABLE_PIP_VERSION_CHECK: "1" }),
    };
    let shell: Shell | undefined;
    const close = async (): Promise<void> => (shell?.close() ?? Promise.resolve()).finally(release);
    try {
      shell = await startShell(sandbox, { cwd: ROOT, mounts, env, network, scratchRoot });
      await shell.exec(TRUST_CHECKOUT);
      if (ownGit && row.planted) await plant(shell, row.planted);
      return { ...shell, close };
    } catch (error) {
      await close();
      throw error;
    }
  }

  /** `git apply` replaces files, so the gold patch can pass where an agent could change nothing. */
  async function requireWritable(row: CodingRow): Promise<void> {
    const shell = await start(row, []);
    const { exitCode } = await shell.exec(WRITE_IN_PLACE).finally(() => shell.close());
    if (exitCode === 0) return;
    throw new InputError(
      `Under this ${runtime.name} an agent cannot change the image's files, as happens in setuid mode. ` +
        "Ask for user namespaces or --fakeroot to be allowed, or use another --eval.",
    );
  }

  return {
    name: runtime.name,
    identity: {},
    async testbed(row) {
      const { digest, release } = await store.use(wanted(row));
      release();
      const additions = LATE_INSTALLS.get(row.id);
      const source = additions && (await downloadWheels(additions, digest, (env) => start(row, [], true, env), notice));
      const wheels: Mount[] = source ? [{ source, target: WHEELS, mode: "read" }] : [];
      const { git, testPatch } = row.planted ? await preparePlanted(row.planted, digest, () => start(row, [])) : {};
      return {
        digest,
        testPatch,
        additions,
        verify: () => requireWritable(row),
        hostPaths: [],
        // The official container has no locale, and Python 3.6 behaves differently under one.
        unset: ["LANG", "LC_ALL", "CONDA_PREFIX", "CONDA_DEFAULT_ENV"],
        start: ({ mounts = [], network }) =>
          start(row, [...wheels, ...mounts], network, source ? { PIP_FIND_LINKS: WHEELS } : {}, git),
        tests: { script: () => imageScript({ ...row, test_patch: testPatch ?? row.test_patch }) },
      };
    },
    async needs(rows) {
      const missing = rows.filter((row) => !store.has(wanted(row))).length;
      const gigabytes = gigabytesFor(missing);
      const disk = `Disk: ${missing} of ${rows.length} images are still to fetch for ${runtime.name}, roughly ${gigabytes} GB.`;
      const kept = gigabytesFor(retained.length + SPARE_IMAGES);
      const cycle =
        kept > image_disk_gb && rows.some((row) => retained.includes(row))
          ? `Even the validation images do not all fit, so each pass fetches some again. Pass --image-disk-gb ${kept} or more.`
          : "Raise --image-disk-gb to keep them all.";
      const over = `That is over the cap of ${image_disk_gb} GB, so some would be fetched again. ${cycle}`;
      const limit = `Docker Hub may pause you after ${FREE_PULLS} pulls. Signing in, or --image-registry, avoids that.`;
      return [
        disk,
        ...(gigabytes > image_disk_gb ? [over] : []),
        ...(missing > FREE_PULLS && !image_registry ? [limit] : []),
      ];
    },
    tooManyToCheck(rows) {
      const missing = rows.filter((row) => !store.has(wanted(row))).length;
      const tooMany =
        missing > 0 && (gigabytesFor(rows.length) > image_disk_gb || (missing > FREE_PULLS && !image_registry));
      return tooMany
        ? `Checking every row now would fetch ${missing} images, which may not all be kept or needed.`
        : undefined;
    },
    retain(rows) {
      retained = rows;
      store.retain(rows.map(wanted));
    },
    expect: (rows) => store.fetchAhead(rows.map(wanted)),
    close: () => store.close(),
  };
}
