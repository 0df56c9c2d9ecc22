import { resolve } from "node:path";
import pRetry from "p-retry";
import { InputError, Paused, pausedIfFull } from "../core/errors.js";
import type { Claim } from "../system/lock.js";
import { isClaimed, tryLock } from "../system/lock.js";

const TRIES = 4;

export class FolderBusy extends InputError {}

const folderLocks = new Map<string, Claim>();

/** Runs `work` as the only process that writes to `dir`. A full disk pauses it. */
export async function withFolderLock<T>(dir: string, work: () => Promise<T>): Promise<T> {
  let lock: Claim | undefined;
  try {
    lock = await lockFolder(dir);
    folderLocks.set(resolve(dir), lock);
    return await work();
  } catch (error) {
    throw pausedIfFull(error);
  } finally {
    if (lock) folderLocks.delete(resolve(dir));
    lock?.release();
  }
}

/** A process that was suspended for over a minute may have been replaced. It must then write no more. */
export function requireLock(dir: string): void {
  if (folderLocks.get(resolve(dir))?.held() === false) {
    throw new Paused(`This process lost its lock on ${dir}. Another may have taken the job over.`);
  }
}

/** Whether a live process is writing to `dir`. It changes nothing. */
export function isLocked(dir: string): boolean {
  return isClaimed(dir, "lock");
}

/** Two that started together may both have withdrawn, so each tries a few times. */
function lockFolder(dir: string): Promise<Claim> {
  const busy = new FolderBusy(
    `Another process is writing to ${dir}. If it was killed on another machine, wait a minute.`,
  );
  const options = { retries: TRIES - 1, minTimeout: 20, factor: 1, randomize: true };
  return pRetry(() => tryLock(dir, "lock") ?? Promise.reject(busy), {
    ...options,
    shouldRetry: ({ error }) => error === busy,
  });
}
