import { realpathSync, statSync } from "node:fs";
import { join } from "shlex";
import { z } from "zod";
import { InputError } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import type { Mount } from "../../core/workspace.js";
import { chooseSandbox } from "../../sandbox/choose.js";
import { distinctMounts, type Mounted, mountProgram } from "../../sandbox/installed.js";
import { startShell } from "../../sandbox/shell.js";
import { buildOnce } from "../../system/build-once.js";
import { cachePath } from "../../system/cache.js";
import { which } from "../../system/process.js";
import { HELPERS, type SandboxChoice } from "../external/inside.js";
import type { Preset } from "./presets.js";

export interface Installation extends Mounted {
  version: string;
}

/** Finds a coding agent on this machine. `program` replaces its usual name. */
export async function findInstallation(
  preset: Preset,
  { program = preset.program, dir }: { program?: string; dir: string },
  choice: SandboxChoice,
): Promise<Installation> {
  const install = `npm install --global --allow-scripts=${preset.package} ${preset.package}`;
  const path = which(program, dir);
  if (!path) throw new InputError(`There is no program "${program}" on PATH. Install it with: ${install}`);
  const helpers = preset.needs.map((name): Mount => {
    const source = which(name);
    if (source) return { source: realpathSync(source), target: `${HELPERS}/${name}`, mode: "read" };
    throw new InputError(
      `${preset.program} needs ${name} on PATH, as it cannot download it in the sandbox. Install ripgrep.`,
    );
  });
  const { command, mounts } = await mountProgram(path, dir);
  const sandbox = await chooseSandbox(choice);

  const { size, mtimeMs, ctimeMs } = statSync(path);
  const home = cachePath("agent-versions", hash(realpathSync(path), size, mtimeMs, ctimeMs));
  const { facts: version } = await buildOnce(home, z.string(), async () => {
    const shell = await startShell(sandbox, { cwd: "/tmp", mounts: distinctMounts(mounts) });
    const asked = shell.exec(`${join([...command.map(shell.path), "--version"])} 2>&1`);
    const { stdout, exitCode } = await asked.finally(shell.close);
    const found = exitCode === 0 && /\d+\.\d+\.\d[\w.+-]*/.exec(stdout.toString())?.[0];
    if (found) return found;
    throw new InputError(
      `${path} does not run in the sandbox:\n${stdout.toString().trim().slice(0, 1000)}\n` +
        `If it needs a newer Node, put that first on PATH. If it is a version manager's shim, name the real file as program in grid.yaml. Or install it with: ${install}`,
    );
  });
  return { command, mounts: [...mounts, ...helpers], version };
}
