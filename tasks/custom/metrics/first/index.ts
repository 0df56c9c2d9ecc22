// Version 1 of the metrics. A job that began under it ends under it, so nothing in this folder may change.

import type { PlacedRow } from "../../rows.js";
import type { TaskSettings } from "../../settings.js";
import { json } from "../json.js";
import { judge } from "../judge.js";
import type { Metric } from "../metric.js";
import { answerLine } from "./answer.js";
import { number } from "./number.js";
import { choice, contains, exact, f1 } from "./text.js";

export { answerLine };

function lastVerdict(reply: string): string | undefined {
  return [...reply.matchAll(/verdict[*_`\s]{0,6}:[*_`\s]{0,6}(correct|incorrect)\b/gi)].at(-1)?.[1]?.toLowerCase();
}

/** Nothing for a metric that has not changed. */
export function firstMetric(settings: TaskSettings, rows: PlacedRow[]): Metric | undefined {
  const { metric, case_sensitive: cased = false } = settings;
  if (metric === "exact") return exact(cased);
  if (metric === "contains") return contains(cased);
  if (metric === "f1") return f1();
  if (metric === "number") return number({ tolerance: 0 }, rows);
  if (metric === "choice") return choice(undefined, rows, cased);
  if (metric === "json") return json(rows, answerLine);
  if (typeof metric === "string") return undefined;
  if ("number" in metric) return number(metric.number, rows);
  if ("choice" in metric) return choice(metric.choice, rows, cased);
  return "judge" in metric ? judge(metric.judge, lastVerdict) : undefined;
}
