import { mkdirSync } from "node:fs";
import { Outage } from "../../core/errors.js";
import type { CommandResult, Workspace } from "../../core/workspace.js";
import { cachePath } from "../../system/cache.js";
import { withLock } from "../../system/lock.js";
import { runProgram } from "../../system/process.js";
import { removeScratch } from "../../system/scratch.js";

const LIMITS = { maxBytes: 2 ** 30, timeoutMs: 600_000 };

/**
 * Runs `work` on a copy of a workspace in a folder of this machine, then copies the files back. `.git` stays as it was.
 * The folder follows from `name`, since a resumed rollout gets its earlier replies only if it asks the same.
 */
export function withFolder<T>({ shell }: Workspace, name: string, work: (path: string) => Promise<T>): Promise<T> {
  const path = cachePath("workspaces", name);
  return withLock(path, async () => {
    await removeScratch(path);
    mkdirSync(path, { recursive: true });
    try {
      const { stdout: archive } = succeeded(await shell.exec("tar -cf - .", LIMITS));
      succeeded(await runProgram(["tar", "-xf", "-", "--no-same-owner", "-C", path], { stdin: archive }));

      const result = await work(path);
      const { stdout: stdin } = succeeded(await runProgram(["tar", "-cf", "-", "--exclude=./.git", "-C", path, "."]));
      // Installed packages may be mounted there, and a mount cannot be removed.
      const clear =
        "find . -mindepth 1 \\( -path ./.git -o -name node_modules \\) -prune -o ! -type d -exec rm -f {} +";
      const replace = `${clear} && tar -xmf - --no-same-owner --exclude=node_modules`;
      succeeded(await shell.exec(replace, { ...LIMITS, stdin }));
      return result;
    } finally {
      await removeScratch(path);
    }
  });
}

function succeeded(result: CommandResult): CommandResult {
  if (result.exitCode !== 0) throw new Outage(`Cannot copy the workspace. ${result.stderr}`);
  return result;
}
