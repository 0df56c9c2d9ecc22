// Tries a task's metric on answers whose worth is known, with no model.

import { at, mean, unique } from "../../core/lists.js";
import { percent } from "../../core/numbers.js";
import type { Row, Task } from "../../core/task.js";
import { head } from "../../core/text.js";
import { lower, mentionsOf } from "../../tasks/custom/reading/words.js";

const ROWS_TRIED = 60;
/** A user's own scorer may be slow. */
const ROWS_FOR_OWN_CODE = 5;
/** A wrong answer may earn this much on average by chance, or by sharing small words. */
const NEAR_ZERO = 0.3;
const NEARLY_ALL = 0.9;

export const METRIC_IS_SOUND =
  "the expected answers score 1. Other rows' answers, the input and an empty reply score near 0.";

export interface MetricFault {
  /** `lax` means that wrong answers score. */
  kind: "strict" | "lax" | "leak";
  text: string;
  fix: string;
}

/** Gives nothing for a task that needs a model, a sandbox or tool calls to score an answer. */
export async function metricFaults(task: Task): Promise<MetricFault[] | undefined> {
  const isOwnCode = ["command", "module"].includes(String(task.identity.metric));
  const step = Math.ceil(task.rows.length / (isOwnCode ? ROWS_FOR_OWN_CODE : ROWS_TRIED));
  const rows = task.rows.filter((row, index) => index % step === 0 && task.gold?.(row));
  const solutions = rows.map((row) => task.reference?.(row, { relayed: false })?.right);
  if (!rows.length || task.judged || task.sandboxed || task.identity.metric === "regex") return undefined;
  if (solutions.some((solution) => !solution || solution.calls.length)) return undefined;

  const answersOf = (row: Row): string[] => lower(task.gold?.(row) ?? "").split("\n");
  const otherThan = (index: number): number | undefined =>
    rows
      .map((_row, offset) => (index + 1 + offset) % rows.length)
      .find((other) => !answersOf(at(rows, other)).some((text) => answersOf(at(rows, index)).includes(text)));
  const scores = async (replyTo: (row: Row, index: number) => string | undefined): Promise<number[]> => {
    const all: number[] = [];
    for (const [index, row] of rows.entries()) {
      const reply = replyTo(row, index);
      if (reply !== undefined) all.push(await scoreOf(task, row, reply));
    }
    return all;
  };

  const faults: MetricFault[] = [];
  const right = await scores((_row, index) => solutions[index]?.reply);
  const missed = right.findIndex((score) => score < 1);
  if (missed >= 0) {
    const text = `The expected answer of row ${at(rows, missed).id} scores ${Number(at(right, missed).toFixed(2))}, and not 1.`;
    faults.push({ kind: "strict", text, fix: "Check the metric and that row, unless this is meant." });
  }
  const wrong = {
    "Another row's answer": await scores((_row, index) => solutions[otherThan(index) ?? -1]?.reply),
    "The input, handed back,": await scores((row) => task.view(row)),
    "An empty reply": await scores(() => ""),
  };
  for (const [what, all] of Object.entries(wrong)) {
    if (all.length && mean(all) > NEAR_ZERO)
      faults.push({
        kind: "lax",
        text: `${what} scores ${percent(mean(all))}.`,
        fix: "A search could learn that. Choose a stricter metric.",
      });
  }

  const holds = (row: Row, owner: Row): number =>
    Number(answersOf(owner).some((text) => mentionsOf(text, lower(task.view(row))).length));
  const own = mean(rows.map((row) => holds(row, row)));
  const foreign = mean(rows.map((row, index) => holds(row, at(rows, otherThan(index) ?? index))));
  if (own >= NEARLY_ALL && foreign < own / 2) {
    const text = `The input holds the expected answer in ${percent(own)} of the rows tried.`;
    faults.push({ kind: "leak", text, fix: "Unless the task is to find it there, take that column out of input." });
  }
  return [...faults, ...(task.identity.metric === "contains" ? nestedAnswers(unique(rows.flatMap(answersOf))) : [])];
}

function nestedAnswers(answers: string[]): MetricFault[] {
  const pairs = answers.flatMap((inner) =>
    answers.filter((outer) => outer !== inner && mentionsOf(inner, outer).length).map((outer) => [inner, outer]),
  );
  const [inner = "", outer] = pairs[0] ?? [];
  const text = `"${head(outer ?? "", 60)}" contains "${head(inner, 60)}", so it is right where either is expected.`;
  return outer ? [{ kind: "lax", text, fix: "If these are labels, use the metric choice." }] : [];
}

async function scoreOf(task: Task, row: Row, content: string): Promise<number> {
  const episode = await task.open(row, { relayed: false });
  try {
    const answer = await episode.answer([{ role: "assistant", content }]);
    const judge = (): never => {
      throw new Error("A task that is not judged asked a judge");
    };
    return (await task.score(row, answer, { judge, seed: 0 })).score;
  } finally {
    await episode.close?.();
  }
}
