import { chmodSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Mount, Shell } from "../../core/workspace.js";
import { makeFolder } from "../../system/folder.js";
import { makeScratch, removeScratch } from "../../system/scratch.js";
import { packagesFolder } from "./packages.js";
import { runnableFiles, type ToolSource, writeFiles } from "./source.js";

export const PACKAGES = "/root/.tool-packages";
/** SWE-MiniSandbox's home is read-only, so its tools keep their files here. */
const SECOND_HOME = "/roots";

/** Where a source lies in the sandbox. */
export function placeOf({ kind, name }: ToolSource): string {
  return `/root/${kind === "bundle" ? "tools" : "commands"}/${name}`;
}

export function installScript({ files }: ToolSource): string {
  return files.find(({ path }) => path === "install.sh")?.content.toString() ?? "";
}

/** The tools' files, laid out on the host so that any sandbox can mount a private copy of them. */
export class Layout {
  /** The folders where tools keep `state.json`, `model.patch` and the registry. */
  readonly homes: string[];
  /** The folders that are mounted for the tools to write in. */
  readonly folders: string[];
  #scratch: string | undefined;

  constructor(private readonly sources: readonly ToolSource[]) {
    const second = sources.some(({ files }) => files.some(({ content }) => content.includes(`${SECOND_HOME}/`)));
    this.homes = second ? ["/root", SECOND_HOME] : ["/root"];
    const parents = sources.map((source) => placeOf({ ...source, name: "" }).slice(0, -1));
    this.folders = [...new Set(parents), ...this.homes.slice(1)];
  }

  mounts(): Mount[] {
    this.#scratch ??= this.#write();
    const scratch = this.#scratch;
    const usesPip = this.sources.some((source) => /\bpip3?\b/.test(installScript(source)));
    return [
      ...this.folders.map((target): Mount => ({ source: join(scratch, target), target, mode: "scratch" })),
      ...(usesPip ? [{ source: packagesFolder(), target: PACKAGES, mode: "read" } as const] : []),
    ];
  }

  /** With no sandbox, `/root` is the host's own. The paths in a rollout's copy are turned to its private home. */
  relocate(shell: Shell): void {
    if (shell.path("/root") === "/root") return;
    const paths = /(?<![\w./])\/roots?(\/(tools|commands))?(?![\w-])/g;
    for (const source of this.sources) {
      for (const { path, content } of runnableFiles(source)) {
        if (content.includes(0) || !content.includes("/root")) continue;
        const text = content
          .toString("latin1")
          .replace(paths, (found) => Buffer.from(shell.path(found)).toString("latin1"));
        writeFileSync(join(shell.path(placeOf(source)), path), text, "latin1");
      }
    }
  }

  async close(): Promise<void> {
    if (this.#scratch) await removeScratch(this.#scratch);
    this.#scratch = undefined;
  }

  #write(): string {
    const scratch = makeScratch();
    for (const folder of this.folders) makeFolder(join(scratch, folder));
    for (const source of this.sources) writeFiles(join(scratch, placeOf(source)), runnableFiles(source));
    // A container's root has no capabilities, so it reads these as any other user does, whatever our umask.
    for (const name of readdirSync(scratch, { recursive: true, encoding: "utf8" })) {
      const path = join(scratch, name);
      chmodSync(path, statSync(path).mode & 0o100 ? 0o755 : 0o644);
    }
    return scratch;
  }
}
