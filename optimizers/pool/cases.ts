// Which rollouts reflection sees, and which of them together.

import { at, groupBy, maxBy, mean, sortedBy } from "../../core/lists.js";
import { failed, type Rollout } from "../../core/rollout.js";
import type { Trial } from "./drafts.js";
import { costOf } from "./effects.js";
import { similarityAmong } from "./meaning.js";

/** How often reflection may see one row fail in one way. */
const SHOWINGS = 3;
/** The worth of a failure that is like no other, beside one that has a twin. */
const LONE = 0.5;

export class Cases {
  readonly #shown = new Map<string, number>();

  constructor(private readonly aim: "score" | "cost") {}

  /** Up to `count` groups of failures that read alike, each from one text. For cost, the dearest rollouts, passing or not. */
  pick(batch: readonly Trial[], all: readonly Trial[], count: number, size: number): Trial[][] {
    const passed = new Set(all.flatMap(({ rollout }) => (failed(rollout) ? [] : rollout.row)));
    const promise = ({ rollout }: Trial): number => {
      const shown = this.#shown.get(nameOf(rollout)) ?? 0;
      // A row that has also passed is within reach.
      if (failed(rollout) && passed.has(rollout.row)) return 2 / (1 + shown);
      if (shown >= SHOWINGS) return 0;
      return (this.aim === "cost" ? Math.log1p(costOf(rollout) ?? 1) / 20 : 1 - rollout.score) / (1 + shown);
    };
    const worthy = sortedBy(batch, promise).filter((trial) => promise(trial) > 0);
    let free = groupBy(worthy, ({ rollout }) => rollout.row).map((same) => at(same, 0));
    const similarity = similarityAmong(free.map(wordsOf));
    const groups: Trial[][] = [];
    while (groups.length < count && free.length) {
      // While there are requests to spare, each is about few rows, so that it is plain which row an edit is for.
      const room = Math.min(size, Math.ceil(free.length / (count - groups.length)));
      const offers = free.map((anchor) => {
        const likeness = (other: Trial): number => (other === anchor ? 1 : similarity(wordsOf(anchor), wordsOf(other)));
        const worth = (other: Trial): number => promise(other) * (LONE + likeness(other));
        const kin = free.filter((other) => other !== anchor && other.candidate === anchor.candidate);
        const group = [anchor, ...sortedBy(kin, worth).slice(0, room - 1)];
        return { group, worth: group.length * mean(group.map(worth)) };
      });
      const { group } = maxBy(offers, ({ worth }) => worth);
      groups.push(group);
      free = free.filter((trial) => !group.includes(trial));
    }
    for (const name of groups.flat().map(({ rollout }) => nameOf(rollout)))
      this.#shown.set(name, (this.#shown.get(name) ?? 0) + 1);
    return groups;
  }
}

function nameOf({ row, feedback }: Rollout): string {
  return `${row} ${feedback}`;
}

export function wordsOf({ rollout: { outcome, feedback, answer } }: Trial): string {
  return `${outcome} ${feedback} ${answer}`;
}
