import { describePower, smallestGain } from "../../core/power.js";
import type { Notice } from "../../core/progress.js";
import type { Row, Task } from "../../core/task.js";
import { checkRows, describeFailures, excludeFlag } from "../../protocol/row-checks.js";
import { attempt, type Report } from "./check.js";
import { METRIC_IS_SOUND, metricFaults } from "./metric.js";
import { checkPrograms } from "./programs.js";

const SPLITS = ["train", "validation", "test"];

/** Checks a task's splits, scorer and rows. Gives the IDs of rows that cannot run here. */
export async function checkData(subject: string, task: Task, report: Report, notice: Notice): Promise<string[]> {
  const byId = new Map(task.rows.map((row) => [row.id, row]));
  const ids = SPLITS.flatMap((name) => task.splits[name] ?? []);
  const rows = ids.flatMap((id) => byId.get(id) ?? []);
  const size = (name: string): number => task.splits[name]?.length ?? 0;
  const sizes = `${SPLITS.map((name) => `${size(name)} ${name}`).join(", ")} rows.`;
  const absent = ids.filter((id) => !byId.has(id));
  if (absent.length) {
    const text = `${absent.length} IDs of its splits have no row, such as "${absent[0]}".`;
    report({ status: "failed", subject, text, fix: "Pass --data with all rows, or --splits with those you have." });
  } else if (SPLITS.every(size)) report({ status: "ok", subject, text: sizes });
  else report({ status: "failed", subject, text: sizes, fix: "A job needs rows in each. Add rows, or change splits." });

  const weak = smallestGain(size("test")) === null;
  report({
    status: weak ? "warning" : "note",
    subject,
    text: describePower(size("test")),
    ...(weak && { fix: "Add rows." }),
  });
  for (const text of task.warnings ?? []) report({ status: "warning", subject, text });
  for (const text of (await attempt(subject, report, () => task.preparation?.needs?.(rows))) ?? [])
    report({ status: "note", subject, text });
  const [first] = rows;
  if (first) await attempt(subject, report, () => checkMetric(subject, task, first, report));
  const failed = await checkEachRow(subject, task, rows, report, notice);
  const sound = task.rows.find(({ id }) => ids.includes(id) && !failed.includes(id));
  if (sound) await attempt(subject, report, () => checkPrograms(subject, task, sound, report));
  return failed;
}

async function checkMetric(subject: string, task: Task, row: Row, report: Report): Promise<void> {
  const faults = await metricFaults(task);
  for (const { text, fix } of faults ?? []) report({ status: "warning", subject, text, fix });
  if (faults?.length === 0) report({ status: "ok", subject, text: METRIC_IS_SOUND });
  if (!faults && ["command", "module"].includes(String(task.identity.metric)))
    await checkOwnScorer(subject, task, row, report);
}

/** A user's own code scores one expected answer, so that its first run is not after a paid rollout. */
async function checkOwnScorer(subject: string, task: Task, row: Row, report: Report): Promise<void> {
  const gold = task.gold?.(row);
  const judge = (): never => {
    throw new Error("A user's scorer has no judge");
  };
  const { score } = await task.score(row, { text: gold || "No answer." }, { judge, seed: 0 });
  if (!gold || score === 1) return report({ status: "ok", subject, text: "its scorer runs." });
  const text = `its scorer gives ${score} to the expected answer of row ${row.id}.`;
  report({ status: "warning", subject, text, fix: "Check the scorer, unless that is meant." });
}

async function checkEachRow(
  subject: string,
  task: Task,
  rows: Row[],
  report: Report,
  notice: Notice,
): Promise<string[]> {
  const failures = task.check && (await attempt(subject, report, () => checkRows(task, rows, { notice })));
  if (!failures) return [];
  const failed = failures.map(({ id }) => id);
  for (const text of describeFailures(failures)) report({ status: "failed", subject, text });
  const text = `${rows.length - failed.length} of ${rows.length} rows can be scored here.`;
  const fix =
    failed.length < rows.length ? `Leave out the rest with ${excludeFlag(failed)}` : "Put right what is named above.";
  report(failed.length ? { status: "failed", subject, text, fix } : { status: "ok", subject, text });
  return failed;
}
