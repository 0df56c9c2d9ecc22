import { z } from "zod";
import { InputError } from "../../../core/errors.js";
import { parseOrNothing } from "../../../core/json.js";
import type { Task, TaskContext } from "../../../core/task.js";
import { itemsOf, membersOf } from "../../../data/json-text.js";
import type { DataRecord } from "../../../data/record.js";
import { readSettings } from "../../declared.js";
import { APPS_SETTINGS } from "../../settings.js";
import type { Problem } from "../programs/episode.js";
import type { Test } from "../programs/judge.js";
import { isElided } from "../programs/slim.js";
import { type Stored, storeTests } from "../programs/store.js";
import { programTask, runnable } from "../programs/task.js";
import { DEFAULT_MEMORY_BYTES, Interpreter } from "../python/interpreter.js";
import { attempt, parseJson } from "../python/parse.js";
import { replies } from "../shared/reply.js";
import { dataFiles, JsonText, Text } from "../shared/rows.js";
import { withSplits } from "../shared/splits.js";
import { compareOutput, compareResult } from "./compare.js";

const SOURCE = { repo: "codeparrot/apps", revision: "21e74ddf8de1a21436da12e3e653065c5213e9d1", files: ["test.jsonl"] };
const SECONDS = 4;
const MAX_SOLUTION_CHARACTERS = 10_000;

/** The names that the official scorer lets a program use without an import. */
const PREAMBLE = [
  "import collections, fractions, heapq, itertools, math, random, sys, time",
  ...Object.entries({
    collections: "ChainMap, Counter, OrderedDict, defaultdict, deque",
    functools: "lru_cache",
    heapq: "*",
    itertools: "accumulate, combinations, permutations, product",
    math: "ceil, cos, exp, fabs, floor, gcd, log, log2, sin, sqrt, tan",
    sys: "stdin, stdout",
    typing: "List, Tuple",
  }).map(([module, names]) => `from ${module} import ${names}`),
].join("\n");

const Cells = z.object({
  id: Text,
  question: Text,
  input_output: JsonText,
  starter_code: Text.default(""),
  difficulty: Text.default(""),
  solutions: JsonText,
});

interface AppsRow extends Problem {
  difficulty: string;
  solution: string | null;
}

/** The test problems of APPS (Hendrycks et al., 2021). The published splits hold those of interview difficulty. */
export async function loadApps(given: Record<string, unknown>, context: TaskContext): Promise<Task<Stored<AppsRow>>> {
  const settings = readSettings("apps", APPS_SETTINGS, given, context);
  const maxTests = Math.max(0, settings.max_tests_per_row);
  const memoryBytes = settings.memory_bytes ?? DEFAULT_MEMORY_BYTES;
  // Even a rehearsal runs the dataset's own solutions.
  const python = await Interpreter.find(settings.python, { ...context, untrusted: true });
  const numpy = !(await python.missing(["numpy"])).length;
  // The train file gives the same IDs to other problems.
  const files = await dataFiles({ ...SOURCE, never: /^train/i }, settings.data, Cells, context);
  const store = await storeTests({ task: "apps", cells: Cells, heavy: ["input_output"], toRow }, files, context);
  const { difficulty } = settings;
  const { rows, splits, warnings } = withSplits(
    "apps",
    store,
    settings,
    (row) => !difficulty || difficulty === row.difficulty,
  );

  return {
    ...programTask<Stored<AppsRow>>("apps", python, {
      tests: async (row) => decodeTests((await store.testsOf(row)).join(""), row).slice(0, maxTests || undefined),
      program: (row, code) => ({
        code: runnable(code, numpy),
        seconds: SECONDS,
        preamble: numpy && /\bnp\b/.test(code) ? `${PREAMBLE}\nimport numpy as np` : PREAMBLE,
        ...(row.function && { function: row.function, integer_keys: true, memoryBytes }),
      }),
      compareOutput,
      compareResult,
    }),
    rows,
    splits,
    warnings,
    identity: { scorer: 1, python_version: python.version, memory_bytes: memoryBytes, max_tests: maxTests },
    gold: (row) => row.solution ?? "",
    reference: ({ solution }) => (solution ? replies(fenced(solution), fenced("print(int(input()) // 0)")) : undefined),
  };
}

function fenced(code: string): string {
  return `\`\`\`python\n${code}\n\`\`\``;
}

function toRow(cells: z.output<typeof Cells>, record: DataRecord): { row: AppsRow; tests: string[] } | string {
  // Where the cell is an object and not text, parsing the row has already rounded its big integers.
  const written = record.cells.input_output instanceof Object && membersOf(record.raw ?? "{}").get("input_output");
  const tests = written || cells.input_output;
  // Tests of many megabytes are read only when they run. Until then the starter code names the function.
  const name = isElided(tests) ? (/def (\w+)/.exec(cells.starter_code)?.[1] ?? null) : functionIn(tests);
  if (name === undefined) return "no tests";
  const solutions = z.array(z.string()).safeParse(parseOrNothing(cells.solutions)).data;
  const row = {
    id: cells.id,
    statement: cells.question,
    starter: cells.starter_code,
    difficulty: cells.difficulty,
    function: name,
    solution: solutions?.find((code) => code.length < MAX_SOLUTION_CHARACTERS) ?? null,
  };
  return { row, tests: [tests] };
}

/** The function that the tests call: null for standard input, and undefined if there are no tests. */
function functionIn(tests: string): string | null | undefined {
  const members = /^\s*\{/.test(tests) && tests.trimEnd().endsWith("}") ? attempt(() => membersOf(tests)) : undefined;
  if (!["inputs", "outputs"].every((list) => /^\[\s*[^\s\]]/.test(members?.get(list) ?? ""))) return undefined;
  const name = parseJson(members?.get("fn_name") ?? "");
  return typeof name === "string" ? name : null;
}

/** Arguments and results stay the text that they were written as, which keeps big integers exact. */
function decodeTests(json: string, row: AppsRow): Test[] {
  const members = membersOf(json);
  const unreadable = (): InputError =>
    new InputError(`The tests of apps row ${row.id} are malformed. Leave it out with --exclude ${row.id}`);
  const [inputs = [], outputs = []] = ["inputs", "outputs"].map((list) =>
    itemsOf(members.get(list) ?? "[]").map(({ text }) => {
      if (row.function) return text;
      const lines = z.union([z.string(), z.array(z.string())]).safeParse(parseOrNothing(text)).data;
      if (lines === undefined) throw unreadable();
      return [lines].flat().join("\n");
    }),
  );
  if (outputs.length < inputs.length || functionIn(json) !== row.function) throw unreadable();
  return inputs.map((input, index) => ({ input, expected: outputs[index] ?? "" }));
}
