import { existsSync, mkdirSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileName } from "../../core/file-name.js";
import type { Mount } from "../../core/workspace.js";
import { makeWhole, sha256Of } from "../../system/files.js";
import { outputOf, runProgram, succeeds, which } from "../../system/process.js";
import { copyTree, makeScratch, removeScratch } from "../../system/scratch.js";
import type { Sandbox } from "../sandbox.js";
import { ARCHITECTURE, cleanVariables, type ImageRuntime, launcherEnv } from "./runtime.js";

const ISOLATION = ["--containall", "--no-init", "--no-privs", "--no-mount", "home,cwd,hostfs", "--pwd", "/"];
/** Not APPTAINER_BIND, by which many clusters show their file systems in every container. */
const OWN_VARIABLES = /^(APPTAINER|SINGULARITY)_(TMPDIR|CACHEDIR|CONFIGDIR|USERNS|UNSQUASH)$/;

/** A file's name, size and time: enough to notice that it was replaced. */
function handleOf(sif: string): string {
  const { size, mtimeMs } = statSync(sif);
  return JSON.stringify([sif, size, Math.floor(mtimeMs / 1000)]);
}

function sifOf(handle: string): string {
  return JSON.parse(handle)[0];
}

function pull(program: string, name: string, sif: string, signal: AbortSignal): Promise<unknown> {
  return makeWhole(sif, (draft) => {
    const env = { APPTAINER_TMPDIR: dirname(draft), SINGULARITY_TMPDIR: dirname(draft), ...process.env };
    const flags = ["--disable-cache", "--arch", ARCHITECTURE];
    return outputOf([program, "--quiet", "pull", ...flags, draft, `docker://${name}`], { signal, env });
  });
}

/** How a container is made writable: by a folder laid over it, or in memory, which holds 64 MB by default. */
interface Writing {
  overlay: boolean;
  flags: string[];
}

/** In setuid mode the user stays themself, and cannot change the image's files, which are root's. */
const WAYS_TO_WRITE: Writing[] = [true, false].flatMap((overlay) =>
  [[], ["--userns"], ["--fakeroot"]].map((flags) => ({ overlay, flags })),
);

function writingFlags({ overlay, flags }: Writing, folder: string): string[] {
  return [...flags, ...(overlay ? ["--overlay", folder] : ["--writable-tmpfs"])];
}

/** The first way in which this installation lets a user change a file of the image. */
async function wayToWrite(program: string, sif: string, scratchRoot: string | undefined): Promise<Writing> {
  for (const way of WAYS_TO_WRITE) {
    const scratch = makeScratch(scratchRoot);
    const args = ["exec", ...ISOLATION, ...writingFlags(way, scratch), sif, "/bin/sh", "-c", ": >>/usr/bin/head"];
    const works = await succeeds([program, ...args], { env: launcherEnv(OWN_VARIABLES) });
    await removeScratch(scratch);
    if (works) return way;
  }
  return { overlay: false, flags: [] };
}

/** Apptainer or Singularity, with one SIF file per image in `sifDir`. */
export function findApptainer(sifDir: string): ImageRuntime | undefined {
  const program = which("apptainer") ?? which("singularity");
  if (!program) return undefined;
  let writing: Promise<Writing> | undefined;

  const sandbox = (sif: string): Sandbox => ({
    name: "singularity",
    async launch(spec) {
      writing ??= wayToWrite(program, sif, spec.scratchRoot);
      const scratch = makeScratch(spec.scratchRoot);
      const [overlay, work] = [join(scratch, "overlay"), join(scratch, "work")];
      for (const folder of [overlay, work]) mkdirSync(folder);
      const bind = async ({ source, target, mode }: Mount, index: number): Promise<string[]> => {
        const from = mode === "scratch" ? join(scratch, `mount${index}`) : source;
        if (mode === "scratch") await copyTree(source, from);
        return ["--bind", `${from}:${target}:${mode === "read" ? "ro" : "rw"}`];
      };
      // The image's /root may be closed to the user that it runs as.
      const home: Mount = { source: join(work, "root"), target: "/root", mode: "write" };
      mkdirSync(home.source);
      return {
        file: program,
        args: [
          ...["--quiet", "exec", ...ISOLATION, "--workdir", work],
          ...writingFlags(await writing, overlay),
          ...(spec.network ? [] : ["--net", "--network", "none"]),
          ...(await Promise.all([home, ...spec.mounts].map(bind))).flat(),
          ...[sif, "/usr/bin/env", ...cleanVariables(spec), "/bin/bash"],
        ],
        env: launcherEnv(OWN_VARIABLES),
        cleanUp: () => removeScratch(scratch),
      };
    },
  });

  return {
    name: "singularity",
    async fetch({ name, label }, _folder, signal) {
      const sif = join(sifDir, `${fileName(label)}.sif`);
      const own = existsSync(sif);
      if (!own) await pull(program, name, sif, signal);
      const asked = [program, "--quiet", "exec", ...ISOLATION, sif, "/usr/bin/env", "-0"];
      const variables = (await runProgram(asked, { env: launcherEnv(OWN_VARIABLES) })).stdout.toString().split("\0");
      return {
        name,
        env: variables.filter((line) =>
          /^(?!APPTAINER|SINGULARITY|(HOME|PWD|PS1|PROMPT_COMMAND|LANG|USER|SHLVL|_)=)\w+=/.test(line),
        ),
        digest: `sha256:${await sha256Of(sif)}`,
        handle: handleOf(sif),
        bytes: own ? 0 : statSync(sif).size,
      };
    },
    has: async ({ handle }) => existsSync(sifOf(handle)) && handleOf(sifOf(handle)) === handle,
    remove: async ({ handle, bytes }) => void (bytes && rmSync(sifOf(handle), { force: true })),
    sandbox: ({ handle }) => sandbox(sifOf(handle)),
  };
}
