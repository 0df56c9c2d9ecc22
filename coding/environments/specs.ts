import { z } from "zod";
import { validate } from "../../core/validate.js";
import { findPython } from "../../sandbox/python.js";
import { readAsset } from "../../system/assets.js";
import { buildOnce } from "../../system/build-once.js";
import { cachePath } from "../../system/cache.js";
import { script } from "../scripts/index.js";
import { type Builder, runBuildStep } from "./build-shell.js";

/** The last release that holds the official images' recipes, and its wheel's checksum. */
export const SWEBENCH = "swebench==4.1.0";
const SHA256 = "1243776f720047cc9e20a427f7a52b75c13a07abda6154fb60fe77f82ec8af57";

/** How the official image of one version of a repository is made. */
const Spec = z.object({
  python: z.string().regex(/^3\.\d+$/),
  /** Conda's names, or `requirements.txt` or `environment.yml` for a file of the repository. */
  packages: z.string().default(""),
  pip_packages: z.array(z.string()).default([]),
  pre_install: z.array(z.string()).default([]),
  install: z.string().default(""),
  /** The places where the file that `packages` names may be. */
  paths: z.array(z.string()),
});
export type Spec = z.infer<typeof Spec>;

const Specs = z.record(z.string(), z.record(z.string(), Spec));
export type Specs = z.infer<typeof Specs>;

/** The published recipes, by repository and version. */
export async function readSpecs(builder: Builder): Promise<Specs> {
  const { facts } = await buildOnce(cachePath("environments", `specs-${SHA256.slice(0, 12)}`), Specs, async () => {
    const { executable, mounts } = await findPython();
    const json = await runBuildStep(builder, {
      what: `the list of recipes in ${SWEBENCH}`,
      mounts,
      script: script("read-specs", {
        PYTHON: executable,
        REQUIREMENT: `${SWEBENCH} --hash=sha256:${SHA256}`,
        READER: readAsset("coding/scripts/read_specs.py"),
      }),
    });
    return validate(Specs, JSON.parse(json), SWEBENCH);
  });
  return facts;
}
