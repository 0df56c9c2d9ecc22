import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Components } from "../../core/candidate.js";
import { InputError } from "../../core/errors.js";
import { makeFolder } from "../../system/folder.js";
import type { Command } from "./command.js";

const LIMITS = { files: 20_000, bytes: 256 * 2 ** 20, depth: 32 };
const LITTER = /^(\.git|__pycache__|\.DS_Store|.*\.pyc)$/;

export interface ToolFile {
  /** Relative, with forward slashes. */
  path: string;
  content: Buffer;
  executable: boolean;
}

/** Where some tools come from. Its files are read once, so that editing them cannot change a running job. */
export interface ToolSource {
  /** A bundle's folder; or a legacy file, which is sourced, run as a script, or only copied. */
  kind: "bundle" | "sourced" | "script" | "utility";
  path: string;
  /** Its folder's or file's name in the sandbox. */
  name: string;
  /** The tools that a model is shown. */
  commands: Command[];
  stateCommand?: string;
  /** A legacy file is one file, with an empty path. */
  files: ToolFile[];
  warnings: string[];
  /** Its files with these texts in place of its own. */
  reworded(texts: Components): ToolFile[];
}

export function readFolder(root: string): ToolFile[] {
  const files: ToolFile[] = [];
  let bytes = 0;
  const visit = (parts: string[]): void => {
    const path = join(root, ...parts);
    if (!existsSync(path)) throw new InputError(`${path} is a link to nothing. Repair or remove it.`);
    const stat = statSync(path);
    bytes += stat.size;
    if (files.length >= LIMITS.files || bytes > LIMITS.bytes || parts.length > LIMITS.depth) {
      throw new InputError(
        `${root} is over a bundle's limits of 20,000 files, 256 MiB and 32 levels. Make it smaller.`,
      );
    }
    if (stat.isFile())
      files.push({ path: parts.join("/"), content: readFileSync(path), executable: (stat.mode & 0o100) > 0 });
    if (!stat.isDirectory()) return;
    for (const name of readdirSync(path).sort()) if (!LITTER.test(name)) visit([...parts, name]);
  };
  visit([]);
  return files;
}

export function writeFiles(root: string, files: readonly ToolFile[]): void {
  for (const { path, content, executable } of files) {
    makeFolder(dirname(join(root, path)));
    writeFileSync(join(root, path), content, { mode: executable ? 0o755 : 0o644 });
  }
}

/** A source's files as they must be in order to run: scripts executable, and without the marks of a Windows editor. */
export function runnableFiles({ kind, files }: ToolSource): ToolFile[] {
  return files.map((file) => {
    const isScript = kind !== "bundle" || file.path.startsWith("bin/") || file.path.endsWith(".sh");
    if (!isScript) return file;
    if (file.content.includes(0)) return { ...file, executable: true };
    const text = file.content
      .toString("latin1")
      .replace(/^\xef\xbb\xbf/, "")
      .replaceAll("\r\n", "\n");
    return { ...file, content: Buffer.from(text, "latin1"), executable: true };
  });
}

/** A hash of a source's code. A bundle's `config.yaml` counts through what it defines. */
export function codeHash(source: ToolSource): string {
  const digest = createHash("sha256");
  for (const { path, content } of runnableFiles(source)) {
    if (path !== "config.yaml") digest.update(`${path}\0${content.length}\0`).update(content);
  }
  return digest.digest("hex").slice(0, 20);
}

/** `text` as a file's new content, with the line ends that the file had. */
export function rewritten(file: ToolFile, text: string): ToolFile {
  return { ...file, content: Buffer.from(file.content.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text) };
}
