// An agent's program in a sandbox. It has no network, and reaches its gateway through a socket.

import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { join as commandLine } from "shlex";
import { Outage } from "../../core/errors.js";
import { parseOrNothing } from "../../core/json.js";
import type { Episode, TaskContext } from "../../core/task.js";
import type { Stage } from "../../core/topology.js";
import type { Mount, Shell, Workspace } from "../../core/workspace.js";
import { chooseSandbox } from "../../sandbox/choose.js";
import { distinctMounts, mountNode } from "../../sandbox/installed.js";
import { startShell } from "../../sandbox/shell.js";
import { assetPath } from "../../system/assets.js";
import { makeScratch, removeScratch } from "../../system/scratch.js";
import { openBridge } from "./bridge.js";
import type { Launching } from "./launcher.js";
import { Ended } from "./program.js";

const GATEWAY = "/.promptgrid/gateway";
const LAUNCHER = "/.promptgrid/launcher.cjs";
/** Programs that are mounted here come last on the agent's PATH. */
export const HELPERS = "/.promptgrid/bin";
const EMPTY_WORKSPACE = "/work";
const LIMITS = { timeoutMs: 2 ** 31 - 1, maxBytes: 2 ** 24 };

export type SandboxChoice = Pick<TaskContext, "sandbox" | "untrusted">;

export interface Launcher {
  /** What a sandbox needs in order to start a program that reaches the gateway. */
  mounts: Mount[];
  /** An empty folder of this machine. */
  empty: string;
  /** Where the gateway must listen, and what stands for its address in a launch. */
  socket: string;
  origin: string;
  run(shell: Shell, launch: Omit<Launching, "socket" | "origin">, stop: AbortSignal): Promise<Ended>;
}

export interface Inside extends Launcher {
  episode: Episode;
  /** The task's own, or an empty one. */
  workspace: Workspace;
}

export async function withLauncher<T>(work: (launcher: Launcher) => Promise<T>): Promise<T> {
  // A socket's path has room for about a hundred bytes, which a user's TMPDIR may use up.
  const scratch = makeScratch(tmpdir().length > 52 ? "/tmp" : undefined);
  const [sockets, empty] = [join(scratch, "gateway"), join(scratch, "empty")];
  for (const folder of [sockets, empty]) mkdirSync(folder, { mode: 0o755 });
  const mounts: Mount[] = [
    ...mountNode().mounts,
    { source: assetPath("dist/launcher.cjs"), target: LAUNCHER, mode: "read" },
    { source: sockets, target: GATEWAY, mode: "read" },
  ];
  const origin = `http://${randomUUID()}`;
  const socket = join(sockets, "s");
  const run: Launcher["run"] = async (shell, launch, stop) => {
    const bridge =
      shell.beside && (await openBridge([...shell.beside, ...mountNode().command, LAUNCHER, "bridge"], socket));
    const given = { ...launch, origin, socket: bridge?.port ?? shell.path(`${GATEWAY}/s`) };
    return runIn(shell, given, stop).finally(bridge?.close);
  };
  return work({ mounts, empty, socket, origin, run }).finally(() => removeScratch(scratch));
}

/** Opens the row with a program's `mounts` in its sandbox. */
export function withInside<T>(
  stage: Stage,
  { mounts: own, ...choice }: SandboxChoice & { mounts: Mount[] },
  work: (inside: Inside) => Promise<T>,
): Promise<T> {
  return withLauncher(async (launcher) => {
    const mounts = distinctMounts([...launcher.mounts, ...own]);
    const episode = await stage.open({ relayed: true, mounts });
    if (episode.workspace) return work({ ...launcher, episode, workspace: episode.workspace });
    const all: Mount[] = [...mounts, { source: launcher.empty, target: EMPTY_WORKSPACE, mode: "scratch" }];
    const shell = await startShell(await chooseSandbox(choice), { cwd: EMPTY_WORKSPACE, mounts: all });
    return work({ ...launcher, episode, workspace: { root: EMPTY_WORKSPACE, shell } }).finally(shell.close);
  });
}

async function runIn(shell: Shell, launch: Launching, signal: AbortSignal): Promise<Ended> {
  const given = { ...launch, command: launch.command.map(shell.path) };
  const { stdout, stderr, stopped, exceeded } = await shell.exec(
    `PATH=$PATH:${HELPERS} ${commandLine([...mountNode().command, LAUNCHER].map(shell.path))}`,
    {
      ...LIMITS,
      stdin: JSON.stringify(given),
      signal,
    },
  );
  if (exceeded) return { stdout: "", stderr: "", exitCode: null, exceeded };
  if (stopped) return { stdout: "", stderr: "", exitCode: null };
  const ended = Ended.safeParse(parseOrNothing(stdout.toString())).data;
  if (ended) return ended;
  throw new Outage(`This machine's Node, which starts the agent, failed in the sandbox. ${stderr.trim().slice(-1000)}`);
}
