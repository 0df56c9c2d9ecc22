import { mkdtempSync, readdirSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { makeFolder } from "./folder.js";
import { isRunning, MACHINE } from "./machine.js";
import { outputOf, runProgram } from "./process.js";

// The machine is part of the name because cluster nodes and containers may share a temporary folder.
const PREFIX = `promptgrid-${MACHINE.slice(0, 6)}-`;
const swept = new Set<string>();

/** A new temporary folder. Folders that a killed process left behind are removed on first use. */
export function makeScratch(root = tmpdir()): string {
  makeFolder(root);
  if (!swept.has(root)) sweep(root);
  swept.add(root);
  return realpathSync(mkdtempSync(join(root, `${PREFIX}${process.pid}-`)));
}

export async function removeScratch(path: string): Promise<void> {
  await rm(path, { recursive: true, force: true }).catch(async () => {
    // An agent may have left a folder that it cannot be removed from.
    await runProgram(["chmod", "-R", "u+rwX", path]);
    await rm(path, { recursive: true, force: true });
  });
}

/** Whether the process on this host that made a folder has ended. */
function isOrphan(name: string): boolean {
  return name.startsWith(PREFIX) && !isRunning(Number.parseInt(name.slice(PREFIX.length), 10));
}

function sweep(root: string): void {
  for (const name of readdirSync(root).filter(isOrphan)) {
    removeScratch(join(root, name)).catch(() => undefined);
  }
}

/** Copies a mount's source to `destination`, for back ends that have no overlay. */
export async function copyTree(source: string, destination: string): Promise<void> {
  await outputOf(["cp", "-Rp", realpathSync(source), destination]);
}
