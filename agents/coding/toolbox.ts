// A task's environment for an agent that runs on this machine. It was built for the sandbox's paths, and so is moved.

import { existsSync, readdirSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, relative } from "node:path";
import type { Mount, Workspace } from "../../core/workspace.js";
import type { Errand } from "../../models/logins/driver.js";
import { isWithin } from "../../sandbox/installed.js";
import { pathMap } from "../../sandbox/path-map.js";
import { findOwnPython } from "../../sandbox/python.js";
import { CLEAN_ENV, SYSTEM_PATH } from "../../sandbox/sandbox.js";
import { concealed } from "../../system/concealed.js";
import { copyTree, removeScratch } from "../../system/scratch.js";

/** The files of a virtual environment that name folders in full. */
const NAMING = /\.(pth|egg-link)$|^__editable__.*\.py$/;
const SCRIPT_BYTES = 2 ** 16;

type Toolbox = Pick<NonNullable<Errand["agent"]>, "readable" | "env">;

/** Makes the environment work for the copy of the workspace in `folders.work`. `project` is the user's own folder. */
export async function toolboxFor(
  workspace: Workspace | undefined,
  { work, home }: Errand["folders"],
  project: string,
): Promise<Toolbox> {
  const { root = work, shell } = workspace ?? {};
  if (!shell?.hosted) return usersOwn(work, home, project);
  const { mounts, env } = shell.hosted;
  const outside = mounts.filter(({ target }) => !isWithin(root, target) && !target.startsWith("/.promptgrid/"));
  const moved: Record<string, string> = { [root]: work };
  for (const [index, { source, target }] of outside.filter(isMoved).entries()) {
    moved[target] = join(home, `environment${index}`);
    await copyTree(source, moved[target]);
  }
  const { "/root": built, ...others } = moved;
  const { real } = pathMap(others);
  for (const folder of [...installedIn(work), ...Object.values(moved)]) relocate(folder, real);
  const variables = Object.entries({ ...CLEAN_ENV, ...env }).map(([name, value]) => [name, real(value)]);
  return {
    readable: readableOf(outside.filter((mount) => !isMoved(mount))),
    env: { ...Object.fromEntries(variables), HOME: built ?? home },
  };
}

function isMoved({ source, target }: Mount): boolean {
  return source !== target;
}

function readableOf(mounts: readonly Mount[]): string[] {
  return mounts.flatMap(({ source }) => (existsSync(source) ? [source, realpathSync(source)] : []));
}

/** What was installed in a container cannot be expected to run here. The user's own Node, Python and packages can. */
async function usersOwn(work: string, home: string, project: string): Promise<Toolbox> {
  const node = dirname(realpathSync(process.execPath));
  const interpreters = ["python3"];
  // What is installed in a repository that was mined may hold its later code.
  const isMined = concealed().answers.some((path) => isWithin(path, realpathSync(project)));
  for (const folder of isMined ? [] : installedIn(work)) {
    const own = join(realpathSync(project), relative(work, folder));
    if (!existsSync(own)) continue;
    await removeScratch(folder);
    await copyTree(own, folder);
    relocate(folder, pathMap({ [realpathSync(project)]: work }).real);
    interpreters.push(join(own, "bin/python"));
  }
  const pythons = await Promise.all(interpreters.map((path) => findOwnPython(path).catch(() => [])));
  const prefixes = pythons.flat().flatMap(({ mounts }) => mounts.filter(({ source }) => !isWithin(project, source)));
  const bins = [
    join(work, ".venv/bin"),
    join(work, "node_modules/.bin"),
    ...pythons
      .flat()
      .slice(0, 1)
      .map(({ executable }) => dirname(executable)),
  ];
  return {
    readable: [...[node, join(node, "../lib/node_modules")].filter(existsSync), ...readableOf(prefixes)],
    env: { ...CLEAN_ENV, HOME: home, PATH: [...bins, node, "/opt/homebrew/bin", SYSTEM_PATH].join(delimiter) },
  };
}

function installedIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (!entry.isDirectory() || entry.name === ".git") return [];
    return /^(node_modules|\.venv)$/.test(entry.name)
      ? join(folder, entry.name)
      : installedIn(join(folder, entry.name));
  });
}

function relocate(folder: string, real: (text: string) => string): void {
  const filesIn = (path: string): string[] =>
    existsSync(path) ? readdirSync(path, { withFileTypes: true }).flatMap((one) => (one.isFile() ? one.name : [])) : [];
  const sites = (existsSync(join(folder, "lib")) ? readdirSync(join(folder, "lib")) : []).map((python) =>
    join(folder, "lib", python, "site-packages"),
  );
  const paths = [
    ...filesIn(join(folder, "bin")).map((name) => join(folder, "bin", name)),
    ...sites.flatMap((site) => filesIn(site).flatMap((name) => (NAMING.test(name) ? join(site, name) : []))),
  ];
  for (const path of paths.filter((one) => statSync(one).size <= SCRIPT_BYTES)) {
    const text = readFileSync(path, "latin1");
    if (!text.includes("\0")) writeFileSync(path, real(text), "latin1");
  }
}
