// Lock libraries wait for a dead holder's lock to expire. A claim names its process, so a killed job continues at once.

import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hash } from "../core/hash.js";
import { makeFolder } from "./folder.js";
import { isRunning, MACHINE } from "./machine.js";

const STALE_MS = 60_000;
const TOUCH_MS = 5000;
const POLL_MS = 200;

export interface Claim {
  path: string;
  held(): boolean;
  release(): void;
}

/** Says that this process is using `name`, until it releases the claim or dies. Any number may claim one name. */
export function claim(dir: string, name: string): Claim {
  makeFolder(dir);
  const path = join(dir, `.${name}.${MACHINE}.${process.pid}.${randomUUID()}`);
  writeFileSync(path, "");
  const timer = setInterval(() => touch(path), TOUCH_MS).unref();
  return {
    path,
    held: () => existsSync(path),
    release() {
      clearInterval(timer);
      rmSync(path, { force: true });
    },
  };
}

/** Whether a live process has claimed `name`. It changes nothing. */
export function isClaimed(dir: string, name: string): boolean {
  return claimsOn(dir, name).some((path) => isAlive(path, Date.now()));
}

/**
 * Each contender leaves a claim, and then looks for others. Of two that race, at least one sees the other and
 * withdraws. No claim's path is used twice, so clearing a dead one cannot remove a live one.
 */
export function tryLock(dir: string, name: string): Claim | undefined {
  const own = claim(dir, name);
  // Times come from the file system, because the clocks of machines that share it may differ.
  const now = statSync(own.path).mtimeMs;
  if (claimsOn(dir, name).every((path) => path === own.path || clearIfDead(path, now))) return own;
  own.release();
  return undefined;
}

/** Runs `work` when no other process is working on `path`, however long that takes. */
export async function withLock<T>(path: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  for (;;) {
    const lock = tryLock(dirname(path), `lock-${hash(basename(path))}`);
    if (lock) return work().finally(lock.release);
    await sleep(POLL_MS * (0.5 + Math.random()), undefined, { signal });
  }
}

function claimsOn(dir: string, name: string): string[] {
  const files = existsSync(dir) ? readdirSync(dir) : [];
  return files.filter((file) => file.startsWith(`.${name}.`)).map((file) => join(dir, file));
}

function clearIfDead(path: string, now: number): boolean {
  if (isAlive(path, now)) return false;
  rmSync(path, { force: true });
  return true;
}

function isAlive(path: string, now: number): boolean {
  const touched = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const [machine, pid] = path.split(".").slice(-3);
  return now - touched <= STALE_MS && (machine !== MACHINE || isRunning(Number(pid)));
}

function touch(path: string): void {
  try {
    truncateSync(path);
  } catch {
    // A claim that is gone is noticed before the next write.
  }
}
