import type { StateFile } from "../core/job.js";
import type { Phase } from "../core/rollout.js";
import { isClaimed } from "../system/lock.js";
import { type Spent, spentOn } from "./figures.js";
import type { JobRecord } from "./record.js";

/** Where an unfinished job stands. */
export interface Standing {
  /** `killed`: its command ended without a word. `paused`: it does not say. */
  state: "running" | "killed" | "paused" | NonNullable<StateFile["stopped"]>;
  phase: Phase;
  /** Rollouts of this phase. */
  done: number;
  total: number;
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
  const state = record.read((folder) => folder.read("state"));
  const rollouts = record.all("rollout");
  const excluded = new Set(record.all("exclusion").map(({ row }) => row));
  const both = (rows: string[], rival: string | undefined): number =>
    rows.filter((row) => !excluded.has(row)).length * (rival === seed?.id ? 1 : 2);
  const totals = {
    optimize: optimization?.budget.charged ?? file.settings.budget,
    validate: both(file.splits.validation, optimization?.incumbent.id),
    test: both(file.splits.test, (selection?.deployed ?? optimization?.incumbent)?.id),
  };
  const phase = selection ? "test" : optimization ? "validate" : "optimize";
  const isRunning = isClaimed(job.dir, "lock") && !state?.stopped;
  const since = state && isRunning ? rollouts.length - state.rollouts_before : 0;
  const left = Math.max(0, totals.optimize + totals.validate + totals.test - rollouts.length);
  return {
    state: isRunning ? "running" : (state?.stopped ?? (state ? "killed" : "paused")),
    phase,
    done: rollouts.filter((rollout) => rollout.phase === phase).length,
    total: totals[phase],
    paid: spentOn(record.all("spend").map(({ usage }) => usage)),
    max_cost: state?.max_cost ?? null,
    max_tokens: state?.max_tokens ?? null,
    seconds_left:
      state && since > 0 ? Math.ceil(((Date.now() - Date.parse(state.started_at)) / 1000 / since) * left) : null,
  };
}
