import { dirname } from "node:path";
import { quote } from "shlex";
import { type Components, pathOf } from "../../core/candidate.js";
import { Outage } from "../../core/errors.js";
import type { Workspace } from "../../core/workspace.js";
import { readAsset } from "../../system/assets.js";

/**
 * Runs `work` with a candidate's files in the workspace, and none of the repository's own at `paths`.
 * Afterwards those paths are as they were, so that no patch holds them.
 */
export async function withFiles<T>(
  { shell }: Workspace,
  paths: readonly string[],
  components: Components,
  work: () => Promise<T>,
): Promise<T> {
  if (!paths.length) return work();
  const step = async (script: string, stdin?: Buffer): Promise<Buffer> => {
    const { exitCode, stdout, stderr } = await shell.exec(`set -e -- ${paths.map(quote).join(" ")}\n${script}`, {
      stdin,
      maxBytes: 2 ** 26,
    });
    if (exitCode !== 0) throw new Outage(`Cannot put the agent's files in place. ${stderr}`);
    return stdout;
  };
  const writes = Object.entries(components).flatMap(([component, text]) => {
    const path = pathOf(component);
    if (!path || !text) return [];
    return `mkdir -p -- ${quote(dirname(path))}; printf '%s\\n' ${quote(text)} >${quote(path)}`;
  });
  const originals = await step([readAsset("agents/external/clear-files.sh"), ...writes].join("\n"));
  const result = await work();
  await step('rm -rf -- "$@"; tar -xf - --no-same-owner', originals);
  return result;
}
