import { existsSync } from "node:fs";
import { dirname, isAbsolute } from "node:path";
import { z } from "zod";
import { InputError } from "../core/errors.js";
import { unique } from "../core/lists.js";
import type { Mount } from "../core/workspace.js";
import { assetPath } from "../system/assets.js";
import { outputOf } from "../system/process.js";
import { outputOfProgram, standIn } from "./programs.js";
import { SYSTEM_PATH } from "./sandbox.js";

/** A Python installation, and what a sandbox needs in order to run it. */
export interface Python {
  executable: string;
  version: string;
  /** The folders that hold its installed packages. */
  packageFolders: string[];
  mounts: Mount[];
  env: Record<string, string>;
}

const DESCRIBE = `import os, sys
folders = [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)]
# A virtual environment may reach its interpreter by a link, as uv's do.
home = os.path.dirname(getattr(sys, "_home", None) or sys.base_prefix + "/bin")
home = home if os.path.realpath(home) == os.path.realpath(sys.base_prefix) else sys.base_prefix
print(sys.executable, sys.version.split()[0], ":".join(folders), sys.prefix, sys.base_prefix, home, sep="\\n")`;

/** The Python that sandboxes get under this name or path. */
export async function findPython(interpreter = "python3"): Promise<Python> {
  if (!standIn()) return findOwnPython(interpreter);
  const reads = isAbsolute(interpreter) && existsSync(interpreter) ? [dirname(dirname(interpreter))] : [];
  const shared = reads.filter((prefix) => !/^\/(usr(\/local)?)?$/.test(prefix));
  const python = await describe(interpreter, (command) => outputOfProgram(command, { reads: shared }));
  const isShared = (path: string): boolean => shared.some((prefix) => path.startsWith(prefix));
  return {
    ...python,
    packageFolders: python.packageFolders.filter(isShared),
    mounts: python.mounts.filter(({ source }) => isShared(source)),
  };
}

/** One of this machine's, whatever sandboxes get. */
export function findOwnPython(interpreter = "python3"): Promise<Python> {
  return describe(interpreter, outputOf);
}

/** Asks an interpreter where it lives, which sees through shims and virtual environments. */
async function describe(interpreter: string, run: (command: string[]) => Promise<string>): Promise<Python> {
  const stdout = await run([interpreter, "-I", "-c", DESCRIBE]).catch(() => {
    throw new InputError(`Cannot run the Python interpreter "${interpreter}". Install Python 3, or correct the path.`);
  });
  const [executable = "", version = "", folders = "", ...prefixes] = stdout.trim().split("\n");
  return {
    executable,
    version,
    packageFolders: folders.split(":").filter(Boolean),
    mounts: unique(prefixes)
      .filter((prefix) => prefix !== "/usr" && prefix !== "/")
      .map((prefix) => ({ source: prefix, target: prefix, mode: "read" })),
    env: { PATH: `${dirname(executable)}:${SYSTEM_PATH}` },
  };
}

const ImportPaths = z.object({
  /** Folders of source code: those of `PYTHONPATH`, and packages that are installed in place. */
  inPlace: z.array(z.string()),
  /** What `pip install --user` has filled. */
  userPackages: z.array(z.string()),
  /** The packages that came from an index, each as `name==version`. */
  releases: z.array(z.string()),
  variables: z.record(z.string(), z.string()),
});

/** Where else an interpreter that starts in `cwd` imports from. */
export async function importPaths(interpreter: string, cwd: string): Promise<z.infer<typeof ImportPaths>> {
  const printed = await outputOf([interpreter, assetPath("sandbox/import_paths.py")], { cwd });
  return ImportPaths.parse(JSON.parse(printed.trim().split("\n").at(-1) ?? ""));
}
