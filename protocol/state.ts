import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isDiskFull, Outage, Paused } from "../core/errors.js";
import type { StateFile } from "../core/job.js";
import { sum } from "../core/lists.js";
import { RequestFailed } from "../models/failures.js";
import { linesOf } from "../system/line-file.js";
import type { WorkFolder } from "../system/work-folder.js";
import { CapReached } from "./spending-caps.js";
import type { Work } from "./work.js";
import { journalsIn } from "./work-kinds.js";

/** Keeps `state.json` while `body` runs, so that a reader can tell how the work stands. */
export async function withState<T>(work: Work, body: () => Promise<T>): Promise<T> {
  const { folder, execution } = work;
  const { maxCost: max_cost, maxTokens: max_tokens } = execution.caps.limits;
  const state: StateFile = {
    schema: "promptgrid/state@1",
    started_at: new Date().toISOString(),
    rollouts_before: sum(journalsIn(folder.dir).map(countRollouts)),
    max_cost,
    max_tokens,
  };
  folder.write("state", state);
  try {
    const ended = await body();
    if (work.isFinished) rmSync(join(folder.dir, "state.json"), { force: true });
    else folder.write("state", { ...state, stopped: "phase" });
    return ended;
  } catch (error) {
    try {
      folder.write("state", { ...state, stopped: reasonFor(error, execution.signal) });
    } catch {
      // On a full disk this fails too, and the first fault is the one to tell.
    }
    throw error;
  }
}

function countRollouts({ journalPath }: WorkFolder): number {
  let count = 0;
  if (existsSync(journalPath))
    for (const line of linesOf(journalPath)) if (line.startsWith('{"type":"rollout"')) count++;
  return count;
}

/** Only the kind is stored. The words may name a host, or quote a row. */
function reasonFor(error: unknown, signal: AbortSignal | undefined): StateFile["stopped"] {
  const cause = (error as Error | undefined)?.cause ?? error;
  if (error instanceof CapReached) return "cap";
  if (isDiskFull(cause)) return "disk";
  if (cause instanceof RequestFailed)
    return [401, 402, 403].includes(cause.failure.status ?? 0) ? "unauthorized" : "server";
  if (error instanceof Outage) return "outage";
  if (error instanceof Paused) return signal?.aborted ? "request" : "outage";
  return "error";
}
