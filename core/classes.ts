// How each class of a task with labels fared. A mean score hides a rare class that is never found.

import { z } from "zod";
import { mean, sortedBy, unique } from "./lists.js";
import { percent } from "./numbers.js";
import type { Details, Rollout } from "./rollout.js";

/** `details.labels`: the row's labels, and those that its answer gave. */
const Labelled = z.object({ expected: z.array(z.string()), given: z.array(z.string()) });

/** Fewer rows than this say nothing of a class. */
const FEWEST_ROWS = 3;

export interface ClassResult {
  label: string;
  rows: number;
  recall: number;
  /** A row of the confusion matrix: how often each label was given for this class. */
  given: [label: string, count: number][];
  /** Answers that gave no label. */
  unread: number;
}

/** The commonest class first. There are none for a task without labels. */
export function classesOf(details: readonly Details[]): ClassResult[] {
  const rows = details.flatMap(({ labels }) => (labels && Labelled.safeParse(labels).data) || []);
  const results = unique(rows.flatMap(({ expected }) => expected))
    .sort()
    .map((label): ClassResult => {
      const own = rows.filter(({ expected }) => expected.includes(label));
      // In a set, a row's other right labels are no confusion.
      const said = own.flatMap(({ expected, given }) =>
        given.filter((one) => one === label || !expected.includes(one)),
      );
      const count = (one: string): number => said.filter((other) => other === one).length;
      return {
        label,
        rows: own.length,
        recall: count(label) / own.length,
        given: sortedBy(unique(said).sort(), count).map((one) => [one, count(one)]),
        unread: own.filter(({ given }) => !given.length).length,
      };
    });
  return sortedBy(results, ({ rows: count }) => count);
}

export function balancedAccuracy(classes: readonly ClassResult[]): number {
  return mean(classes.map(({ recall }) => recall));
}

type Scored = Pick<Rollout, "score" | "details">;

/** What a score hides about these rollouts, and about their change from `before`. `who` made them. */
export function classWarnings(rollouts: readonly Scored[], who: string, before: readonly Scored[] = []): string[] {
  const [old = [], now = []] = [before, rollouts].map((some) => classesOf(some.map(({ details }) => details)));
  if (now.length < 2 || rollouts.length < 2 * FEWEST_ROWS) return [];
  const [only, other] = unique(now.flatMap(({ given }) => given.map(([label]) => label)));
  const hasRisen = mean(rollouts.map(({ score }) => score)) > mean(before.map(({ score }) => score));
  const falls = old.flatMap(({ label, rows, recall }) => {
    const left = now.find((one) => one.label === label)?.recall ?? recall;
    const isLost = recall >= 0.5 && left <= recall / 2 && (rows >= FEWEST_ROWS || !other);
    return isLost ? `"${label}" from ${percent(recall)} to ${percent(left)} (${rows} rows)` : [];
  });
  return [
    only !== undefined && !other && `${who} gives no label but "${only}", so it is no better than the commonest label.`,
    falls.length > 0 && `Recall fell: ${falls.slice(0, 5).join(", ")}${falls.length > 5 ? ", and more" : ""}.`,
    old.length > 0 &&
      hasRisen &&
      balancedAccuracy(now) < balancedAccuracy(old) &&
      `The score rose, but balanced accuracy fell from ${percent(balancedAccuracy(old))} to ${percent(balancedAccuracy(now))}. To search for that, set balanced: true in the task.`,
  ].filter((text) => text !== false);
}
