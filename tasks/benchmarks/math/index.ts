import { z } from "zod";
import type { Task, TaskContext } from "../../../core/task.js";
import { clip } from "../../../core/text.js";
import { COMMON_SETTINGS, readSettings } from "../../declared.js";
import { strip } from "../python/text.js";
import { basics } from "../shared/basics.js";
import { calculator } from "../shared/calculator.js";
import { graded, noAnswer, replies, textEpisode } from "../shared/reply.js";
import { dataFiles, readPool, Text, textId } from "../shared/rows.js";
import { withSplits } from "../shared/splits.js";
import { equivalent, lastBoxed } from "./equivalence.js";

const SOURCE = {
  repo: "qwedsacf/competition_math",
  revision: "e839825f9ec5c6cfa585c654a59610969ec13993",
  files: ["data/train-00000-of-00001-7320a6f3aba8ebd2.parquet"],
};

const Cells = z.object({ problem: Text, solution: Text, type: Text.optional(), level: Text.optional() });

interface MathRow {
  id: string;
  problem: string;
  solution: string;
  answer: string;
}

/** The hardest precalculus problems of MATH (Hendrycks et al., 2021). */
export async function loadMath(given: Record<string, unknown>, context: TaskContext): Promise<Task<MathRow>> {
  const settings = readSettings("math", COMMON_SETTINGS, given, context);
  const pool = await readPool(await dataFiles(SOURCE, settings.data, Cells, context), Cells, toRow);
  return {
    ...basics("math"),
    ...withSplits("math", pool, settings),
    description: "Solve a competition problem in precalculus, and give its exact final answer.",
    identity: { scorer: 1 },
    tools: [calculator],
    view: (row) => row.problem,
    gold: (row) => row.solution,
    reference: (row) => replies(`\\boxed{${row.answer}}`, `\\boxed{${row.answer} + 1 \\pm 1}`),
    open: async (row) => textEpisode(row.problem, [calculator], lastBoxed),
    sameAnswer: equivalent,
    async score(row, { text }) {
      if (!text) return noAnswer("its result in a closed `\\boxed{…}`");
      if (equivalent(text, row.answer)) return graded(undefined);
      return graded(
        `The reply boxed ${clip(text, 300)}, but the answer is ${row.answer}. ` +
          "The two are compared as LaTeX text, so an equal value in another form is wrong too.",
      );
    },
  };
}

function toRow(cells: z.output<typeof Cells>): MathRow | string | undefined {
  const { solution, type = "Precalculus", level = "5" } = cells;
  if (!/^\s*precalculus\s*$/i.test(type) || !/^\s*(level )?5\s*$/i.test(level)) return undefined;
  const [problem, answer] = [strip(cells.problem), lastBoxed(solution)];
  return problem && answer ? { id: textId("math", problem), problem, solution, answer } : "no problem or boxed answer";
}
