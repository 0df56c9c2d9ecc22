import { join } from "shlex";
import { z } from "zod";
import { Outage } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import type { Notice } from "../../core/progress.js";
import type { Shell } from "../../core/workspace.js";
import { copyOut } from "../../sandbox/copy-out.js";
import { buildOnce } from "../../system/build-once.js";
import { cachePath } from "../../system/cache.js";
import { outputOf } from "../../system/process.js";
import { indexAddresses } from "../environments/build-shell.js";

/** Where pip finds them in a sandbox. */
export const WHEELS = "/.promptgrid/wheels";

/**
 * Downloads the packages that a row's test script will install, with the image's own pip, and gives their folder.
 * The script runs a patch's `setup.py`, so it is given these files and never the network itself.
 */
export async function downloadWheels(
  packages: string[],
  digest: string,
  startOnline: (env: Record<string, string>) => Promise<Shell>,
  notice: Notice,
): Promise<string> {
  const { folder } = await buildOnce(cachePath("wheels", hash(digest, packages)), z.array(z.string()), async (home) => {
    notice(`Downloading ${packages.join(", ")}, which a row's tests install.`);
    const shell = await startOnline(indexAddresses(notice));
    try {
      const download = join(["python", "-m", "pip", "download", "--dest", "/tmp/wheels", ...packages]);
      const { exitCode, stderr } = await shell.exec(download, { timeoutMs: 600_000 });
      if (exitCode !== 0) throw new Outage(`Cannot download ${packages.join(", ")}. ${stderr.trim().slice(-500)}`);
      await copyOut(shell, "/tmp/wheels", home);
      await outputOf(["chmod", "-R", "a+rX", home]);
      return packages;
    } finally {
      await shell.close();
    }
  });
  return folder;
}
