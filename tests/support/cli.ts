import { type ChildProcess, spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import pLimit from "p-limit";
import { vi } from "vitest";
import { cleanups } from "./cleanup.js";

export const ROOT = resolve(import.meta.dirname, "../..");
export const BIN = join(ROOT, "dist/promptgrid.js");
/** Reference data that may lie beside the checkout. Tests that need it skip without it. */
export const SHARED = resolve(ROOT, "../shared/data");
export const hasShared = existsSync(SHARED);

/** A temporary folder holding these files. */
export function folderWith(files: Record<string, string | Uint8Array> = {}): string {
  const folder = mkdtempSync(join(tmpdir(), "pg-test-"));
  cleanups.push(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export interface Exit {
  code: number | null;
  stdout: string;
  stderr: string;
}

const nativeImport = createRequire(import.meta.url)("./import.cjs");
const inTurn = pLimit(1);
let commands = 0;

/** Runs the built command in this process, which saves its start. Commands take turns, as they share its folder. */
export function promptgrid(cwd: string, args: string | string[], env?: NodeJS.ProcessEnv): Promise<Exit> {
  if (env) return spawned(cwd, args, env);
  return inTurn(async () => {
    const said = { stdout: "", stderr: "" };
    const writer =
      (stream: keyof typeof said) =>
      (text: unknown, ...rest) => {
        said[stream] += text;
        rest.find((one) => typeof one === "function")?.();
        return true;
      };
    const [argv, home, listeners] = [process.argv, process.cwd(), process.listeners("warning")];
    const spies = [
      vi.spyOn(process.stdout, "write").mockImplementation(writer("stdout")),
      vi.spyOn(process.stderr, "write").mockImplementation(writer("stderr")),
      vi.spyOn(console, "log").mockImplementation((text) => writer("stdout")(`${text}\n`)),
      vi.spyOn(console, "error").mockImplementation((text) => writer("stderr")(`${text}\n`)),
    ];
    process.argv = [process.execPath, BIN, ...(typeof args === "string" ? args.split(" ") : args)];
    process.chdir(cwd);
    try {
      await nativeImport(`${pathToFileURL(BIN)}?${commands++}`);
      return { code: Number(process.exitCode ?? 0), ...said };
    } finally {
      for (const spy of spies) spy.mockRestore();
      for (const stream of [process.stdout, process.stderr]) stream.off("error", stream.listeners("error").at(-1));
      process.removeAllListeners("warning");
      for (const listener of listeners) process.on("warning", listener);
      [process.argv, process.exitCode] = [argv, undefined];
      process.chdir(home);
    }
  });
}

/** Runs it as a process of its own, for tests that signal it, or run several at once. */
export function spawned(cwd: string, args: string | string[], env: NodeJS.ProcessEnv = {}) {
  const words = typeof args === "string" ? args.split(" ") : args;
  const child: ChildProcess = spawn(process.execPath, [BIN, ...words], { cwd, env: { ...process.env, ...env } });
  const exit = new Promise<Exit>((done) => {
    let [stdout, stderr] = ["", ""];
    child.stdout?.setEncoding("utf8").on("data", (text) => {
      stdout += text;
    });
    child.stderr?.setEncoding("utf8").on("data", (text) => {
      stderr += text;
    });
    child.on("close", (code) => done({ code, stdout, stderr }));
  });
  return Object.assign(exit, { child });
}

export function readJson(...path: string[]) {
  return JSON.parse(readFileSync(join(...path), "utf8"));
}

export function readLines(...path: string[]) {
  const lines = readFileSync(join(...path), "utf8").split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}
