import { realpathSync, statSync } from "node:fs";
import { join } from "shlex";
import { z } from "zod";
import { InputError, messageOf } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import type { Notice } from "../../core/progress.js";
import type { Mount } from "../../core/workspace.js";
import { chooseSandbox } from "../../sandbox/choose.js";
import { distinctMounts, fromImage, type Mounted, mountProgram } from "../../sandbox/installed.js";
import { outputOfProgram, standIn } from "../../sandbox/programs.js";
import { startShell } from "../../sandbox/shell.js";
import { buildOnce } from "../../system/build-once.js";
import { cachePath } from "../../system/cache.js";
import { outputOf, which } from "../../system/process.js";
import { HELPERS, type SandboxChoice } from "../external/inside.js";
import type { Preset } from "./presets.js";

const VERSION = /\d+\.\d+\.\d[\w.+-]*/;

export interface Installation extends Mounted {
  version: string;
}

/** Installs the version that the user has, or else the newest, with the image's npm. */
async function installForLinux(preset: Preset, own: string | undefined, notice?: Notice): Promise<string> {
  const said = own && (await outputOf([own, "--version"]).catch(() => undefined));
  const wanted = `${preset.package}@${(said && VERSION.exec(said)?.[0]) ?? "latest"}`;
  const { folder } = await buildOnce(cachePath("agents", hash(wanted, standIn()?.image)), z.string(), async (draft) => {
    notice?.(`Installing ${wanted} for the container.`);
    const install = [
      "env",
      "npm_config_dangerously_allow_all_scripts=true",
      "npm",
      "install",
      "--no-audit",
      "--no-fund",
    ];
    await outputOfProgram([...install, "--prefix", draft, wanted], { fills: [draft] }).catch((error: unknown) => {
      throw new InputError(`Cannot install ${wanted} in the container: ${messageOf(error)}`);
    });
    return wanted;
  });
  return `${folder}/node_modules/.bin/${preset.program}`;
}

/** Finds a coding agent on this machine. `program` replaces its usual name. */
export async function findInstallation(
  preset: Preset,
  { program = preset.program, dir }: { program?: string; dir: string },
  choice: SandboxChoice & { notice?: Notice },
): Promise<Installation> {
  const install = `npm install --global --allow-scripts=${preset.package} ${preset.package}`;
  const sandbox = await chooseSandbox(choice);
  const own = which(program, dir);
  const path =
    sandbox.image && (own || program === preset.program) ? await installForLinux(preset, own, choice.notice) : own;
  if (!path) throw new InputError(`There is no program "${program}" on PATH. Install it with: ${install}`);
  const helpers = preset.needs
    .filter((name) => !fromImage(name))
    .map((name): Mount => {
      const source = which(name);
      if (source) return { source: realpathSync(source), target: `${HELPERS}/${name}`, mode: "read" };
      throw new InputError(
        `${preset.program} needs ${name} on PATH, as it cannot download it in the sandbox. Install ripgrep.`,
      );
    });
  const { command, mounts } = await mountProgram(path, dir);

  const { size, mtimeMs, ctimeMs } = statSync(path);
  const home = cachePath("agent-versions", hash(realpathSync(path), size, mtimeMs, ctimeMs));
  const { facts: version } = await buildOnce(home, z.string(), async () => {
    const shell = await startShell(sandbox, { cwd: "/tmp", mounts: distinctMounts(mounts) });
    const asked = shell.exec(`${join([...command.map(shell.path), "--version"])} 2>&1`);
    const { stdout, exitCode } = await asked.finally(shell.close);
    const found = exitCode === 0 && VERSION.exec(stdout.toString())?.[0];
    if (found) return found;
    throw new InputError(
      `${path} does not run in the sandbox:\n${stdout.toString().trim().slice(0, 1000)}\n` +
        `If it needs a newer Node, put that first on PATH. If it is a version manager's shim, name the real file as program in grid.yaml. Or install it with: ${install}`,
    );
  });
  return { command, mounts: [...mounts, ...helpers], version };
}
