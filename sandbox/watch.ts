// The totals of a sandbox that has no control group, which takes root. Linux shows them all under /proc.

import { readdirSync, readFileSync, statfsSync } from "node:fs";
import { freemem, totalmem } from "node:os";
import type { Resource } from "../core/workspace.js";
import { runProgram } from "../system/process.js";
import type { Caps } from "./sandbox.js";

const POLL_MS = 200;
/** With less than this free, the machine itself is in danger. */
const RESERVE_BYTES = Math.min(2 ** 30, totalmem() / 16);

/** `files twice over` and `the machine's memory` are not mended by stopping its commands. */
export type Excess = Resource | "files twice over" | "the machine's memory";

export interface Watched {
  /** Bubblewrap's own process. */
  pid: number;
  /** Its file systems that are held in memory, and its folders on this machine's disk. */
  inMemory: string[];
  onDisk?: string;
}

/** Calls `exceeded` whenever the sandbox is over a cap, until the returned function is called. */
export function watch({ pid, inMemory, onDisk }: Watched, caps: Caps, exceeded: (what: Excess) => void): () => void {
  const diskUsed = onDisk ? meterOf(onDisk, caps.files) : async () => 0;
  let [allowedFiles, isOver] = [caps.files, false];
  const look = async (): Promise<Excess | undefined> => {
    const root = `/proc/${Number.parseInt(textOf(`/proc/${pid}/task/${pid}/children`), 10)}/root`;
    const processes = readdirSync(`${root}/proc`).flatMap((name) => (/^\d+$/.test(name) ? `${root}/proc/${name}` : []));
    if (processes.length > caps.processes) return "processes";
    const total = (file: string, field: RegExp): number =>
      processes.reduce((sum, one) => sum + 1024 * Number(field.exec(textOf(`${one}/${file}`))?.[1] ?? 0), 0);
    const pages = (file: string, kind: string): number =>
      total(file, new RegExp(`^${kind}Anon:\\s+(\\d+)`, "m")) +
      total(file, new RegExp(`^${kind}Shmem:\\s+(\\d+)`, "m"));
    const resident = pages("status", "Rss");
    // The quick count has a page that forked processes share once for each of them.
    if (resident > caps.memory && pages("smaps_rollup", "Pss_") > caps.memory) return "memory";
    const held = inMemory.reduce((sum, path) => sum + usedOf(root + path), 0);
    if (freemem() < RESERVE_BYTES && resident + held > RESERVE_BYTES) return "the machine's memory";
    const files = held + (await diskUsed());
    const isGrowing = files > allowedFiles;
    // What is over the cap may stay, so that a command can remove it.
    allowedFiles = Math.max(caps.files, files + (files > caps.files ? caps.files / 100 : 0));
    return files > 2 * caps.files ? "files twice over" : isGrowing ? "files" : undefined;
  };
  const poll = async (): Promise<void> => {
    // The sandbox may be starting, or have ended.
    const excess = await look().catch(() => undefined);
    if (isOver) return;
    if (excess) exceeded(excess);
    timer.refresh();
  };
  const timer = setTimeout(poll, POLL_MS).unref();
  return () => {
    isOver = true;
    clearTimeout(timer);
  };
}

/** A folder's size. Adding up its files is slow, so that waits until its disk has lost enough to matter. */
function meterOf(folder: string, cap: number): () => Promise<number> {
  const sizeOf = async (): Promise<number> =>
    1024 * Number.parseInt((await runProgram(["du", "-sk", folder])).stdout.toString(), 10);
  let [size, disk] = [0, usedOf(folder)];
  return async () => {
    const now = usedOf(folder);
    if (size + now - disk > cap || size > cap) [size, disk] = [await sizeOf(), now];
    else disk = Math.min(disk, now);
    return size;
  };
}

function usedOf(path: string): number {
  const { blocks, bfree, bsize } = statfsSync(path);
  return (blocks - bfree) * bsize;
}

/** A process may end at any time. */
function textOf(path: string): string {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return "";
  }
}
