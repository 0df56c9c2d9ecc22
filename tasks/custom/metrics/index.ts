import { InputError } from "../../../core/errors.js";
import type { TaskContext } from "../../../core/task.js";
import { LETTERS } from "../options.js";
import { finalAnswer } from "../reading/final-answer.js";
import type { PlacedRow, RowNeeds } from "../rows.js";
import type { TaskSettings } from "../settings.js";
import { json } from "./json.js";
import { judge } from "./judge.js";
import { choice, set } from "./labels.js";
import type { Metric } from "./metric.js";
import { number } from "./number.js";
import { commandMetric, moduleMetric } from "./own-code.js";
import { regex } from "./regex.js";
import { contains, exact, f1 } from "./text.js";

export function metricName({ metric }: TaskSettings): string {
  if (typeof metric === "string") return metric;
  return ["command", "set"].find((name) => name in metric) ?? Object.keys(metric).join();
}

export function needsOf(settings: TaskSettings): RowNeeds {
  const name = metricName(settings);
  const ownCode = name === "command" || name === "module";
  const standsAlone = ownCode || name === "judge" || (name === "regex" && settings.metric !== "regex");
  if (!settings.expected && !settings.messages && !standsAlone) {
    throw new InputError(`${settings.path}: the metric ${name} needs expected: the column of right answers. Add it.`);
  }
  return { lists: !ownCode && name !== "json", sets: name === "set", cells: ownCode, answers: !standsAlone };
}

function lettersIn(rows: readonly PlacedRow[]): string[] | undefined {
  const most = rows.reduce((count, { options = 0 }) => Math.max(count, options), 0);
  return most ? LETTERS.slice(0, most) : undefined;
}

/** The task's metric. It checks every row's expected answer now, before anything is paid for. */
export async function openMetric(settings: TaskSettings, rows: PlacedRow[], context: TaskContext): Promise<Metric> {
  const { metric, metricDir, path, case_sensitive: cased = false } = settings;
  if (metric === "exact") return exact(cased, rows);
  if (metric === "contains") return contains(cased);
  if (metric === "f1") return f1();
  if (metric === "number") return number({ tolerance: 0 }, rows);
  if (metric === "choice") return choice(lettersIn(rows), rows, cased);
  if (metric === "set") return set({ set: lettersIn(rows) }, rows, cased);
  if (metric === "json") return json(rows, finalAnswer);
  if (metric === "regex") return regex(undefined, rows, path);
  if ("number" in metric) return number(metric.number, rows);
  if ("choice" in metric) return choice(metric.choice, rows, cased);
  if ("set" in metric) return set({ ...metric, set: metric.set ?? lettersIn(rows) }, rows, cased);
  if ("regex" in metric) return regex(metric.regex, rows, path);
  if ("judge" in metric) return judge(metric.judge);
  return "module" in metric ? moduleMetric(metric.module, metricDir) : commandMetric(metric, metricDir, context);
}
