import type { Entry } from "../../../core/rollout.js";
import { isWork } from "../../shared/traces.js";

/**
 * Cuts the work in a transcript into segments: a manager's message and all that follows until its next,
 * or, without a manager, one speaker's turn with its tool replies.
 */
export function segmentsOf(entries: readonly Entry[], manager: string | undefined): Entry[][] {
  const segments: Entry[][] = [];
  for (const entry of entries.filter(isWork)) {
    const open = segments.at(-1);
    const last = open?.at(-1);
    const newTurn = manager ? entry.agent_role === manager : last?.role !== "tool" || last.speaker !== entry.speaker;
    if (!open || (entry.role === "assistant" && newTurn)) segments.push([entry]);
    else open.push(entry);
  }
  return segments;
}
