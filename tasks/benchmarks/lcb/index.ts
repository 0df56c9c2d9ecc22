import { z } from "zod";
import { InputError } from "../../../core/errors.js";
import { isRecord, parseOrNothing } from "../../../core/json.js";
import type { Task, TaskContext } from "../../../core/task.js";
import { readSettings } from "../../declared.js";
import { LCB_SETTINGS } from "../../settings.js";
import type { Problem } from "../programs/episode.js";
import { type Stored, storeTests } from "../programs/store.js";
import { programTask, runnable } from "../programs/task.js";
import { DEFAULT_MEMORY_BYTES, Interpreter } from "../python/interpreter.js";
import { dataFiles, JsonText, Text } from "../shared/rows.js";
import { withSplits } from "../shared/splits.js";
import { compareOutput, compareResult } from "./compare.js";
import { decodeTests } from "./tests.js";

const SOURCE = {
  repo: "livecodebench/code_generation_lite",
  revision: "0fe84c3912ea0c4d4a78037083943e8f0c4dd505",
  files: ["test", "test2", "test3", "test4", "test5", "test6"].map((name) => `${name}.jsonl`),
};
const SECONDS = 6;

/** The official scorer lets a program use these modules, and every name in them, without an import. */
const MODULES =
  "string re datetime collections heapq bisect copy math random statistics itertools functools operator io sys json";
const PREAMBLE = [
  ...`${MODULES} builtins typing`.split(" ").map((module) => `from ${module} import *`),
  `import ${MODULES.replaceAll(" ", ", ")}`,
  "sys.setrecursionlimit(50000)",
].join("\n");

const Cells = z.object({
  question_id: Text,
  question_content: Text,
  starter_code: Text.default(""),
  platform: Text.default(""),
  difficulty: Text.default(""),
  public_test_cases: JsonText,
  private_test_cases: JsonText,
  metadata: JsonText,
});

interface LcbRow extends Problem {
  platform: string;
  difficulty: string;
  has_private_tests: boolean;
}

/** LiveCodeBench code generation, release 6 (Jain et al., 2024). */
export async function loadLcb(given: Record<string, unknown>, context: TaskContext): Promise<Task<Stored<LcbRow>>> {
  const settings = readSettings("lcb", LCB_SETTINGS, given, context);
  const memoryBytes = settings.memory_bytes ?? DEFAULT_MEMORY_BYTES;
  const python = await Interpreter.find(settings.python, context);
  const numpy = !(await python.missing(["numpy"])).length;
  const layout = { task: "lcb", cells: Cells, heavy: ["private_test_cases"], toRow };
  const store = await storeTests(layout, await dataFiles(SOURCE, settings.data, Cells, context), context);
  const { rows, splits, warnings } = withSplits("lcb", store, settings, (row) =>
    (["difficulty", "platform"] as const).every((field) => !settings[field] || settings[field] === row[field]),
  );
  const weak = rows.filter((row) => !row.has_private_tests).length;
  if (weak) warnings.push(`Rows scored on their public tests alone, which is a weak check: ${weak}.`);

  return {
    ...programTask<Stored<LcbRow>>("lcb", python, {
      async tests(row) {
        const cells = await store.testsOf(row);
        return cells.flatMap((cell) => decodeTests(cell, Boolean(row.function), `The tests of lcb row ${row.id}`));
      },
      program: (row, code) => ({
        code: runnable(code, numpy),
        preamble: PREAMBLE,
        seconds: SECONDS,
        ...(row.function && { function: row.function, memoryBytes }),
      }),
      compareOutput,
      compareResult,
    }),
    rows,
    splits,
    warnings,
    identity: { scorer: 1, python_version: python.version, memory_bytes: memoryBytes },
  };
}

function toRow(cells: z.output<typeof Cells>, { place }: { place: string }): { row: LcbRow; tests: string[] } | string {
  const { question_id: id, question_content: statement, starter_code: starter, platform, difficulty } = cells;
  const { public_test_cases: open, private_test_cases: hidden } = cells;
  const isEmpty = (cell: string): boolean => /^\s*(\[\s*\]\s*)?$/.test(cell);
  if (isEmpty(open) && isEmpty(hidden)) return "no tests";
  const metadata = parseOrNothing(cells.metadata);
  const name = isRecord(metadata) ? metadata.func_name : undefined;
  // Scoring such a row by standard input would fail every program.
  if (typeof name !== "string" && starter.trim()) {
    throw new InputError(`${place}: this row has starter code, so its metadata must hold a func_name.`);
  }
  const row = { id, statement, starter, function: typeof name === "string" ? name : null, platform, difficulty };
  return { row: { ...row, has_private_tests: !isEmpty(hidden) }, tests: [open, hidden] };
}
