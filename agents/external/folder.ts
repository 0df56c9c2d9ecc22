// A copy of a workspace for an agent that runs elsewhere. Afterwards its files are copied back, and `.git` stays as it was.

import { quote } from "shlex";
import { Outage } from "../../core/errors.js";
import type { CommandResult, Shell, Workspace } from "../../core/workspace.js";
import { cachePath } from "../../system/cache.js";
import { makeFolder } from "../../system/folder.js";
import { withLock } from "../../system/lock.js";
import { runProgram } from "../../system/process.js";
import { removeScratch } from "../../system/scratch.js";

const LIMITS = { maxBytes: 2 ** 30, timeoutMs: 600_000 };

/** The variable keeps macOS's tar from adding files of its own. */
export const ON_HOST: Pick<Shell, "exec"> = {
  exec: (command, options) => runProgram(["sh", "-c", `COPYFILE_DISABLE=1 ${command}`], options),
};

/** In a folder of this machine. It follows from `name`, since a resumed rollout gets its earlier replies only if it asks the same. */
export function withFolder<T>(workspace: Workspace, name: string, work: (path: string) => Promise<T>): Promise<T> {
  const path = cachePath("workspaces", name);
  return withLock(path, async () => {
    await removeScratch(path);
    makeFolder(path);
    return withCopy(workspace, ON_HOST, path, work).finally(() => removeScratch(path));
  });
}

/** In an empty folder that `other` reaches at `path`. */
export async function withCopy<T>(
  { shell }: Workspace,
  other: Pick<Shell, "exec">,
  path: string,
  work: (path: string) => Promise<T>,
): Promise<T> {
  const { stdout: archive } = succeeded(await shell.exec("tar -cf - .", LIMITS));
  succeeded(await other.exec(`tar -xf - --no-same-owner -C ${quote(path)}`, { ...LIMITS, stdin: archive }));

  const result = await work(path);
  const { stdout: stdin } = succeeded(
    await other.exec(`tar -cf - --exclude=./.git --exclude=node_modules --exclude=.venv -C ${quote(path)} .`, LIMITS),
  );
  // Installed packages may be mounted there, and a mount cannot be removed.
  const clear =
    "find . -mindepth 1 \\( -path ./.git -o -name node_modules -o -name .venv \\) -prune -o ! -type d -exec rm -f {} +";
  const replace = `${clear} && tar -xmf - --no-same-owner --exclude=node_modules --exclude=.venv`;
  succeeded(await shell.exec(replace, { ...LIMITS, stdin }));
  return result;
}

function succeeded(result: CommandResult): CommandResult {
  if (result.exitCode !== 0) throw new Outage(`Cannot copy the workspace. ${result.stderr}`);
  return result;
}
