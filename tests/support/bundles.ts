import { join } from "node:path";
import type { Shell } from "../../core/workspace.js";
import { chooseSandbox } from "../../sandbox/choose.js";
import { findPython } from "../../sandbox/python.js";
import { startShell } from "../../sandbox/shell.js";
import { readBundle } from "../../tools/bundles/bundle.js";
import { Installer } from "../../tools/bundles/installer.js";
import { shippedBundle } from "../../tools/bundles/shipped.js";
import { makeToolset } from "../../tools/bundles/toolset.js";
import { cleanups } from "./cleanup.js";
import { folderWith } from "./cli.js";

// No test may reach the package index.
process.env.PIP_NO_INDEX = "1";

/** Set it to try the shipped tools on another Python, such as an old one. */
const python = await findPython(process.env.PROMPTGRID_TEST_PYTHON);

/** Installs bundles, by path or shipped name. Each `start` is a sandbox with `repo` at /repo. */
export async function installed(paths: string[], { env = {}, registry = {}, sandbox = "", repo = folderWith() } = {}) {
  const notices: string[] = [];
  const sources = paths.map((path) => readBundle(shippedBundle(path) ?? path));
  const toolset = makeToolset(sources, env, false);
  const installer = new Installer(toolset, { timeoutSeconds: 120, registry, notice: (text) => notices.push(text) });
  const chosen = await chooseSandbox({ sandbox: sandbox || undefined, untrusted: false });
  const shells: Shell[] = [];
  cleanups.push(async () => {
    await Promise.all(shells.map((shell) => shell.close()));
    await installer.close();
  });
  const start = async () => {
    const session = await installer.start(async (mounts) => {
      const all = [...python.mounts, { source: repo, target: "/repo", mode: "write" as const }, ...mounts];
      const shell = await startShell(chosen, { cwd: "/repo", mounts: all, env: python.env });
      shells.push(shell);
      return { root: "/repo", shell };
    });
    return { session, run: (command: string) => session.run(command, 120) };
  };
  return { toolset, notices, start, shells };
}

/** A bundle named `own` in a new folder. */
export function bundleWith(files: Record<string, string>): string {
  const all = { "config.yaml": "tools: {}\n", "bin/_nothing": "", ...files };
  return join(folderWith(Object.fromEntries(Object.entries(all).map(([path, text]) => [`own/${path}`, text]))), "own");
}
