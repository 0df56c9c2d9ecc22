import { join } from "node:path";
import { WorkFolder } from "../../system/work-folder.js";
import type { Body } from "./model.js";

const bin = process.env.CODING_AGENTS_BIN;
/** CI installs the programs, so there nothing is skipped. */
export const lacksAgents = !process.env.CI && !bin;
export const AGENTS_ENV = { PATH: `${bin}:${process.env.PATH}` };

/** A folder's rollouts, each with its attempt. */
export function rolloutsIn(...path: string[]): Body[] {
  const folder = new WorkFolder(join(...path));
  return [...folder.entries()].flatMap((entry) =>
    entry.type === "rollout" ? { ...entry, attempt: folder.readAttempt(entry.key) } : [],
  );
}
