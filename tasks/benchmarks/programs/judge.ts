import type { Grade } from "../../../core/rollout.js";
import { clipMiddle } from "../../../core/text.js";
import { type Interpreter, MAX_OUTPUT_BYTES, type Program, type Run } from "../python/interpreter.js";
import { graded, noAnswer } from "../shared/reply.js";

const FIRST_BATCH = 4;
const BATCH_CHARACTERS = 16 * 2 ** 20;
const SHOWN_CHARACTERS = 600;

export interface Test {
  /** Standard input, or a JSON list of arguments. */
  input: string;
  /** Standard output, or the result as JSON. */
  expected: string;
}

/** Compares what a program printed or returned with what was expected. `lenient` passes, and is counted. */
export type Compare = (got: string, expected: string) => boolean | "lenient";

/** Runs every test until one fails. Only inputs enter the sandbox; outputs are compared out here. */
export async function judgeProgram(
  python: Interpreter,
  program: Program,
  tests: Test[],
  compare: Compare,
): Promise<Grade> {
  const details = { timed_out: 0, lenient_only: 0 };
  if (!program.code) return noAnswer("the whole program in a fenced `python` block", details);
  let lenient = false;
  for (let passed = 0; passed < tests.length; ) {
    for (const run of await python.run(program, nextBatch(tests, passed))) {
      const test = tests[passed++] as Test;
      const got = program.function ? (run.returned ?? "") : run.stdout;
      const verdict = run.outcome === "finished" && compare(got, test.expected);
      lenient ||= verdict === "lenient";
      if (verdict) continue;
      const opening = `On test ${passed} of ${tests.length} the program ${whyStopped(run, program.seconds)}.`;
      return graded([opening, ...evidence(program, test, run)].join("\n"), {
        ...details,
        timed_out: Number(run.outcome === "time"),
      });
    }
  }
  return graded(undefined, { ...details, lenient_only: Number(lenient) });
}

/** Batches grow, so a wrong program wastes little time and a right one starts few sandboxes. */
function nextBatch(tests: Test[], from: number): string[] {
  const inputs: string[] = [];
  let size = 0;
  for (const { input } of tests.slice(from, from + FIRST_BATCH + 4 * from)) {
    size += input.length;
    if (inputs.length && size > BATCH_CHARACTERS) break;
    inputs.push(input);
  }
  return inputs;
}

export function whyStopped({ outcome }: Run, seconds: number): string {
  return {
    finished: "gave a wrong result",
    error: "failed with an error",
    time: `ran past the limit of ${seconds} s`,
    output: `wrote more than ${MAX_OUTPUT_BYTES / 2 ** 20} MiB`,
    ended: "ended its own sandbox",
  }[outcome];
}

function evidence(program: Program, { input, expected }: Test, run: Run): string[] {
  const got = program.function ? { Returned: run.returned ?? "nothing, as it exited" } : { Output: run.stdout };
  const sections = {
    [program.function ? "Arguments" : "Input"]: input,
    ...(run.outcome === "finished" && { Expected: expected, ...got }),
    ...(run.error && { Error: run.error }),
  };
  return Object.entries(sections).map(([name, text]) => `${name}:\n${clipMiddle(text, SHOWN_CHARACTERS).trimEnd()}`);
}
