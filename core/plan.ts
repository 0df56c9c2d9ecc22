import type { Phase } from "./rollout.js";

export type PhaseCounts = Record<Phase, number>;

/** The least that is to be expected, the likeliest, and the most. */
export type Span = Record<"low" | "typical" | "high", number>;

/** What the work that is left will use, with reflection and judging. */
export interface Bill {
  tokens: Span;
  /** Null where a model has no price. */
  cost: Span | null;
  seconds: Span;
  /** Whether it rests on earlier work with this task and model, or only on the texts' sizes and figures for such agents. */
  basis: "earlier work" | "sizes";
}

/** What a dry run reports. */
export interface Plan {
  /** The most rollouts that are still to run. */
  rollouts: PhaseCounts;
  finished_rollouts: number;
  /** About how many proposals the whole budget buys, if the method says. */
  proposals: number | null;
  test_rows: number;
  /** The smallest gain that the test rows could tell from chance. Null when they could show none. */
  smallest_gain_pp: number | null;
  /** The gain that they detect four times in five, at the noise of real agents. */
  likely_gain_pp?: number | null;
  /** For `rollouts`, at the rates of earlier ones. Null when there are none; a null part is unknown. */
  estimate: {
    earlier_rollouts: number;
    tokens: number | null;
    cost: number | null;
    /** If every slot stays busy. */
    seconds: number;
    /** False when a search is to come, and no earlier search by this method shows what its reflection uses. */
    complete: boolean;
  } | null;
  bill: Bill;
  simulated: boolean;
}
