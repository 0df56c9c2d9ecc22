import { mkdirSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { copyTree, makeScratch, removeScratch } from "../system/scratch.js";
import { pathMap } from "./path-map.js";
import { CLEAN_ENV, type Sandbox } from "./sandbox.js";

/** An empty file or folder only holds the place of a mount. */
function linkIfEmpty(source: string, place: string): void {
  const stats = statSync(place, { throwIfNoEntry: false });
  if (!stats || (stats.isDirectory() ? readdirSync(place).length : stats.size)) return;
  rmSync(place, { recursive: true });
  symlinkSync(source, place);
}

/** Runs on the host, with a clean environment and a home of its own. It protects nothing else. */
export const noSandbox: Sandbox = {
  name: "none",
  isHosted: true,
  async launch(spec) {
    const scratch = makeScratch(spec.scratchRoot);
    const home = join(scratch, "home");
    mkdirSync(home);
    const moved: Record<string, string> = { "/root": home };
    for (const [index, { source, target, mode }] of spec.mounts.entries()) {
      const outer = spec.mounts.find((other) => target.startsWith(`${other.target}/`));
      if (outer?.mode === "scratch" && mode === "scratch")
        await copyTree(source, join(moved[outer.target] ?? "", target.slice(outer.target.length), ".."));
      else if (outer?.mode === "scratch") linkIfEmpty(source, moved[outer.target] + target.slice(outer.target.length));
      // Any other mount inside another only guards a part of it, which cannot be done here.
      if (outer) continue;
      moved[target] = mode === "scratch" ? join(scratch, `mount${index}`) : source;
      if (mode === "scratch") await copyTree(source, moved[target]);
    }
    // Only mounts move: a Python under the real /root stays where it is.
    const { real } = pathMap(Object.fromEntries(Object.entries(moved).filter(([target]) => target !== "/root")));
    const given = Object.entries(spec.env ?? {}).map(([name, value]) => [name, real(value)]);
    const env = { ...CLEAN_ENV, PATH: process.env.PATH, HOME: home, TMPDIR: scratch, ...Object.fromEntries(given) };
    return { file: "bash", args: [], env, moved, cleanUp: () => removeScratch(scratch) };
  },
};
