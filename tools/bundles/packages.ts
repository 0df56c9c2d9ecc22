import { chmodSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import { outputOfProgram } from "../../sandbox/programs.js";
import { assetPath } from "../../system/assets.js";
import { cachePath } from "../../system/cache.js";
import { makeOnce } from "../../system/files.js";
import { makeFolder } from "../../system/folder.js";
import { outputOf } from "../../system/process.js";

const FETCH_TIMEOUT_MS = 900_000;
const HARMLESS =
  /^(-q+|--quiet|-U|--upgrade|--user|--no-cache-dir|--break-system-packages|--disable-pip-version-check)$/;
/** A name from the index, with any extras, versions and marker. Never a path, an address or an option. */
const REQUIREMENT = /^[a-z\d][\w.-]*(?<!\.whl|\.zip|\.gz)(\[[\w, -]*\])?([ <>=!~;][\w\s<>=!~,.*+;'"()-]*)?$/i;

/** What one `pip install` of an `install.sh` asked for. See `pip.sh`. */
export interface PackageRequest {
  key: string;
  /** Python's version, the system and the machine. */
  target: string[];
  requirements: string[];
}

export function packagesFolder(): string {
  const folder = cachePath("tool-packages");
  makeFolder(folder);
  chmodSync(folder, 0o755);
  return folder;
}

export function parseRequests(text: string): PackageRequest[] {
  return text
    .split("\0")
    .filter(Boolean)
    .map((request) => {
      const [key = "", target = "", ...words] = request.split("\n");
      const requirements = words.map((word) => word.replace(/(^|\s)#.*/s, "").trim());
      return {
        key,
        target: target.split(" "),
        requirements: requirements.filter((word) => word && !HARMLESS.test(word)),
      };
    });
}

/** Unpacks wheels into the cache with the host's pip. No code of theirs runs. Returns why not, if it fails. */
export async function fetchPackages({ key, target, requirements }: PackageRequest): Promise<string | undefined> {
  const odd = requirements.find((requirement) => !REQUIREMENT.test(requirement));
  if (odd) return `"${odd}" is not the name of a package in the index`;
  const [version = "", system = "", machine = ""] = target;
  const platforms = system === "Linux" ? ["manylinux_2_28", "manylinux_2_17", "manylinux2014"] : [];
  const fetching = makeOnce(join(packagesFolder(), fileName(key)), async (site) => {
    const command = [
      ...["python3", assetPath("tools/bundles/fetch_wheels.py"), version, system, machine],
      ...["install", "--quiet", "--disable-pip-version-check", "--only-binary=:all:", "--no-compile"],
      ...["--target", site, `--python-version=${version}`],
      ...platforms.map((platform) => `--platform=${platform}_${machine}`),
    ];
    const errand = { reads: [assetPath("tools/bundles")], fills: [dirname(site)], timeoutMs: FETCH_TIMEOUT_MS };
    await outputOfProgram([...command, ...requirements], { ...errand, cwd: dirname(site) });
    useSandboxPython(join(site, "bin"));
    await outputOf(["chmod", "-R", "a+rX", site]);
  });
  return fetching.then(
    () => undefined,
    (error: unknown) => messageOf(error).split("\n").at(-1),
  );
}

function useSandboxPython(bin: string): void {
  for (const entry of existsSync(bin) ? readdirSync(bin, { withFileTypes: true }) : []) {
    const path = join(bin, entry.name);
    const text = entry.isFile() ? readFileSync(path, "latin1") : "";
    if (/^#!.*python/.test(text)) writeFileSync(path, text.replace(/.*/, "#!/usr/bin/env python3"), "latin1");
  }
}
