import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { Outage } from "../../../core/errors.js";
import type { Task } from "../../../core/task.js";
import type { Interpreter, Program } from "../python/interpreter.js";
import { basics } from "../shared/basics.js";
import { type Problem, problemText, programEpisode, pythonExec } from "./episode.js";
import { type Compare, judgeProgram, type Test } from "./judge.js";

/** How one benchmark tests a program. */
export interface Rules<R> {
  tests(row: R): Promise<Test[]>;
  program(row: R, code: string): Program;
  compareOutput: Compare;
  compareResult: Compare;
}

/** One row's tests can take hundreds of megabytes, so only a few rows hold theirs at once. */
const inTurn = pLimit(availableParallelism());

type Shared<R extends Problem> = Omit<Task<R>, "identity" | "rows" | "splits">;

/** What the benchmarks that ask for a program have in common. */
export function programTask<R extends Problem>(name: string, python: Interpreter, rules: Rules<R>): Shared<R> {
  const checked = new Set<string>();
  return {
    ...basics(name, "programs"),
    description: "Write a Python program that solves a contest problem and passes all of its hidden tests.",
    sandboxed: true,
    tools: [pythonExec(python)],
    view: problemText,
    async check(row) {
      if (!checked.has(row.id)) await inTurn(() => rules.tests(row));
      checked.add(row.id);
    },
    open: async (row) => programEpisode(row, python),
    score: (row, { text }) =>
      inTurn(async () => {
        const compare = row.function ? rules.compareResult : rules.compareOutput;
        return judgeProgram(python, { ...rules.program(row, text), may_wrap: true }, await rules.tests(row), compare);
      }),
  };
}

/** The official scorers have numpy, so a program must not fail for the lack of it. */
export function runnable(code: string, hasNumpy: boolean): string {
  if (hasNumpy || !/^\s*(import|from) .*\bnumpy\b|\bnp\.\w/m.test(code)) return code;
  throw new Outage(
    "The program uses numpy, which this Python lacks. Install it there, or choose another with --python.",
  );
}
