import type { StateFile } from "../core/job.js";
import type { JournalEntry } from "../core/journal.js";
import type { Phase } from "../core/rollout.js";
import type { Spent } from "../core/spent.js";
import { spentOn } from "../core/spent.js";
import { isClaimed } from "../system/lock.js";
import type { JobRecord } from "./record.js";

/** Where unfinished work stands. */
export interface Standing {
  /** `killed`: its command ended without a word. `paused`: it does not say. */
  state: "running" | "killed" | "paused" | NonNullable<StateFile["stopped"]>;
  phase: Phase;
  /** Rollouts of this phase. Work that may stop at any look has no total. */
  done: number;
  total: number | null;
  paid: Spent;
  /** The caps of its command, which cover all of that command's jobs. */
  max_cost: number | null;
  max_tokens: number | null;
  /** At the pace so far, if every remaining rollout runs. */
  seconds_left: number | null;
}

export function standingOf(record: JobRecord): Standing | null {
  const { job, file, optimization, selection, seed } = record;
  if (job.result || !file) return null;
  const rollouts = record.all("rollout");
  const excluded = new Set(record.all("exclusion").map(({ row }) => row));
  const both = (rows: string[], rival: string | undefined): number =>
    rows.filter((row) => !excluded.has(row)).length * (rival === seed?.id ? 1 : 2) * (file.settings.repeats ?? 1);
  const totals = {
    optimize: optimization?.budget.charged ?? file.settings.budget,
    validate: both(file.splits.validation, optimization?.incumbent.id),
    test: both(file.splits.test, (selection?.deployed ?? optimization?.incumbent)?.id),
  };
  const phase = selection ? "test" : optimization ? "validate" : "optimize";
  const done = rollouts.filter((rollout) => rollout.phase === phase).length;
  const left = totals[phase] - done + (selection ? 0 : totals.test) + (optimization ? 0 : totals.validate);
  const state = record.read((folder) => folder.read("state"));
  return standingIn(job.dir, state, record.entries, { phase, done, total: totals[phase], left: Math.max(0, left) });
}

export function standingIn(
  dir: string,
  state: StateFile | undefined,
  entries: readonly JournalEntry[],
  { left, ...progress }: Pick<Standing, "phase" | "done" | "total"> & { left: number | null },
): Standing {
  const isRunning = isClaimed(dir, "lock") && !state?.stopped;
  // A rollout that came from a cache took no time, and says nothing of the pace.
  const paidFor = new Set(entries.flatMap((entry) => (entry.type === "spend" ? entry.call : [])));
  const rollouts = entries.filter((entry) => entry.type === "rollout");
  const ran = rollouts.slice(state?.rollouts_before).filter(({ key }) => paidFor.has(key)).length;
  const pace = state && isRunning && ran ? (Date.now() - Date.parse(state.started_at)) / 1000 / ran : null;
  return {
    state: isRunning ? "running" : (state?.stopped ?? (state ? "killed" : "paused")),
    ...progress,
    paid: paidIn(entries),
    max_cost: state?.max_cost ?? null,
    max_tokens: state?.max_tokens ?? null,
    seconds_left: pace === null || left === null ? null : Math.ceil(pace * left),
  };
}

export function paidIn(entries: readonly JournalEntry[]): Spent {
  return spentOn(entries.flatMap((entry) => (entry.type === "spend" ? entry.usage : [])));
}
