import type { ClassResult } from "../core/classes.js";
import { sortedBy, unique } from "../core/lists.js";
import { percent } from "../core/numbers.js";
import type { Story } from "./story.js";

/** With more labels the matrix is too wide, and is given as a list of its cells. */
const WIDEST_MATRIX = 8;
const NO_LABEL = "(no label)";

export interface ClassTable {
  title: string;
  columns: string[];
  rows: string[][];
}

/** Recall by class and the confusion matrix, on the test rows, before and after. */
export function classTables({ classes }: Pick<Story, "classes">): ClassTable[] {
  if (!classes) return [];
  const { baseline, deployed } = classes;
  const find = (side: ClassResult[], label: string): ClassResult | undefined => side.find((one) => one.label === label);
  const counts = (label: string, given: string): number[] =>
    [baseline, deployed].map((side) => {
      const own = find(side, label);
      return (given === NO_LABEL ? own?.unread : own?.given.find(([one]) => one === given)?.[1]) ?? 0;
    });
  const labels = unique([...baseline, ...deployed].map(({ label }) => label));
  const said = [...baseline, ...deployed].flatMap(({ given, unread }) => [
    ...given.map(([one]) => one),
    ...(unread ? [NO_LABEL] : []),
  ]);
  const answers = unique([...labels, ...said]);
  const recall = {
    title: "Recall by class",
    columns: ["class", "rows", "baseline", "deployed"],
    rows: labels.map((label) => [
      label,
      String((find(baseline, label) ?? find(deployed, label))?.rows),
      ...[baseline, deployed].map((side) => percent(find(side, label)?.recall ?? 0)),
    ]),
  };
  const title = "Confusion matrix, baseline → deployed";
  if (answers.length <= WIDEST_MATRIX) {
    const rows = labels.map((label) => [label, ...answers.map((given) => counts(label, given).join(" → "))]);
    return [recall, { title, columns: ["expected ↓ given →", ...answers], rows }];
  }
  const cells = labels.flatMap((label) =>
    answers.filter((given) => given !== label).map((given) => ({ label, given, both: counts(label, given) })),
  );
  const rows = sortedBy(
    cells.filter(({ both }) => both.some(Boolean)),
    ({ both }) => Math.max(...both),
  );
  return [
    recall,
    {
      title,
      columns: ["expected", "given", "rows"],
      rows: rows.map(({ label, given, both }) => [label, given, both.join(" → ")]),
    },
  ];
}
