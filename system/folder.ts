import { mkdirSync } from "node:fs";
import { resolve } from "node:path";

/** Makes a folder and its parents, if they are missing. */
export function makeFolder(path: string): void {
  // Given a relative path, Node tries for ever if the current folder has been deleted.
  mkdirSync(resolve(path), { recursive: true });
}
