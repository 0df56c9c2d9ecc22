// What earlier work used, as its journals show. Plans and bills go by it.

import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { addUsage, NO_USAGE, type Usage } from "../core/chat.js";
import { fileName } from "../core/file-name.js";
import type { Cell } from "../core/job.js";
import type { Spend } from "../core/journal.js";
import { sum } from "../core/lists.js";
import type { PhaseCounts } from "../core/plan.js";
import { Phase } from "../core/rollout.js";
import { WorkFolder } from "../system/work-folder.js";

/** Estimates stop reading further folders once they rest on this many rollouts. */
const ENOUGH_ROLLOUTS = 200;

/** What a folder's journal shows. */
export interface History {
  finished: PhaseCounts;
  seconds: number;
  usage: Partial<Record<Spend["purpose"], Usage>>;
}

/** Work on the same dataset, topology and model: `dir` first, then the same method's jobs, then any others. */
export function relatives(
  root: string,
  { method, dataset, topology, model }: Omit<Cell, "seed" | "method"> & { method?: string },
  dir: string,
  own: History,
): { earlier: History[]; sameMethod: History[] } {
  const foldersOf = (name: string): string[] => {
    const parent = join(root, name, ...[dataset, topology, model].map(fileName));
    return [parent, ...subfolders(parent).map((seed) => join(parent, seed))].filter(
      (folder) => resolve(folder) !== resolve(dir),
    );
  };
  const earlier = [own];
  const read = (folders: string[]): void => {
    for (const folder of folders) {
      if (sum(earlier.map(({ finished }) => total(finished))) < ENOUGH_ROLLOUTS) earlier.push(historyOf(folder));
    }
  };
  const home = method && fileName(method);
  if (home) read(foldersOf(home));
  const sameMethod = [...earlier];
  read(subfolders(root).flatMap((name) => (name === home ? [] : foldersOf(name))));
  return { earlier, sameMethod };
}

export function subfolders(dir: string): string[] {
  const entries = existsSync(dir) ? readdirSync(dir, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isDirectory() && !entry.name.startsWith(".")).map(({ name }) => name);
}

/** A grid's plan consults the same few journals for each of its jobs. */
const histories = new Map<string, { stamp: string; history: History }>();

export function historyOf(dir: string): History {
  const folder = new WorkFolder(resolve(dir));
  const file = statSync(folder.journalPath, { throwIfNoEntry: false });
  const stamp = `${file?.size} ${file?.mtimeMs}`;
  const known = histories.get(folder.dir);
  const history = known?.stamp === stamp ? known.history : readHistory(folder);
  histories.set(folder.dir, { stamp, history });
  return history;
}

function readHistory(folder: WorkFolder): History {
  const history: History = { finished: byPhase(() => 0), seconds: 0, usage: {} };
  const add = (purpose: Spend["purpose"], usage: Usage): void => {
    history.usage[purpose] = addUsage(history.usage[purpose] ?? NO_USAGE, usage);
  };
  for (const entry of folder.entries()) {
    if (entry.type === "spend" && entry.purpose !== "agent") add(entry.purpose, entry.usage);
    if (entry.type !== "rollout") continue;
    history.finished[entry.phase]++;
    history.seconds += entry.seconds;
    add("agent", entry.usage);
  }
  return history;
}

export function total(counts: PhaseCounts): number {
  return sum(Object.values(counts));
}

export function byPhase(count: (phase: Phase) => number): PhaseCounts {
  return Object.fromEntries(Phase.options.map((phase) => [phase, count(phase)])) as PhaseCounts;
}
