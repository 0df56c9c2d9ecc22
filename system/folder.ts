import { mkdirSync } from "node:fs";
import { resolve } from "node:path";

/** Makes a folder and its parents, if they are missing, and gives its absolute path. */
export function makeFolder(path: string): string {
  // Given a relative path, Node tries for ever if the current folder has been deleted.
  const absolute = resolve(path);
  mkdirSync(absolute, { recursive: true });
  return absolute;
}
