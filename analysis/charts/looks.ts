import { interval } from "../words.js";
import type { ComparisonStory } from "../works.js";
import type { Chart } from "./chart.js";

export function looksChart({ looks, title, label, found }: ComparisonStory): Chart {
  const values = looks.map(({ groups, delta_pp: delta, ci95_pp }, index) => ({
    look: `${groups}${looks.slice(0, index).some((earlier) => earlier.groups === groups) ? ` (look ${index + 1})` : ""}`,
    ...{ delta, low: ci95_pp[0], high: ci95_pp[1], interval: interval(ci95_pp) },
  }));
  const unit = found?.groups && found.groups < found.rows ? "Groups" : "Rows";
  const x = {
    field: "look",
    type: "ordinal",
    sort: null,
    title: `${unit} so far`,
    axis: { labelAngle: 0, labelOverlap: true },
  };
  const y = { type: "quantitative", title: "B minus A, in points" };
  return {
    kind: "looks",
    title: "The interval at each look",
    caption: "The 95% intervals hold at all looks at once. One that is clear of zero gives a verdict.",
    subject: title,
    label,
    draw: ({ theme }) => ({
      height: 260,
      layer: [
        {
          data: { values: [{ zero: 0 }] },
          mark: { type: "rule", color: theme.muted, aria: false },
          encoding: { y: { ...y, field: "zero" } },
        },
        {
          data: { values },
          mark: { type: "rule", color: theme.better, strokeWidth: 3 },
          encoding: { x, y: { ...y, field: "low" }, y2: { field: "high" } },
        },
        {
          data: { values },
          mark: { type: "point", filled: true, color: theme.ink, size: 55, opacity: 1 },
          encoding: { x, y: { ...y, field: "delta" }, tooltip: [{ field: "interval" }] },
        },
      ],
    }),
  };
}
