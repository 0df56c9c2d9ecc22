// SWE-smith's rows share an image of the sound code. A row's own state is made from it, with no history.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { join as commandLine } from "shlex";
import { CheckFailed, Outage } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import type { Shell } from "../../core/workspace.js";
import { copyOut } from "../../sandbox/copy-out.js";
import { cachePath } from "../../system/cache.js";
import { makeOnce } from "../../system/files.js";
import { makeFolder } from "../../system/folder.js";
import { outputOf } from "../../system/process.js";
import type { CodingRow } from "../row.js";
import { script } from "../scripts/index.js";

type Planted = NonNullable<CodingRow["planted"]>;

/** The row's git folder, and the patch that brings its hidden tests back. `start` gives the image as it is. */
export async function preparePlanted(
  planted: Planted,
  digest: string,
  start: () => Promise<Shell>,
): Promise<{ git: string; testPatch: string }> {
  const folder = await makeOnce(cachePath("checkouts", `planted-${hash(planted, digest)}`), async (draft) => {
    const GIT_DIR = "/tmp/promptgrid-git";
    const steps = [`set -- ${commandLine(planted.hidden)}`, script("plant-bug", { GIT_DIR }), script("mark-start")];
    const shell = await start();
    try {
      const limits = { timeoutMs: 900_000, maxBytes: 2 ** 26 };
      const { exitCode, stdout, stderr } = await shell.exec(steps.join("\n"), { ...limits, stdin: planted.bug });
      if (exitCode !== 0) throw new CheckFailed(`Its bug cannot be planted in its image. ${stderr.trim()}`);
      makeFolder(join(draft, "git"));
      writeFileSync(join(draft, "tests.diff"), stdout);
      await copyOut(shell, GIT_DIR, join(draft, "git"));
      await outputOf(["chmod", "-R", "a+rX", draft]);
    } finally {
      await shell.close();
    }
  });
  return { git: join(folder, "git"), testPatch: readFileSync(join(folder, "tests.diff"), "utf8") };
}

/** Brings a new container's files to the row's state. */
export async function plant(shell: Shell, { bug, hidden }: Planted): Promise<void> {
  const command = `git apply --whitespace=nowarn && rm -f -- ${commandLine(hidden)} && find . -name '*.pyc' -delete`;
  const { exitCode, stderr } = await shell.exec(command, { stdin: bug });
  if (exitCode !== 0) throw new Outage(`Cannot plant the row's bug. ${stderr.trim()}`);
}
