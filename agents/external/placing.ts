import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { applyPatch, createPatch } from "diff";
import { quote } from "shlex";
import type { Components } from "../../core/candidate.js";
import { pathOf } from "../../core/candidate.js";
import { Outage } from "../../core/errors.js";
import { at, unique } from "../../core/lists.js";
import type { Workspace } from "../../core/workspace.js";
import { readAsset } from "../../system/assets.js";
import { runProgram } from "../../system/process.js";
import { makeScratch, removeScratch } from "../../system/scratch.js";

/** A file as it goes into a workspace. */
export type Placed = { bytes: Buffer; isExecutable: boolean } | { link: string };

export interface Placement {
  files: ReadonlyMap<string, Placed>;
  /** Files and folders that are the agent's alone. Whatever the repository has there gives way. */
  paths: readonly string[];
  /** The same, for paths that are found only in the repository. */
  owns?(path: string): boolean;
  /** Files that are the project's too, such as a README that is imported. The agent's edits of them count. */
  shared?: readonly string[];
  /** Code and settings of the project, which are placed only where the repository has none. */
  fallbacks?: readonly string[];
}

const EMPTY_ARCHIVE = Buffer.alloc(10_240);
const MAX_BYTES = 2 ** 28;

/** A candidate's files. One that is empty is not there. */
export function placedTexts(components: Components): Map<string, Placed> {
  const texts = Object.entries(components).flatMap(([component, text]) => {
    const path = pathOf(component);
    return path && text ? [[path, { bytes: Buffer.from(`${text}\n`), isExecutable: false }] as const] : [];
  });
  return new Map(texts);
}

/** Runs `work` with these files in the workspace. Afterwards their paths are as they were, so that no patch holds them. */
export async function withFiles<T>({ shell }: Workspace, placement: Placement, work: () => Promise<T>): Promise<T> {
  const { owns, shared = [], fallbacks = [] } = placement;
  const step = async (script: string, paths: readonly string[] = [], stdin?: Buffer): Promise<Buffer> => {
    const { exitCode, stdout, stderr } = await shell.exec(`set -e -- ${paths.map(quote).join(" ")}\n${script}`, {
      stdin,
      maxBytes: MAX_BYTES,
    });
    if (exitCode !== 0) throw new Outage(`Cannot put the agent's files in place. ${stderr}`);
    return stdout;
  };
  const tracked = owns ? (await step("[ ! -e .git ] || git ls-files -z")).toString().split("\0").filter(Boolean) : [];
  const files = new Map([...placement.files].filter(([path]) => !(fallbacks.includes(path) && tracked.includes(path))));
  const all = unique([...placement.paths, ...files.keys(), ...tracked.filter((path) => owns?.(path))]);
  const paths = all.filter((path) => !placement.paths.some((folder) => path.startsWith(`${folder}/`)));
  if (!paths.length) return work();

  const textsOfShared = async (): Promise<string[]> =>
    shared.length
      ? (await step('for one; do cat -- "$one" 2>/dev/null || :; printf "\\0"; done', shared)).toString().split("\0")
      : [];
  const before = await textsOfShared();
  const originals = await step(
    `${readAsset("agents/external/clear-files.sh")}\ntar -xmf - --no-same-owner`,
    paths,
    await archiveOf(files),
  );
  const result = await work();
  const after = await textsOfShared();
  await step('rm -rf -- "$@"; tar -xf - --no-same-owner', paths, originals);
  for (const [index, path] of shared.entries()) {
    const [given, left] = [files.get(path), at(after, index)];
    const delivered = given && "bytes" in given ? given.bytes.toString() : "";
    if (left === delivered || !before[index]) continue;
    const merged = applyPatch(at(before, index), createPatch(path, delivered, left, "", "", { context: 1 }));
    await step('cat >"$1"', [path], Buffer.from(merged === false ? left : merged));
  }
  return result;
}

export function writeFiles(folder: string, files: ReadonlyMap<string, Placed>): void {
  for (const [path, file] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true, mode: 0o755 });
    if ("link" in file) symlinkSync(file.link, join(folder, path));
    else writeFileSync(join(folder, path), file.bytes, { mode: file.isExecutable ? 0o755 : 0o644 });
  }
}

async function archiveOf(files: ReadonlyMap<string, Placed>): Promise<Buffer> {
  if (!files.size) return EMPTY_ARCHIVE;
  const scratch = makeScratch();
  try {
    writeFiles(scratch, files);
    // Named one by one, they leave the modes of the repository's folders alone.
    const names = [...files.keys()].map((path) => `./${path}`);
    const { stdout, stderr, exitCode } = await runProgram(["tar", "-cf", "-", ...names], {
      cwd: scratch,
      env: { ...process.env, COPYFILE_DISABLE: "1" },
    });
    if (exitCode !== 0) throw new Outage(`Cannot pack the agent's files. ${stderr}`);
    return stdout;
  } finally {
    await removeScratch(scratch);
  }
}
