// Programs on the host. Never for code from a model or a dataset, which runs in a sandbox.

import { resolve } from "node:path";
import type { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { execa } from "execa";
import findProgram from "which";
import { Outage } from "../core/errors.js";
import type { CommandLimits, CommandResult } from "../core/workspace.js";

/**
 * Leaves a watcher in the program's process group, which ends the group once descriptor 3 closes. The kernel closes it
 * when we die, so this holds after `kill -9` too, where no handler of ours could run.
 */
const TETHER = '({ read -r _ <&3; [ "$0" = 0 ] || sleep "$0"; kill -KILL 0; } >/dev/null 2>&1 &); exec "$@" 3<&-';
const KEPT_STDERR = 4000;

export interface ProgramOptions {
  cwd?: string;
  /** All of its variables. The default is ours. */
  env?: NodeJS.ProcessEnv;
  /** If we die, the seconds that it has to clean up after its input closes. */
  grace?: number;
}

export interface Program {
  pid?: number;
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Its exit status, or null if a signal ended it. Nothing else in its process group is left by then. */
  exited: Promise<number | null>;
  kill(): void;
  /** Asks it to end. */
  terminate(): void;
}

/** Starts a program that cannot outlive us. Its own process group keeps Ctrl-C from ending work that is paid for. */
export function startProgram(command: readonly string[], { cwd, env, grace = 0 }: ProgramOptions = {}): Program {
  const child = execa("/bin/sh", ["-c", TETHER, String(grace), ...command], {
    cwd,
    env,
    extendEnv: !env,
    detached: true,
    buffer: false,
    reject: false,
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  let ended = false;
  const send = (signal: NodeJS.Signals): void => {
    try {
      if (child.pid && !ended) process.kill(-child.pid, signal);
    } catch {
      // The group has ended by itself.
    }
  };
  const kill = (): void => send("SIGKILL");
  const exited = new Promise<number | null>((resolve, reject) => {
    child.once("exit", (exitCode) => {
      kill();
      ended = true;
      resolve(exitCode);
    });
    if (!child.pid) void child.then((failure) => reject(notStarted(command, failure)));
  });
  // A caller may talk to the program first, and look at its end later.
  exited.catch(() => {});
  return {
    pid: child.pid,
    stdin: child.stdin,
    stdout: child.stdout,
    stderr: child.stderr,
    exited,
    kill,
    terminate: () => send("SIGTERM"),
  };
}

function notStarted([program]: readonly string[], { code, cwd }: { code?: string; cwd: string }): Outage {
  const cause = code === "ENOENT" ? `the folder ${cwd} is gone` : `the system answered ${code}`;
  return new Outage(`Cannot start ${program}: ${cause}.`);
}

/** Follows a stream, and gives its last characters whenever asked. */
export function endOf(stream: Readable, characters = KEPT_STDERR): () => string {
  let end = "";
  stream.setEncoding("utf8").on("data", (text: string) => {
    end = (end + text).slice(-characters);
  });
  return () => end;
}

export interface RunLimits extends ProgramOptions, CommandLimits {
  stdin?: string | Uint8Array;
  /** Stops it, as if its time were up. */
  signal?: AbortSignal;
}

/** Runs a program to its end, or to a limit. */
export async function runProgram(command: readonly string[], options: RunLimits = {}): Promise<CommandResult> {
  const { stdin = "", timeoutMs, maxBytes = 2 ** 30, signal } = options;
  const program = startProgram(command, options);
  const stderr = endOf(program.stderr);
  const output: Buffer[] = [];
  let [size, stopped] = [0, undefined as CommandResult["stopped"]];
  const stop = (why: CommandResult["stopped"]): void => {
    stopped ??= why;
    program.kill();
  };
  const timeUp = (): void => stop("time");
  const timer = timeoutMs && setTimeout(timeUp, timeoutMs);
  signal?.addEventListener("abort", timeUp);
  if (signal?.aborted) timeUp();
  program.stdout.on("data", (chunk: Buffer) => {
    size += chunk.length;
    if (size > maxBytes) stop("output");
    else output.push(chunk);
  });
  program.stdin.end(stdin);
  const exitCode = await drained(program).finally(() => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", timeUp);
  });
  return { stdout: Buffer.concat(output), stderr: stderr(), exitCode, stopped };
}

/** The exit status, once all that the program wrote has been read. */
export async function drained({ exited, stdout, stderr }: Program): Promise<number | null> {
  const exitCode = await exited;
  await Promise.allSettled([finished(stdout), finished(stderr)]);
  return exitCode;
}

/** What one of our own commands prints. If it fails, the error's message is what it complained of. */
export async function outputOf(command: readonly string[], options?: RunLimits): Promise<string> {
  const { stdout, stderr, exitCode, stopped } = await runProgram(command, options);
  if (exitCode === 0) return stdout.toString();
  throw new Error(
    stopped ? "it took too long, and was stopped." : stderr.trim().slice(-1000) || `${command[0]} failed.`,
  );
}

export async function succeeds(command: readonly string[], options?: RunLimits): Promise<boolean> {
  return (await runProgram(command, options)).exitCode === 0;
}

/** The path of a program: on `PATH`, or from `dir` if its name has a slash. */
export function which(program: string, dir = "."): string | undefined {
  return findProgram.sync(program.includes("/") ? resolve(dir, program) : program, { nothrow: true }) ?? undefined;
}
