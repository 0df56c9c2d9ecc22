import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { outputOf, runProgram, which } from "../../system/process.js";
import { removeScratch } from "../../system/scratch.js";
import { findBubblewrap } from "../bubblewrap.js";
import { ARCHITECTURE, type ImageRuntime } from "./runtime.js";

/** Images unpacked once with skopeo and umoci, and run by bubblewrap under an overlay: no daemon and no root. */
export async function findUnpacked(complain: (why: string) => void): Promise<ImageRuntime | undefined> {
  const bubblewrap = which("skopeo") && which("umoci") ? await findBubblewrap(complain) : undefined;
  const over = bubblewrap?.over;
  if (bubblewrap && !over) {
    complain(
      "This bubblewrap cannot make overlays. That takes 0.11, which conda-forge has where your system does not.",
    );
  }
  if (!over) return undefined;
  return {
    name: "bwrap",
    async fetch({ name }, folder, signal) {
      const [layout, rootfs] = [join(folder, "oci"), join(folder, "rootfs")];
      // As with Docker, a registry on this machine needs no certificate.
      const plain = /^(localhost|127\.0\.0\.1)[:/]/.test(name) ? ["--src-tls-verify=false"] : [];
      // In a batch job there is no runtime folder, and skopeo then fails on one that only root may read.
      const env = process.getuid?.() ? { XDG_RUNTIME_DIR: folder, ...process.env } : process.env;
      const copy = ["skopeo", `--override-arch=${ARCHITECTURE}`, "copy", "--quiet", ...plain];
      await outputOf([...copy, `docker://${name}`, `oci:${layout}:image`], { signal, env });
      await outputOf(["umoci", "raw", "unpack", "--rootless", "--image", `${layout}:image`, rootfs], { signal });
      const { digest } = JSON.parse(readFileSync(join(layout, "index.json"), "utf8")).manifests[0];
      const blob = (id: string): { config: { digest: string; Env?: string[] } } =>
        JSON.parse(readFileSync(join(layout, "blobs", ...id.split(":")), "utf8"));
      const variables = blob(blob(digest).config.digest).config?.Env;
      await removeScratch(layout);
      // An unreadable folder makes du fail after it has printed the rest.
      const { stdout } = await runProgram(["du", "-sk", rootfs]);
      return { name, digest, handle: "rootfs", env: variables, bytes: Number.parseInt(stdout.toString(), 10) * 1024 };
    },
    has: async ({ handle }, folder) => existsSync(join(folder, handle)),
    sandbox: ({ handle }, folder) => over(join(folder, handle)),
  };
}
