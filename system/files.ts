import { createHash } from "node:crypto";
import { createReadStream, existsSync, renameSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import writeFileAtomic from "write-file-atomic";
import { makeFolder } from "./folder.js";
import { withLock } from "./lock.js";
import { makeScratch, removeScratch } from "./scratch.js";

/** Writes a file whole or not at all. */
export function writeWhole(path: string, content: string | Buffer): void {
  makeFolder(dirname(path));
  writeFileAtomic.sync(path, content);
}

/** The same, for files that come by the thousand: other work goes on while the disk syncs. */
export function saveWhole(path: string, content: string): Promise<void> {
  makeFolder(dirname(path));
  return writeFileAtomic(path, content);
}

export function writeJson(path: string, value: unknown): void {
  writeWhole(path, `${JSON.stringify(value, null, 2)}\n`);
}

/** For a file or folder that takes many steps: `make` creates it at `draft`, and it takes its place only when whole. */
export async function makeWhole<T>(path: string, make: (draft: string) => Promise<T>): Promise<T> {
  const scratch = makeScratch(dirname(path));
  try {
    const made = await make(join(scratch, basename(path)));
    renameSync(join(scratch, basename(path)), path);
    return made;
  } finally {
    await removeScratch(scratch);
  }
}

/** Makes what is missing, once however many processes want it, and gives its path. */
export async function makeOnce(path: string, make: (draft: string) => Promise<unknown>): Promise<string> {
  if (!existsSync(path)) await withLock(path, async () => existsSync(path) || makeWhole(path, make));
  return path;
}

export async function sha256Of(path: string): Promise<string> {
  const digest = createHash("sha256");
  await pipeline(createReadStream(path), digest);
  return digest.digest("hex");
}
