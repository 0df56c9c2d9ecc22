// The commits that gave no row, gathered by cause.

import { CheckFailed } from "../../core/errors.js";
import { groupBy, sortedBy } from "../../core/lists.js";
import type { MineFolder } from "./folder.js";
import type { Scan } from "./history.js";
import type { Miner } from "./miner.js";
import { type Dropped, NEXT_STEPS } from "./reasons.js";

export interface LeftOut {
  reason: string;
  commits: number;
  /** What a program said of one of them. */
  detail?: string;
  next?: string;
}

/** The commonest cause first. */
export function causesIn({ tried, taskFile }: MineFolder, { unbuilt }: Miner, { changes }: Scan): LeftOut[] {
  const all = changes.flatMap(({ commit }): Dropped[] => {
    const [failure, { dropped, detail } = { dropped: undefined, detail: undefined }] = [
      unbuilt.get(commit),
      tried.get(commit),
    ];
    if (!failure) return dropped ? [{ dropped, detail, next: NEXT_STEPS[dropped] }] : [];
    const { reason, next } = failure.why;
    return [{ dropped: reason, next, detail: failure.message.replace(`\n${next}`, "") }];
  });
  return sortedBy(
    groupBy(all, ({ dropped }) => dropped),
    ({ length }) => length,
  ).flatMap((same) =>
    same.slice(0, 1).map(({ dropped, detail, next }) => ({
      reason: dropped,
      commits: same.length,
      detail,
      next: next?.replace("the task file", () => taskFile),
    })),
  );
}

export function describeCauses(causes: readonly LeftOut[], tried: number): string[] {
  return causes.flatMap(({ reason, commits, detail, next }) => [
    `  ${commits} of ${tried} left out: ${reason}.`,
    ...(next ? [...(detail?.split("\n").map((line) => `    | ${line}`) ?? []), `    ${next}`] : []),
  ]);
}

export function whyNoRows(causes: readonly LeftOut[], tried: number): CheckFailed {
  const further = causes.some(({ next }) => next) ? [] : ["Try a higher --limit."];
  return new CheckFailed(["No commit gave a row.", ...describeCauses(causes, tried), ...further].join("\n"));
}
